kernel: ../../../configs/kernels/dot8.c
args:
  a: {size: 4096, range: [-128, 127]}
  b: {size: 4096, range: [-128, 127]}
  n: 4096
