kernel: ../../../configs/kernels/luma.c
args:
  rgb: {size: [1024, 3]}
  grey: {size: 1024, fill: zeros}
  pixels: 1024
