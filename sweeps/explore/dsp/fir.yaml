kernel: ../../../configs/kernels/fir.c
defines: {TAPS: 16}
args:
  x: {size: 1024, range: [-1000, 1000]}
  h: {size: 16, range: [-128, 127]}
  y: {size: 1009, fill: zeros}
  n: 1024
