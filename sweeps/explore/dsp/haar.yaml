kernel: ../../../configs/kernels/haar.c
args:
  x: {size: 1024, range: [-32768, 32767]}
  mean: {size: 512, fill: zeros}
  detail: {size: 512, fill: zeros}
  pairs: 512
