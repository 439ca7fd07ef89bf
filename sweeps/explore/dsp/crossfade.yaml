kernel: ../../../configs/kernels/crossfade.c
function: crossfade
args:
  a: {size: 1024, range: [-32768, 32767]}
  b: {size: 1024, range: [-32768, 32767]}
  mixed: {size: 1024, fill: zeros}
  gain_a: 24576
  gain_b: -32768
  n: 1024
