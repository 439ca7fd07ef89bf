/* An emulator for RISC-V code that Python has decoded. layout.h is generated from emulator.py.
 *
 * It runs as a rehearsal, on a private copy of a run's memory. RV32 code sees that through the low
 * halves of the addresses. Only jumps are counted: all other counts follow from theirs. */
#define _GNU_SOURCE
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "layout.h"

typedef uint64_t word;

static struct EmulationRecord *emulation;
static word live_ins[WORDS], live_outs[WORDS];
static word heap_top, last_block;

/* Python reads from the record why the process has ended. */
static _Noreturn void refuse(const struct StepRecord *at) {
  emulation->refused = at - emulation->steps + 1;
  _exit(1);
}

static float as_float(word bits) { return __builtin_bit_cast(float, (uint32_t)bits); }
static double as_double(word bits) { return __builtin_bit_cast(double, bits); }
static word float_bits(float value) { return __builtin_bit_cast(int32_t, value); }
static word double_bits(double value) { return __builtin_bit_cast(word, value); }

/* `mode` is numbered as in an instruction's rounding field. */
static double rounded(double value, word mode) {
  switch (mode) {
    case 1: return value; /* the conversion truncates */
    case 2: return floor(value);
    case 3: return ceil(value);
    case 4: return round(value);
    default: return rint(value);
  }
}

#define SATURATING(type, in_register, least, most)             \
  static word to_##type(double value, word mode) {             \
    value = rounded(value, mode);                              \
    if (value <= (double)least) return (in_register)least;     \
    return (in_register)(value < (double)most ? (type)value : most); \
  }
SATURATING(int32_t, int32_t, INT32_MIN, INT32_MAX)
SATURATING(uint32_t, int32_t, 0, UINT32_MAX)
SATURATING(int64_t, int64_t, INT64_MIN, INT64_MAX)
SATURATING(uint64_t, int64_t, 0, UINT64_MAX)

static word float_class(int class, word negative) {
  if (class == FP_NAN) return 1 << 9;
  int distance = class == FP_ZERO ? 0 : class == FP_SUBNORMAL ? 1 : class == FP_NORMAL ? 2 : 3;
  return 1 << (negative ? 3 - distance : 4 + distance);
}

static word host_pointer(word address) {
  return address ? emulation->base + (address & emulation->mask) : 0;
}

/* A comparison ends at the first bytes that differ, and that of texts also at their end. */
static word compared_bytes(const char *first, const char *second, word most, int is_text) {
  for (word at = 0; at < most; at++)
    if (first[at] != second[at] || (is_text && !first[at])) return at + 1;
  return most;
}

/* The heap lasts for one call of the kernel, and only its last block can be used again. */
static word allocate(const struct StepRecord *at, word size, word clears) {
  if (size > DATA - STACK_BYTES - heap_top) refuse(at);
  last_block = heap_top;
  heap_top += (size + 63) / 64 * 64;
  if (clears) memset((void *)last_block, 0, size);
  return last_block;
}

static word release(word block) {
  if (block == last_block) heap_top = last_block;
  return 0;
}

/* A jump table's entry counts from its function's first step, which is the jump's `target`, since
 * each call has a copy of the function. A pointer that native code stored is a native address. */
static word step_at(const struct StepRecord *at, word address) {
  if (address - CODE < emulation->step_count) return address - CODE;
  if (address - LABELS < emulation->step_count - at->target) return at->target + address - LABELS;
  for (word i = 0; i < emulation->function_count; i++)
    if (!((emulation->functions[2 * i] ^ address) & emulation->mask)) return emulation->functions[2 * i + 1];
  refuse(at);
}

/* A divider takes longer for each leading zero of the divisor, so those are summed. */
static void note_divisor(struct StepRecord *at, word magnitude) {
  at->amount += (magnitude ? __builtin_clzll(magnitude) : 64) - __builtin_clzll(emulation->mask);
}

#define SIGNED(type, operator, by_zero, by_minus_one)                       \
  (note_divisor(at, (type)b < 0 ? -(word)(type)b : (word)(type)b),          \
   (type)b == 0 ? (word)(by_zero) : (type)b == -1 ? (word)(by_minus_one) : (word)((type)a operator(type) b))
#define UNSIGNED(type, operator, by_zero) \
  (note_divisor(at, (type)b), (type)b == 0 ? (word)(by_zero) : (word)((type)a operator(type) b))
#define MEMORY(type) ((struct __attribute__((packed, may_alias)) { type value; } *)(base + ((a + b) & mask)))->value

#ifdef STEPS /* one program, as translation.py has written it */

#define TAKE(step) { at->taken++; goto step_##step; }
#define ENTRY(step) case step: goto step_##step;
#define INDIRECT(link, address) { next = step_at(at, a); link = address; at->taken++; goto enter; }
#define STEP(number, first, second, third, immediate, ...)                                \
  step_##number : {                                                                       \
    struct StepRecord *const at = steps + number;                                         \
    word a = registers[first], b = registers[second] + immediate, c = registers[third];   \
    __VA_ARGS__;                                                                          \
  }

static void run(int is_first) {
  struct StepRecord *const steps = emulation->steps;
  const word base = emulation->base, mask = emulation->mask;
  word registers[REGISTERS] = {[STACK_POINTER] = DATA - base}, next;
  steps->entered++;
  STEPS
enter:
  steps[next].entered++;
  switch (next) { ENTRIES(ENTRY) }
  refuse(steps + next);
}

#else

#define TAKE(step) {                            \
    if (!--emulation->jumps_left) _exit(1);     \
    at->taken++;                                \
    at = steps + (step);                        \
    goto *(void *)at->handler;                  \
  }
#define INDIRECT(link, address) { word next = step_at(at, a); link = address; steps[next].entered++; TAKE(next) }
#define ADDRESS(number, ...) &&operation_##number,
#define HANDLER(number, ...)                                                                  \
  operation_##number : {                                                                      \
    word a = registers[at->a], b = registers[at->b] + at->immediate, c = registers[at->c];    \
    __VA_ARGS__;                                                                              \
    goto *(void *)(++at)->handler;                                                            \
  }

/* Threaded code: each step holds the address of its handler, and each handler jumps to the next. */
static void run(int is_first) {
  static const void *const handlers[] = {OPERATIONS(ADDRESS)};
  struct StepRecord *const steps = emulation->steps, *at = steps;
  const word base = emulation->base, mask = emulation->mask;
  word registers[REGISTERS] = {[STACK_POINTER] = DATA - base};
  for (word i = 0; is_first && i < emulation->step_count; i++) steps[i].handler = (word)handlers[steps[i].operation];
  at->entered++;
  goto *(void *)at->handler;
  OPERATIONS(HANDLER)
}

#endif

/* The code's own constants come first in the spare addresses, then the heap, and last the stack. */
void cgra_emulate(struct EmulationRecord *given) {
  int is_first = !emulation;
  emulation = given;
  if (is_first) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
    if (mmap((void *)SPARE, DATA - SPARE, PROT_READ | PROT_WRITE, flags, -1, 0) != (void *)SPARE) _exit(1);
    memcpy((void *)SPARE, emulation->data, emulation->data_size);
  }
  heap_top = last_block = SPARE + (emulation->data_size + 63) / 64 * 64;
  run(is_first);
}
