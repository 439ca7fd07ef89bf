# Q31 products and a 64-bit sum on a 32-bit array. A gain of 1.5 saturates a third of the samples.
kernel: kernels/gain_q31.c
function: gain_q31
model: tinyml4x4
args:
  x: {size: 256, range: [-2147483648, 2147483647]}
  reference: {size: 256, range: [-2147483648, 2147483647]}
  y: {size: 256, fill: zeros}
  gain: 402653184
  n: 256
