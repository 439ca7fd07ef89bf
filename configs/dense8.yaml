# An int8 layer with an input offset, which packing takes out of the dot products.
kernel: kernels/dense8.c
model: tinyml4x4
args:
  weights: {size: [16, 128], range: [-127, 127]}
  bias: {size: 16, range: [-5000, 5000]}
  in: {size: 128, range: [-128, 127]}
  out: {size: 16, fill: zeros}
  rows: 16
  cols: 128
  offset: 128
  shift: 10
