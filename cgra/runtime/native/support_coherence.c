/* What the host's own accesses do to the scratchpad, and what is left to do when the kernel returns.
 *
 * The host works on its own memory. So what the array has changed goes back before the host
 * touches it, and a buffer is dropped if the host writes one of its bytes. */

enum { NOTED_STORES = 128, CLEARINGS = 16 };

/* A loop that follows stored pointers may reach any object, so all of them move as one block. It
 * runs at the host's addresses, and its transfers are only counted. */
static struct {
  word bytes; /* 0 if it is not there */
  struct LoopRecord *writer;
} everything;

/* While the host runs ahead of a launch's results, whatever it stores may depend on them. */
static struct {
  int is_ahead, count;
  struct box stores[NOTED_STORES];
} ahead;

/* For some objects, a stretch of addresses that no buffer came near in that `generation`. */
static struct clearing {
  word generation;
  number low, high;
} clearings[CLEARINGS];

static int awaits_results(const struct box *box) {
  for (int i = 0; i < ahead.count; i++)
    if (boxes_meet(&ahead.stores[i], box)) return 1;
  return 0;
}

static void move_everything(enum SpanKind kind, struct LoopRecord *loop) {
  if (!control->beat_bytes) return;
  dma_waits_for_array();
  queue_transfer(kind, loop, loop->array_count, 1, 1, everything.bytes);
  host_waits(loop, clocks.dma);
}

static void put_everything_back(int evicts) {
  if (everything.writer) move_everything(WRITE_BACK, everything.writer);
  everything.writer = 0;
  if (evicts) everything.bytes = 0;
}

static void evict_all_buffers(void) {
  struct LoopRecord *writer = 0;
  for (word i = 0; i < placed_count; i++) writer = placed[i]->writer ?: writer;
  clear_places(0, placed_count);
  if (writer) host_waits(writer, clocks.dma);
}

static void bring_everything(struct LoopRecord *loop, word bytes) {
  if (placed_count) evict_all_buffers();
  if (!everything.bytes) {
    everything.bytes = bytes;
    move_everything(FETCH, loop);
    if (bytes > control->peak_resident) control->peak_resident = bytes;
  }
  for (word a = 0; a < loop->array_count; a++)
    if (loop->arrays[a].writes) everything.writer = loop;
}

/* Finds the stretch round the box that no buffer comes near, if there is one. */
static struct clearing clearing_round(const struct Object *object, number low, number high) {
  struct clearing clear = {generation, object->low, object->low + object->span};
  for (word i = 0; i < listed_count; i++) {
    if (outlines[i].end <= low) clear.low = most(clear.low, outlines[i].end);
    else if (outlines[i].start >= high) clear.high = least(clear.high, outlines[i].start);
    else return (struct clearing){0};
  }
  return clear;
}

static void touch_buffers(struct Object *object, const struct box *box, int writes) {
  struct clearing *known = &clearings[(object - objects) % CLEARINGS];
  number end = box->start + box->count[0];
  if (known->generation == generation && known->low <= box->start && end <= known->high) return;
  *known = clearing_round(object, box->start, end);
  if (known->generation) return;
  FOR_BUFFERS_NEAR(buffer, box) {
    if (buffer->object != object) continue;
    if (!(writes ? boxes_meet(&buffer->box, box) : change_meets(buffer, box))) continue;
    struct LoopRecord *writer = buffer->writer;
    write_back(buffer);
    if (writer) host_waits(writer, clocks.dma);
    if (writes) drop(buffer);
  }
}

static void note_host_write(const struct Object *object);

/* A `size` of 0 stands for the whole object. */
static void host_touches(word address, word size, int writes) {
  static struct Object *last;
  if (!(writes ? held_bytes : changed_count) && !everything.bytes && !ahead.is_ahead) return;
  if (!last || address - last->low >= last->span) last = owner(address);
  if (!last) return;
  if (everything.bytes) put_everything_back(writes);
  int is_whole = !size || size > last->span;
  struct box box = is_whole ? row_of(last->low, last->low + last->span) : row_of(address, address + size);
  if (ahead.is_ahead) {
    if (writes ? ahead.count == NOTED_STORES : awaits_results(&box)) host_waits_for_array();
    else if (writes) ahead.stores[ahead.count++] = box;
  }
  if (last->resident && writes) note_host_write(last);
  if (last->resident) touch_buffers(last, &box, writes);
}

void cgra_host_reads(word address, word size) { host_touches(address, size, 0); }

void cgra_host_writes(word address, word size) { host_touches(address, size, 1); }

/* For a library function that may follow pointers which it finds in memory. */
void cgra_host_touches_all(void) {
  put_everything_back(1);
  evict_all_buffers();
}

/* The host goes on without a launch's results, until it needs them as steering.py explains. */
void cgra_results_taken(word index) { ahead.is_ahead = control->overlaps; }

void cgra_results_needed(void) {
  if (ahead.is_ahead) host_waits_for_array();
}

/* A machine would just drop what it holds of an object that ends. The changes are still copied,
 * at no cost, so that the comparison sees them. */
static void leave_scratchpad(struct Object *object) {
  if (control->staging == IN_PLACE) return forget_touched(object);
  for (word i = listed_count; object->resident && i--;) {
    struct buffer *buffer = listed[i];
    if (buffer->object != object) continue;
    if (buffer->writer && control->staging == COPYING) copy_window(WRITE_BACK, buffer, &buffer->changed, 0);
    drop(buffer);
  }
}

static void empty_scratchpad(void) {
  if (control->staging == IN_PLACE) return forget_all_touched();
  cgra_host_touches_all();
  call_number++;
  host_waits_for_array();
  ahead.is_ahead = ahead.count = 0;
}
