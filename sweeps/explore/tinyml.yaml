# The best array for quantised networks and integer linear algebra, in under a quarter of the start's
# 1.3 million gates. The layers are of a small classifier's size.
runs: [tinyml/*.yaml, ../../configs/conv2d.yaml]
held_out: [../../configs/matvec.yaml, ../../configs/pool8.yaml]
set: {model: tinyml4x4}
limits: {area_gates: 300000}
minimise: [total_cycles, total_energy_pj_estimate]
