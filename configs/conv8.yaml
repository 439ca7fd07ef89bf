# An int8 convolution: short dot products, each followed by its scaling.
kernel: kernels/conv8.c
model: tinyml4x4
args:
  in: {size: [10, 8], range: [-128, 127]}
  weights: {size: [4, 24], range: [-127, 127]}
  out: {size: [8, 4], fill: zeros}
  length: 10
  channels: 8
  taps: 3
  filters: 4
  shift: 8
