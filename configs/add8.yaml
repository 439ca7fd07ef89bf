# An int8 addition with Q15 scales, which saturates for some of the elements.
kernel: kernels/add8.c
model: tinyml4x4
args:
  a: {size: 256, range: [-128, 127]}
  b: {size: 256, range: [-128, 127]}
  sum: {size: 256, fill: zeros}
  scale_a: 30000
  scale_b: 21000
  n: 256
