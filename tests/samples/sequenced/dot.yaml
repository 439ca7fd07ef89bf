kernel: dot.c
model: openedge-chip
args: {x: [1, 2, 3, 4], y: [5, 6, 7, 8], n: 4}
