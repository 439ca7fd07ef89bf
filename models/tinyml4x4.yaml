# A small array for embedded DSP and quantised networks, after no one chip. It has mesh4x4's links,
# latencies and registers at 32 bits. Every PE works on packed 8- and 16-bit lanes. Half of them
# multiply and divide, with widening products and dot products, and a quarter have single-precision
# floating point. DMA fills a banked scratchpad while the array computes.
#
# It is generous where chips seldom are:
# - operands: three and a predicate.
# - immediates: two of full width in an op, and either may be a live-in.
# - initial values: an input takes up to four presets, so a phi is no op and takes no slot.
# - link latches: each link keeps its value for a cycle, without taking a register.
# - ops: all are pipelined, a product or a dot product takes one cycle, and a maths function such as
#   exp two; a counter ends the loop at no cost.
# - memory: a word may be unaligned, and then takes two banks.
description: 4×4 mesh, 32-bit, packed 8- and 16-bit lanes, dot products, 32 KiB with overlapped DMA
rows: 4
cols: 4
topology: mesh
width: 32
lanes: [8, 16]
contexts: 32
registers: 4
ops:
  int:      {at: all}
  mul:      {at: even}
  wide_mul: {at: even}
  div:      {at: even, latency: 4}
  float:    {at: right, latency: 2}
  memory:   {at: left, latency: 2}
memory: {size: 32768, banks: 8, bank_bytes: 4}
costs: {dma_setup: 20, dma_bytes_per_cycle: 4, dma_overlap: true}
