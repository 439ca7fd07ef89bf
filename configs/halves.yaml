# Both small floats as data. The product is computed in single precision.
kernel: kernels/halves.c
model: tinyml4x4
args:
  weights: {size: 128, range: [-2.0, 2.0]}
  x: {size: 128, range: [-100.0, 100.0]}
  y: {size: 128, fill: zeros}
  n: 128
