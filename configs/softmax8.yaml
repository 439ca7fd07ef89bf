# A softmax with no floats. The host divides once, between the second loop and the third.
kernel: kernels/softmax8.c
function: softmax8
model: tinyml4x4
args:
  logits: {size: 64, range: [-128, 127]}
  shares: {size: 64, fill: zeros}
  n: 64
