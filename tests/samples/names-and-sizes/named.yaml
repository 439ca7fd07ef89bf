kernel: kernels.c
function: named
args: {a: {}, b: {}, c: {}}
passes: default,fuse
model: model.yaml
mapper: {pins: {maximum4: [1, 1]}}
