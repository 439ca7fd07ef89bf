# A dot product of bytes. With lanes, one op does four of its multiply-adds.
kernel: kernels/dot8.c
model: tinyml4x4
args:
  a: {size: 2048, range: [-128, 127]}
  b: {size: 2048, range: [-128, 127]}
  n: 2048
