# The best array for fixed-point signal processing, in under a quarter of the start's 1.3 million gates.
# Each kernel works on a frame of 1,024 samples.
runs: [dsp/*.yaml]
held_out: [../../configs/stencil5.yaml, ../../configs/iir.yaml]
set: {model: tinyml4x4}
limits: {area_gates: 300000}
minimise: [total_cycles, total_energy_pj_estimate]
