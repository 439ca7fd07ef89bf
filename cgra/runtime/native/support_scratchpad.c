/* The scratchpad: real memory that holds packed copies of boxes, and the transfers that fill it.
 *
 * The host manages it as a software cache, with a table of *buffers*. Two rules keep it coherent.
 * A byte that is in two buffers has the same value in both, since a launch that writes it evicts
 * all but one. And the host's memory is stale only in a buffer's `changed` window, which goes back
 * before the host or another transfer touches any of it.
 *
 * A profile keeps the same table and counts the same transfers, but copies nothing. */

/* A judgement: a table that a small host can keep. Beyond it, the oldest buffer goes. */
enum { MOST_BUFFERS = 1024, TABLE_ENTRIES = MOST_BUFFERS + WORDS };
/* Dropped buffers are cleared away so many at a time. */
enum { MOST_DROPPED = 32 };

struct buffer {
  struct box box;
  struct Object *object; /* null once it is dropped, while the running launch still needs its room */
  struct slide spare;    /* how it has room to grow */
  word has_slid;         /* it began where another buffer's box had slid to */
  number pitch[RANK];
  word alone_in;         /* a `generation` in which it met no other buffer */
  word offset, room;     /* what it takes of the scratchpad */
  word first;            /* the offset of the box's first byte */
  word alignment;        /* of the accesses that are aligned here if they are for the host */
  word guarded;
  word listed;           /* its place in `outlines`, from 1; 0 until it is filled */
  struct buffer *next_free;
  word needed, ran, written; /* the last launches that asked for it, ran on it and wrote it */
  struct window changed;
  struct LoopRecord *writer; /* null if nothing has changed */
  struct RegionRecord *written_region;
};

static struct buffer *buffer_table, *free_buffers;
static struct buffer **placed; /* by offset */
/* The buffers that hold something, and their outlines side by side, where a search is quickest. */
static struct buffer *listed[TABLE_ENTRIES];
static struct outline outlines[TABLE_ENTRIES];
static word listed_count, placed_count, entries_used, changed_count, held_bytes, mapped_bytes;
/* Launches are numbered: the one whose data is being brought in, and the last to have started. */
static word staging, running;
/* Rises whenever a buffer gains bytes. */
static word generation = 1;

/* The next buffer before place `*at` that may meet the outline. It may be dropped meanwhile. */
static struct buffer *next_near(struct outline *outline, word *at) {
  for (word i = *at; i--;)
    if (outlines_meet(&outlines[i], outline)) return listed[*at = i];
  return 0;
}

#define FOR_BUFFERS_NEAR(buffer, box)                        \
  struct outline outline = outline_of(box);                  \
  word place = listed_count;                                 \
  for (struct buffer *buffer; (buffer = next_near(&outline, &place));)

static uint8_t *scratchpad_at(word offset) { return (uint8_t *)SCRATCHPAD + offset; }

static void map_scratchpad(word bytes) {
  if (bytes > control->scratchpad_top) control->scratchpad_top = bytes;
  if (bytes <= mapped_bytes) return;
  word more = round_up(bytes - mapped_bytes, 1 << 20);
  if (!map_shared(SCRATCHPAD + mapped_bytes, more)) stop(NO_MEMORY, 0, 0, more);
  mapped_bytes += more;
}

/* Stale bytes could stand in for a missing transfer, so a buffer starts with none. These
 * are ordinary numbers in every type. */
static void spoil(word offset, word bytes) {
  if (control->staging != COPYING) return;
  map_scratchpad(offset + bytes);
  memset(scratchpad_at(offset), 0x3c + staging % 4, bytes);
}

static void set_box(struct buffer *buffer, const struct box *box) {
  buffer->box = *box;
  if (buffer->listed) outlines[buffer->listed - 1] = outline_of(box);
  generation++;
}

static word offset_of(const struct buffer *buffer, const number *at) {
  word offset = buffer->first;
  for (number d = 0; d < buffer->box.rank; d++) offset += at[d] * buffer->pitch[d];
  return offset;
}

/* The rows of a column are one element each, and a call for each would take most of the time. */
static void copy_row(void *target, const void *source, number bytes) {
  if (bytes == 4) memcpy(target, source, 4);
  else if (bytes == 8) memcpy(target, source, 8);
  else if (bytes > 0) memcpy(target, source, bytes);
}

/* Copies between a buffer's window and either the host's memory or, for a MOVE, the same bytes in
 * `source`. Rows that stick out of the object have nothing to copy there. */
static void copy_window(enum SpanKind kind, const struct buffer *buffer, const struct window *window,
                        const struct buffer *source) {
  struct box part = part_of(&buffer->box, window);
  number low = buffer->object->address, high = low + buffer->object->size;
  number index[RANK + 1] = {0}, address = part.start, here = offset_of(buffer, window->low), there = 0;
  if (source) {
    number at[RANK];
    locate(&source->box, part.start, at);
    there = offset_of(source, at);
  }
  for (number d = 0; d < part.rank;) {
    number skip = most(low - address, 0), bytes = least(part.count[0], high - address) - skip;
    if (kind == MOVE) copy_row(scratchpad_at(here), scratchpad_at(there), part.count[0]);
    else if (kind == FETCH) copy_row(scratchpad_at(here + skip), (void *)(address + skip), bytes);
    else copy_row((void *)(address + skip), scratchpad_at(here + skip), bytes);
    for (d = 1; d < part.rank; d++) {
      number step = ++index[d] < part.count[d] ? 1 : 1 - part.count[d];
      address += step * part.stride[d];
      here += step * buffer->pitch[d];
      if (source) there += step * source->pitch[d];
      if (index[d] < part.count[d]) break;
      index[d] = 0;
    }
  }
}

static void transfer(enum SpanKind kind, const struct buffer *buffer, const struct window *window,
                     const struct buffer *source, struct LoopRecord *loop, struct RegionRecord *region) {
  if (control->staging == COPYING) copy_window(kind, buffer, window, source);
  if (!control->beat_bytes) return;
  struct box part = part_of(&buffer->box, window);
  number bytes = volume(&part), rank = 1;
  for (number d = 1; d < part.rank; d++) rank += part.count[d] > 1;
  *(kind == FETCH ? &region->fetched : kind == MOVE ? &region->moved : &region->written_back) += bytes;
  if (kind != MOVE && control->staging == COPYING) region->repeated += repeats_in(kind, &part);
  queue_transfer(kind, loop, region->array, rank, bytes / part.count[0], part.count[0]);
}

static void note_change(struct buffer *buffer, const struct window *window, struct LoopRecord *loop,
                        struct RegionRecord *region) {
  if (!buffer->writer) {
    buffer->changed = *window;
    changed_count++;
  }
  for (number d = 0; d < buffer->box.rank; d++) {
    buffer->changed.low[d] = least(buffer->changed.low[d], window->low[d]);
    buffer->changed.high[d] = most(buffer->changed.high[d], window->high[d]);
  }
  buffer->writer = loop;
  buffer->written_region = region;
  buffer->written = staging;
}

static void write_back(struct buffer *buffer) {
  if (!buffer->writer) return;
  if (buffer->written == running) dma_waits_for_array();
  transfer(WRITE_BACK, buffer, &buffer->changed, 0, buffer->writer, buffer->written_region);
  buffer->writer = 0;
  changed_count--;
}

static int change_meets(const struct buffer *buffer, const struct box *box) {
  if (!buffer->writer) return 0;
  struct box changed = part_of(&buffer->box, &buffer->changed);
  return boxes_meet(&changed, box);
}

static int awaits_results(const struct box *box);

static void fetch(struct buffer *buffer, const struct window *window, struct LoopRecord *loop,
                  struct RegionRecord *region) {
  struct box part = part_of(&buffer->box, window);
  if (changed_count) {
    FOR_BUFFERS_NEAR(other, &part)
      if (change_meets(other, &part)) write_back(other);
  }
  if (awaits_results(&part)) host_waits_for_array();
  transfer(FETCH, buffer, window, 0, loop, region);
}

static void note_held(number bytes) {
  held_bytes += bytes;
  if (held_bytes > control->peak_resident) control->peak_resident = held_bytes;
}

static void list_buffer(struct buffer *buffer) {
  outlines[listed_count] = outline_of(&buffer->box);
  listed[listed_count] = buffer;
  buffer->listed = ++listed_count;
  buffer->object->resident++;
  generation++;
  note_held(volume(&buffer->box));
}

/* Forgets what it holds, without writing it back. Its room stays taken until someone needs it. */
static void drop(struct buffer *buffer) {
  if (buffer->listed) {
    word place = buffer->listed - 1;
    outlines[place] = outlines[--listed_count];
    listed[place] = listed[listed_count];
    listed[place]->listed = place + 1;
    buffer->listed = 0;
    buffer->object->resident--;
    held_bytes -= volume(&buffer->box);
  }
  if (buffer->writer) changed_count--;
  buffer->writer = 0;
  buffer->object = 0;
}

static void evict(struct buffer *buffer) {
  write_back(buffer);
  if (buffer->object) drop(buffer);
}

/* Frees the room of the buffers from place `first` up to `end`. */
static void clear_places(word first, word end) {
  for (word i = first; i < end; i++)
    if (placed[i]->written != running) write_back(placed[i]);
  for (word i = first; i < end; i++) {
    evict(placed[i]);
    if (placed[i]->ran == running) dma_waits_for_array();
    placed[i]->next_free = free_buffers;
    free_buffers = placed[i];
  }
  memmove(placed + first, placed + end, (placed_count - end) * sizeof *placed);
  placed_count -= end - first;
}

/* The higher it is, the more it hurts to take this buffer's room. */
static word claim_of(const struct buffer *buffer) {
  if (buffer->object) return buffer->needed;
  return control->overlaps && buffer->ran == running ? running : 0;
}

static void keep_table_short(void) {
  if (placed_count > listed_count + MOST_DROPPED)
    for (word i = placed_count; i--;)
      if (!claim_of(placed[i])) clear_places(i, i + 1);
  if (placed_count < MOST_BUFFERS) return;
  word oldest = 0;
  for (word i = 1; i < placed_count; i++)
    if (claim_of(placed[i]) < claim_of(placed[oldest])) oldest = i;
  if (claim_of(placed[oldest]) < staging) clear_places(oldest, oldest + 1);
}

static struct buffer *new_entry(void) {
  if (!buffer_table) {
    buffer_table = calloc(TABLE_ENTRIES, sizeof *buffer_table);
    placed = calloc(TABLE_ENTRIES, sizeof *placed);
    if (!buffer_table || !placed) stop(NO_MEMORY, 0, 0, 0);
  }
  struct buffer *buffer = free_buffers ?: &buffer_table[entries_used++];
  free_buffers = buffer->next_free;
  return buffer;
}

static word remainder_of(word bytes, word period) {
  return period & (period - 1) ? bytes % period : bytes & (period - 1);
}

/* Takes `room` bytes at an offset that leaves `skew` when divided by `period`. Of all such places,
 * it clears the one whose latest use lies furthest back. Null if this launch needs them all. */
static struct buffer *take_room(word room, word period, word skew) {
  keep_table_short();
  word best_claim = staging, best_first = 0, best_end = 0, best_offset = 0;
  for (word first = 0; first <= placed_count && best_claim; first++) {
    word after = first ? placed[first - 1]->offset + placed[first - 1]->room : 0;
    int hits_first = first < placed_count && after + room > placed[first]->offset;
    if (hits_first && claim_of(placed[first]) >= best_claim) continue;
    word offset = after + remainder_of(skew + period - remainder_of(after, period), period), claim = 0, end = first;
    if (offset + room > control->capacity) break;
    for (; end < placed_count && placed[end]->offset < offset + room && claim < best_claim; end++)
      if (claim_of(placed[end]) > claim) claim = claim_of(placed[end]);
    if (claim >= best_claim) continue;
    best_claim = claim;
    best_first = first;
    best_end = end;
    best_offset = offset;
  }
  if (best_claim == staging) return 0;
  clear_places(best_first, best_end);
  struct buffer *buffer = new_entry();
  *buffer = (struct buffer){.offset = best_offset, .room = room, .needed = staging};
  memmove(placed + best_first + 1, placed + best_first, (placed_count++ - best_first) * sizeof *placed);
  placed[best_first] = buffer;
  spoil(best_offset, room);
  return buffer;
}
