kernel: ../../../configs/kernels/softmax8.c
function: softmax8
args:
  logits: {size: 1000, range: [-128, 127]}
  shares: {size: 1000, fill: zeros}
  n: 1000
