/* Runs OpenEdgeCGRA's instruction words on memory. It takes each word apart by itself.
 *
 * All ops of an instruction read the state that the one before left, and then commit together.
 * What the hardware leaves to the timing of its bus is garbage here: a PE's output after a store,
 * and a word that two columns race for. An access outside every segment is a fault, and so is one
 * that is not aligned. */
#include <stdbool.h>
#include <stdint.h>

#include "records.h"

enum {
  NOP, SADD, SSUB, SMUL, FXPMUL, SLT, SRT, SRA, LAND, LOR, LXOR, LNAND, LNOR, LXNOR, BSFA, BZFA,
  BEQ, BNE, BLT, BGE, JUMP, LWD, SWD, LWI, SWI, EXIT
};
enum { OUTPUTS = 5, FIRST_REGISTER = 6, IMMEDIATE = 10, TARGET_MASK = 31 };

struct Output { uint32_t value; bool sign, zero; };
struct Pe { struct Output output; uint32_t registers[4]; int sees[OUTPUTS]; };
struct Access { int pe; bool writes; uint32_t address, value; };

struct State {
  struct MachineRecord *machine;
  struct Pe pes[MOST_PES];
  struct Output next[MOST_PES];
  struct Access accesses[MOST_PES];
  int access_count, taken, target;
  bool exits;
  uint64_t noise;
};

static uint32_t scrambled(uint64_t number) {
  number = (number ^ number >> 31) * 0x9e3779b97f4a7c15ull;
  return (number ^ number >> 29) * 0xbf58476d1ce4e5b9ull >> 32;
}

static uint32_t garbage(struct State *state) { return scrambled(++state->noise); }

static struct Output output_of(uint32_t value) {
  return (struct Output){value, value >> 31, !value};
}

static int32_t immediate_of(uint32_t word) { return (int32_t)(word << 19) >> 19; }

static uint32_t operand(const struct State *state, int pe, unsigned source, uint32_t word) {
  if (source == 0 || source > IMMEDIATE) return 0;
  if (source == IMMEDIATE) return immediate_of(word);
  if (source >= FIRST_REGISTER) return state->pes[pe].registers[source - FIRST_REGISTER];
  return state->pes[state->pes[pe].sees[source - 1]].output.value;
}

static uint32_t branch(struct State *state, bool taken, uint32_t target) {
  if (taken) state->taken++, state->target = target & TARGET_MASK;
  return taken;
}

/* An access is only noted here. Its result comes when the bus serves it. */
static uint32_t note_access(struct State *state, int pe, bool writes, uint32_t address,
                            uint32_t a) {
  state->accesses[state->access_count++] = (struct Access){pe, writes, address, a};
  return 0;
}

static uint32_t stepped(uint32_t *pointer, uint32_t word) {
  uint32_t address = *pointer;
  *pointer += immediate_of(word);
  return address;
}

static uint32_t execute(struct State *state, int pe, uint32_t word) {
  struct MachineRecord *machine = state->machine;
  uint32_t a = operand(state, pe, word >> 28, word);
  uint32_t b = operand(state, pe, word >> 24 & 15, word);
  unsigned flags = word >> 13 & 7;
  struct Output tested = {0};
  if (flags < OUTPUTS) tested = state->pes[state->pes[pe].sees[flags]].output;
  switch (word >> 19 & 31) {
    case SADD: return a + b;
    case SSUB: return a - b;
    case SMUL: return a * b;
    case FXPMUL: return (int64_t)(int32_t)a * (int32_t)b >> 15;
    case SLT: return a << (b & 31);
    case SRT: return a >> (b & 31);
    case SRA: return (int32_t)a >> (b & 31);
    case LAND: return a & b;
    case LOR: return a | b;
    case LXOR: return a ^ b;
    case LNAND: return ~(a & b);
    case LNOR: return ~(a | b);
    case LXNOR: return ~(a ^ b);
    case BSFA: return tested.sign ? a : b;
    case BZFA: return tested.zero ? a : b;
    case BEQ: return branch(state, a == b, word);
    case BNE: return branch(state, a != b, word);
    case BLT: return branch(state, (int32_t)a < (int32_t)b, word);
    case BGE: return branch(state, (int32_t)a >= (int32_t)b, word);
    case JUMP: branch(state, true, a + b); return a + b;
    case LWD:
      return note_access(state, pe, false, stepped(&machine->reads[pe % machine->cols], word), 0);
    case SWD:
      return note_access(state, pe, true, stepped(&machine->writes[pe % machine->cols], word), a);
    case LWI: return note_access(state, pe, false, b, 0);
    case SWI: return note_access(state, pe, true, b, a);
    case EXIT: state->exits = true; return garbage(state);
    default: return garbage(state);
  }
}

/* A word may reach past the end of an array of bytes, so one of its bytes is enough. */
static const struct SegmentRecord *segment_at(const struct MachineRecord *machine,
                                              uint32_t address) {
  for (uint64_t at = 0; at < machine->segment_count && address % 4 == 0; at++) {
    const struct SegmentRecord *segment = &machine->segments[at];
    bool overlaps = address + 4ull > segment->base && address < segment->base + segment->size;
    if (overlaps && segment->size) return segment;
  }
  return 0;
}

/* Bytes beside the segment hold garbage, which a store has to leave as it is. */
static uint32_t read_word(const struct SegmentRecord *segment, uint32_t address) {
  uint32_t word = 0;
  for (int byte = 0; byte < 4; byte++) {
    uint64_t offset = address + byte - segment->base;
    uint8_t value = offset < segment->size ? segment->data[offset] : scrambled(address + byte);
    word |= (uint32_t)value << 8 * byte;
  }
  return word;
}

static bool write_word(const struct SegmentRecord *segment, uint32_t address, uint32_t word) {
  for (int byte = 0; byte < 4; byte++) {
    uint64_t offset = address + byte - segment->base;
    if (offset < segment->size) segment->data[offset] = word >> 8 * byte;
  }
  return read_word(segment, address) == word;
}

/* `value`, but garbage in each byte for which a store of another column has another. */
static uint32_t raced(struct State *state, const struct Access *access, uint32_t value) {
  uint64_t cols = state->machine->cols;
  uint32_t result = value;
  for (int at = 0; at < state->access_count; at++) {
    const struct Access *other = &state->accesses[at];
    if (!other->writes || other->address != access->address) continue;
    if (other->pe % cols == access->pe % cols) continue;
    for (uint32_t byte = 0xff; byte; byte <<= 8)
      if ((other->value ^ value) & byte) result ^= garbage(state) & byte;
  }
  return result;
}

static bool fault(struct MachineRecord *machine, const struct Access *access, int kind) {
  machine->fault = kind;
  machine->fault_pe = access->pe;
  machine->fault_address = access->address;
  return false;
}

/* A column is served from the top row down. A load that races sees garbage either way round. */
static bool serve(struct State *state) {
  struct MachineRecord *machine = state->machine;
  uint32_t before[MOST_PES];
  const struct SegmentRecord *segments[MOST_PES];
  for (int at = 0; at < state->access_count; at++) {
    const struct Access *access = &state->accesses[at];
    segments[at] = segment_at(machine, access->address);
    if (!segments[at]) return fault(machine, access, OUTSIDE);
    before[at] = read_word(segments[at], access->address);
  }
  for (int at = 0; at < state->access_count; at++) {
    const struct Access *access = &state->accesses[at];
    if (!access->writes) {
      state->next[access->pe] = output_of(raced(state, access, before[at]));
      continue;
    }
    if (!segments[at]->writable) return fault(machine, access, READ_ONLY);
    if (!write_word(segments[at], access->address, raced(state, access, access->value)))
      return fault(machine, access, OUTSIDE);
    for (int below = at + 1; below < state->access_count; below++) {
      const struct Access *other = &state->accesses[below];
      bool same_column = other->pe % machine->cols == access->pe % machine->cols;
      if (same_column && other->address == access->address) before[below] = access->value;
    }
    uint32_t flags = garbage(state);
    state->next[access->pe] = (struct Output){garbage(state), flags & 1, flags & 2};
  }
  return true;
}

static uint64_t memory_cycles(const struct State *state) {
  if (state->machine->shared_bus) return 1 + state->access_count;
  uint8_t in_column[MOST_PES] = {0}, most = 0;
  for (int at = 0; at < state->access_count; at++) {
    uint8_t count = ++in_column[state->accesses[at].pe % state->machine->cols];
    if (count > most) most = count;
  }
  return 1 + most;
}

/* Returns the instruction's cycles, or 0 after a fault. */
static uint64_t step(struct State *state, const uint32_t *words, int pes) {
  uint64_t cycles = 1;
  state->access_count = state->taken = state->exits = 0;
  for (int pe = 0; pe < pes; pe++) {
    unsigned op = words[pe] >> 19 & 31;
    if (op == NOP) continue;
    state->next[pe] = output_of(execute(state, pe, words[pe]));
    if (state->machine->op_cycles[op] > cycles) cycles = state->machine->op_cycles[op];
  }
  if (!serve(state)) return 0;
  for (int pe = 0; pe < pes; pe++) {
    bool is_nop = (words[pe] >> 19 & 31) == NOP;
    if (!is_nop) state->pes[pe].output = state->next[pe];
    if (words[pe] >> 16 & 1) {
      uint32_t written = is_nop ? garbage(state) : state->next[pe].value;
      state->pes[pe].registers[words[pe] >> 17 & 3] = written;
    }
  }
  uint64_t waiting = memory_cycles(state);
  return waiting > cycles ? waiting : cycles;
}

/* A launch clears outputs, registers and both flags. */
void run(struct MachineRecord *machine) {
  struct State state = {.machine = machine, .noise = machine->seed << 32};
  int rows = machine->rows, cols = machine->cols;
  for (int row = 0; row < rows; row++)
    for (int col = 0; col < cols; col++)
      state.pes[row * cols + col] = (struct Pe){.sees = {
          row * cols + col, row * cols + (col + cols - 1) % cols, row * cols + (col + 1) % cols,
          (row + rows - 1) % rows * cols + col, (row + 1) % rows * cols + col}};
  for (uint64_t steps = 0; steps < machine->most_steps && machine->at < machine->length; steps++) {
    uint64_t cycles = step(&state, machine->words + machine->at * rows * cols, rows * cols);
    if (!cycles) return;
    machine->cycles += cycles;
    machine->executed[machine->at]++;
    /* Of two branches that are taken at once, neither is. */
    if (state.taken == 1) machine->at = state.target;
    else if (state.exits) return;
    else machine->at++;
  }
  machine->fault = CYCLE_LIMIT;
}
