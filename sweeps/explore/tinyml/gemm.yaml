kernel: ../../../configs/kernels/gemm.c
defines: {N: 24}
args:
  a: {range: [-100, 100]}
  b: {range: [-100, 100]}
  c: {fill: zeros}
