kernel: kernels.c
function: full
args: {a: {size: 13}, b: {size: 13}, c: {size: 13}, n: 13}
model: {extends: mesh4x4, memory: {size: 39}, costs: {dma_bytes_per_cycle: 4}}
