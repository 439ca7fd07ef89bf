kernel: ../../../configs/kernels/add8.c
args:
  a: {size: 4096, range: [-128, 127]}
  b: {size: 4096, range: [-128, 127]}
  sum: {size: 4096, fill: zeros}
  scale_a: 30000
  scale_b: 21000
  n: 4096
