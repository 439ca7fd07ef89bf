# Max and average pooling on bytes. The mean needs nine bits, and so 16-bit lanes.
kernel: kernels/pool8.c
model: tinyml4x4
args:
  in: {size: [16, 16], range: [-128, 127]}
  largest: {size: [8, 16], fill: zeros}
  mean: {size: [8, 16], fill: zeros}
  pairs: 8
  channels: 16
