# Rounded Q15 products and a saturating sum. The odd length leaves a partial word.
kernel: kernels/crossfade.c
function: crossfade
model: tinyml4x4
args:
  a: {size: 501, range: [-32768, 32767]}
  b: {size: 501, range: [-32768, 32767]}
  mixed: {size: 501, fill: zeros}
  gain_a: 24576
  gain_b: -32768
  n: 501
