# Three matrices of 4 KiB each. The passes are fixed, so that only the memory differs between designs.
kernel: ../../configs/kernels/gemm.c
defines: {N: 32}
args:
  a: {range: [-100, 100]}
  b: {range: [-100, 100]}
  c: {fill: zeros}
passes: unroll-and-jam(4),flatten,default
