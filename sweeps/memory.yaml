# What do a scratchpad's size, its banks and the DMA's rate buy, and at what area? 24 points.
# The product uses its data many times over, and the sum of two vectors only once.
runs:
  - memory/product.yaml
  - ../configs/vadd.yaml
set:
  model: hetero4x4
  optimise: 1
  model.costs.dma_overlap: true
vary:
  model.memory.size: [1024, 4096, 16384]
  model.memory.banks: [1, 4]
  model.costs.dma_bytes_per_cycle: [2, 16]
baseline: {model.memory.size: 1024, model.memory.banks: 1, model.costs.dma_bytes_per_cycle: 2}
