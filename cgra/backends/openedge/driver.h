/* How the host reaches the array. Define any of these to port the file, or to test it. */
#if !defined(CGRA_REGISTERS) || !defined(CGRA_CONTEXT_MEMORY)
#if __has_include("heepsilon.h")
#include "core_v_mini_mcu.h"
#include "heepsilon.h"
#define CGRA_REGISTERS CGRA_PERIPH_START_ADDRESS
#define CGRA_CONTEXT_MEMORY CGRA_START_ADDRESS
#else
/* Without the platform's headers, the linker has to say where they are. */
extern uint32_t cgra_registers[], cgra_context_memory[];
#define CGRA_REGISTERS cgra_registers
#define CGRA_CONTEXT_MEMORY cgra_context_memory
#endif
#endif
#ifndef CGRA_WRITE
#define CGRA_WRITE(address, word) (*(volatile uint32_t *)(address) = (word))
#define CGRA_READ(address) (*(volatile uint32_t *)(address))
#endif
/* Runs between two looks at a busy array. Sleep here, since polling takes the bus from it. */
#ifndef CGRA_WAIT
#define CGRA_WAIT()
#endif

#define CGRA_REGISTER(offset) ((uintptr_t)(CGRA_REGISTERS) + (offset))
#define CGRA_BUSY_COLUMNS CGRA_REGISTER(0x00)
#define CGRA_REQUEST CGRA_REGISTER(0x04)
#define CGRA_READ_POINTER(column) CGRA_REGISTER(0x08 + 8 * (column))
#define CGRA_WRITE_POINTER(column) CGRA_REGISTER(0x0c + 8 * (column))
/* The descriptors follow the last bank. */
#define CGRA_CONTEXT(bank, word) \
  ((uintptr_t)(CGRA_CONTEXT_MEMORY) + 4 * ((bank) * CGRA_BANK_WORDS + (word)))

/* All files that cgra build has written share these two. Set `cgra_loaded` to null after other code
 * has used the array. */
__attribute__((weak)) const void *cgra_loaded;
__attribute__((weak)) uint32_t cgra_number;

static bool cgra_written[CGRA_PROGRAMS];
static bool cgra_declined;

static uint64_t cgra_launch_declined(void) { return cgra_declined; }

static void cgra_load(int index) {
  const struct cgra_program *program = &cgra_programs[index];
  bool keeps_others = false;
  for (int other = 0; other < CGRA_PROGRAMS; other++)
    keeps_others |= CGRA_PROGRAMS_FIT_TOGETHER && cgra_loaded == &cgra_programs[other];
  for (int other = 0; other < CGRA_PROGRAMS; other++) cgra_written[other] &= keeps_others;
  const uint32_t *word = program->words;
  for (int bank = 0; bank < CGRA_BANKS && !cgra_written[index]; bank++) {
    _Pragma("GCC unroll 4")
    for (uint32_t at = 0; at < program->length; at++)
      CGRA_WRITE(CGRA_CONTEXT(bank, program->start + at), *word++);
  }
  cgra_written[index] = true;
  /* The PEs are loaded only if the number differs from the last, so two numbers take turns. */
  cgra_number = cgra_number == 15 ? 14 : 15;
  CGRA_WRITE(CGRA_CONTEXT(CGRA_BANKS, cgra_number), program->descriptor);
  cgra_loaded = program;
}

static void cgra_run(int index) {
  if (cgra_loaded != &cgra_programs[index]) cgra_load(index);
  __asm__ volatile("" ::: "memory");
  CGRA_WRITE(CGRA_REQUEST, cgra_number);
  while (CGRA_READ(CGRA_REQUEST) || CGRA_READ(CGRA_BUSY_COLUMNS)) CGRA_WAIT();
  __asm__ volatile("" ::: "memory");
}

/* The pointer for an address that the array gives back: the nearest to one of the loop's arrays.
 * On the chip it is that address, and only a test on a wider machine needs more. */
__attribute__((unused)) static uint64_t cgra_pointer(uint32_t address, int count,
                                                     const uint64_t *arrays) {
  uint64_t nearest = address;
  uint32_t least = UINT32_MAX;
  for (int at = 0; at < count && address && sizeof(void *) > 4; at++) {
    int32_t offset = address - (uint32_t)arrays[at];
    uint32_t distance = offset < 0 ? 0u - offset : (uint32_t)offset;
    if (distance < least) least = distance, nearest = arrays[at] + offset;
  }
  return nearest;
}
