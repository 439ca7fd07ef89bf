/* When the host, the array and the DMA do their parts of the launches.
 *
 * The host queues each transfer, and the DMA serves the queue in order. A launch starts when the
 * queue is empty and the launch before has ended. Without overlap the host waits for each step.
 * With it, the host goes on as soon as a launch has started, so the next one's data moves meanwhile.
 *
 * Each cycle in which the array stands still is counted once: as the host's, or as a wait for DMA.
 * The host program's own instructions are counted elsewhere, and never hide behind anything. */

/* In a profile nothing tells how long a launch takes. It then outlasts every transfer, so that the
 * waits that remain are those which no mapping could hide. */
enum { OUTLASTING = 1 << 30 };

static struct {
  word host, dma; /* when each is free */
  word array_end;
  word counted;   /* the time up to which every cycle is in some count */
  double dma_share; /* the beats that the running launch leaves the DMA in a cycle */
} clocks;

static void note_span(enum SpanKind kind, const struct LoopRecord *loop, word array, word start,
                      word end, word bytes) {
  if (control->span_count == MOST_SPANS || start == end) return;
  spans[control->span_count++] = (struct SpanRecord){kind, loop - control->loops, array, start, end, bytes};
}

static void host_waits(struct LoopRecord *loop, word until) {
  if (until > clocks.counted) {
    loop->transfers.wait_cycles += until - clocks.counted;
    clocks.counted = until;
  }
  if (until > clocks.host) clocks.host = until;
}

static void host_waits_for_array(void) {
  if (clocks.array_end > clocks.host) clocks.host = clocks.array_end;
}

static void dma_waits_for_array(void) {
  if (clocks.array_end > clocks.dma) clocks.dma = clocks.array_end;
}

static void host_works(struct LoopRecord *loop, word cycles) {
  note_span(SET_UP, loop, 0, clocks.host, clocks.host + cycles, 0);
  clocks.host += cycles;
  word exposed = clocks.host > clocks.counted ? clocks.host - clocks.counted : 0;
  clocks.counted += exposed;
  loop->transfers.host_cycles += cycles;
  loop->transfers.hidden_cycles += cycles - exposed;
}

/* The array has the first right to the banks, since its schedule is fixed. */
static word end_of_beats(word start, word beats) {
  if (start >= clocks.array_end) return start + beats;
  word beside = (clocks.array_end - start) * clocks.dma_share;
  return beats < beside ? start + round_up(beats * 1024 / clocks.dma_share, 1024) / 1024
                        : clocks.array_end + beats - beside;
}

/* Queues a transfer of so many rows, each of which starts a new beat. */
static void queue_transfer(enum SpanKind kind, struct LoopRecord *loop, word array, word rank,
                           word rows, word row_bytes) {
  host_works(loop, control->transfer_cycles + (rank - 1) * control->dimension_cycles);
  word beats = rows * (round_up(row_bytes, control->beat_bytes) / control->beat_bytes);
  word start = clocks.dma > clocks.host ? clocks.dma : clocks.host;
  clocks.dma = end_of_beats(start + control->dma_setup, beats);
  note_span(kind, loop, array, start, clocks.dma, rows * row_bytes);
  loop->transfers.count++;
  loop->transfers.rows += rows;
  loop->transfers.busy_cycles += control->dma_setup + beats;
  *(kind == MOVE ? &loop->transfers.moved_bytes : &loop->transfers.bytes) += rows * row_bytes;
  if (!control->overlaps) host_waits(loop, clocks.dma);
}

/* A launch takes `starting` cycles of the host's time, and then uses `words` of the banks' words. */
static void time_launch(struct LoopRecord *loop, word starting, word cycles, word words) {
  host_waits(loop, clocks.dma);
  note_span(START, loop, 0, clocks.counted, clocks.counted + starting, 0);
  clocks.host = clocks.counted + starting;
  clocks.counted = clocks.array_end = clocks.host + cycles;
  note_span(COMPUTE, loop, 0, clocks.host, clocks.array_end, 0);
  if (!control->overlaps) return host_waits_for_array();
  clocks.dma_share = 1;
  if (control->banks && cycles) {
    double spare_words = control->banks - (double)words / cycles;
    double share = spare_words / control->beat_words;
    clocks.dma_share = share < 0 ? 0 : share < 1 ? share : 1;
  }
}
