# OpenEdgeCGRA as it stands beside the RISC-V core of the HEEPsilon platform, at that platform's
# default sizes. It follows the chip's RTL, and is nowhere more generous.
#
# The bus is X-HEEP's default, which serves one access a cycle, with memory that answers in the
# next cycle and no other master at work. The cycles for writing an instruction word are assumed:
# a load, a store and a share of the loop round them.
#
# The RTL steps a stream by any immediate, but the chip's own simulator always by a word. With
# `stream_steps: word`, every program runs on both.
description: the OpenEdgeCGRA chip, a 4×4 torus that runs programs of up to 32 instructions
rows: 4
cols: 4
topology: torus
routing: none
output_holds: true
width: 32
contexts: 32
resident_configurations: false
registers: 4
register_file: {write_ports: 1}
operands: 2
immediates: 1
immediate_bits: 13
initial_values: 0
loop_counter: false
ops:
  add:    {at: all}
  sub:    {at: all}
  mul:    {at: all}
  shl:    {at: all}
  lshr:   {at: all}
  ashr:   {at: all}
  and:    {at: all}
  or:     {at: all}
  xor:    {at: all}
  select: {at: all}
  load:   {at: all}
  store:  {at: all}
memory: {unaligned: false}
sequencer:
  encoding: openedge
  least_instructions: 3
  start_cycles: 1
  stalls: {mul: 3}
  bus: shared
  selects: flags
  access_bytes: 4
  stream_steps: word
  load_cycles: 4
  write_cycles: 3
costs:
  launch: 13
  configure_per_context: 4
