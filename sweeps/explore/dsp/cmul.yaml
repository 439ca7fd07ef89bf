kernel: ../../../configs/kernels/cmul.c
args:
  a: {size: [1024, 2], range: [-32767, 32767]}
  b: {size: [1024, 2], range: [-32767, 32767]}
  product: {size: [1024, 2], fill: zeros}
  n: 1024
