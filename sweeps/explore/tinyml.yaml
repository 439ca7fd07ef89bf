# The best array of at most 300,000 gates for quantised networks and integer linear algebra.
runs:
  - ../../configs/dense8.yaml
  - ../../configs/dot8.yaml
  - ../../configs/conv2d.yaml
  - ../../configs/gemm.yaml
  - ../../configs/matvec.yaml
  - ../../configs/transpose.yaml
held_out: [../../configs/spmv.yaml, ../../configs/blend.yaml]
set: {model: tinyml4x4}
limits: {area_gates: 300000}
minimise: [total_cycles, total_energy_pj_estimate]
