kernel: ../../../configs/kernels/gain_q31.c
function: gain_q31
args:
  x: {size: 1024, range: [-2147483648, 2147483647]}
  reference: {size: 1024, range: [-2147483648, 2147483647]}
  y: {size: 1024, fill: zeros}
  gain: 402653184
  n: 1024
