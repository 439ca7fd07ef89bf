# The best array of at most 300,000 gates for fixed-point signal processing.
runs:
  - ../../configs/fir.yaml
  - ../../configs/cmul.yaml
  - ../../configs/haar.yaml
  - ../../configs/luma.yaml
  - ../../configs/crossfade.yaml
  - ../../configs/gain_q31.yaml
held_out: [../../configs/stencil5.yaml, ../../configs/iir.yaml]
set: {model: tinyml4x4}
limits: {area_gates: 300000}
minimise: [total_cycles, total_energy_pj_estimate]
