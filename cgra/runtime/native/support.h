/* What all parts of the support library use. layout.h is generated from layout.py. */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "layout.h"

typedef uint64_t word;

#define control ((struct Control *)CONTROL)
#define launch_words ((word *)LAUNCH_WORDS)
#define launch_arrays ((word *)LAUNCH_ARRAYS)
#define buffer_segments ((struct SegmentRecord *)BUFFER_SEGMENTS)
#define buffer_sources ((struct BufferSource *)BUFFER_SOURCES)
#define spans ((struct SpanRecord *)SPANS)
#define changes ((struct Change *)CHANGES)
#define objects ((struct Object *)TABLE)
/* One loop's objects at simulated addresses; then a null pointer's and all at their own. */
#define segment_table ((struct SegmentRecord *)SEGMENTS)
#define host_segments (segment_table + WORDS)

static void pause_for(enum Event event);
static _Noreturn void stop(enum Event event, word code, word address, word size);

static word round_up(word number, word multiple) {
  return (number + multiple - 1) / multiple * multiple;
}
