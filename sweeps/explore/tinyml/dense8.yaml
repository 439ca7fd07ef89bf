kernel: ../../../configs/kernels/dense8.c
args:
  weights: {size: [64, 128], range: [-127, 127]}
  bias: {size: 64, range: [-5000, 5000]}
  in: {size: 128, range: [-128, 127]}
  out: {size: 64, fill: zeros}
  rows: 64
  cols: 128
  offset: 128
  shift: 10
