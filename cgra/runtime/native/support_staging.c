/* Brings a launch's footprint into the scratchpad, and tells the launch where it lies.
 *
 * A box that lies in a buffer already costs nothing. One that slides on from a buffer makes that
 * grow if it has room to spare, and only the new part is fetched. Otherwise it gets a new buffer,
 * into which DMA moves the overlap, and which has room for the next slides. If the buffers that the
 * launch has found leave no gap wide enough for the others, all are evicted and laid out anew. */

/* Judgements: a window that slides gets room to grow to so many times its size, or by these bytes. */
enum { GROWTH = 4, LEAST_GROWTH_BYTES = 512 };

static int suits(const struct buffer *buffer, const struct need *need) {
  if (buffer->object != need->object || !buffer->listed) return 0;
  if (need->is_direct && buffer->box.rank > 1) return 0;
  return buffer->alignment >= need->alignment && buffer->guarded >= need->guarded;
}

/* Whether the buffer has room to grow so that the need lies in it. If so, it is `grown` by `slide`. */
static int can_grow(const struct buffer *buffer, const struct need *need, struct box *grown, struct slide *slide) {
  const struct slide *spare = &buffer->spare;
  if (!spare->added || !slides_from(&buffer->box, &need->box, slide)) return 0;
  if (slide->along != spare->along || slide->backwards != spare->backwards || slide->added > spare->added) return 0;
  *grown = buffer->box;
  for (number d = 0; d < grown->rank; d++)
    if (d != slide->along && grown->count[d] != need->box.count[d]) return 0;
  grown->count[slide->along] += slide->added;
  if (slide->backwards) grown->start -= slide->added * grown->stride[slide->along];
  return is_sound(grown) && all_lie_in(need->parts, grown);
}

/* A hash table by a box's start, which finds most buffers without a search. Entries may be stale. */
static struct buffer **hint_for(const struct need *need) {
  enum { HINT_BITS = 12 };
  static struct buffer *hints[1 << HINT_BITS];
  return &hints[(need->box.start + need->box.rank) * 0x9e3779b97f4a7c15ull >> (64 - HINT_BITS)];
}

static int holds(const struct buffer *buffer, const struct need *need) {
  return suits(buffer, need) && all_lie_in(need->parts, &buffer->box);
}

/* The buffer in which the need lies, or will once that has grown to `box` by `slide`. */
static struct buffer *holder_of(const struct need *need, struct box *box, struct slide *slide) {
  struct buffer **hint = hint_for(need), *growing = 0;
  if (!*hint || !holds(*hint, need)) {
    *hint = 0;
    FOR_BUFFERS_NEAR(buffer, &need->box) {
      if (holds(buffer, need)) {
        *hint = buffer;
        break;
      }
      if (!growing && suits(buffer, need) && can_grow(buffer, need, box, slide)) growing = buffer;
    }
  }
  if (!*hint && growing) return growing;
  slide->added = 0;
  if (*hint) *box = (*hint)->box;
  return *hint;
}

/* The buffer from which the need slides on with the most overlap. */
static struct buffer *predecessor_of(const struct need *need, struct slide *best_slide) {
  struct buffer *best = 0;
  struct slide slide;
  number least_added = INT64_MAX;
  FOR_BUFFERS_NEAR(buffer, &need->box) {
    if (buffer->object != need->object || !slides_from(&buffer->box, &need->box, &slide)) continue;
    number added = volume(&need->box) / need->box.count[slide.along] * slide.added;
    if (added >= least_added) continue;
    best = buffer;
    least_added = added;
    *best_slide = slide;
  }
  return best;
}

static int is_mostly_kept(const struct need *need, const struct slide *slide) {
  return 2 * slide->added <= need->box.count[slide->along];
}

/* One slide may be chance, as between the rows of a stencil. A second one the same way earns room. */
static void note_slide(struct need *need) {
  struct slide slide;
  const struct buffer *before = predecessor_of(need, &slide);
  need->has_predecessor = before != 0;
  if (!before || !is_mostly_kept(need, &slide)) return;
  need->slide = slide;
  need->slides_on = before->has_slid && before->spare.along == slide.along && before->spare.backwards == slide.backwards;
}

/* What is to be written may be in one buffer only. */
static void evict_other_copies(struct need *need) {
  struct box box;
  struct slide slide;
  struct buffer *holder = holder_of(need, &box, &slide);
  if (!holder) note_slide(need);
  if (holder && !slide.added && holder->alone_in == generation) return;
  FOR_BUFFERS_NEAR(buffer, &need->box)
    if (buffer != holder && buffer->object == need->object && boxes_meet(&buffer->box, &need->box))
      evict(buffer);
  if (holder && !slide.added && is_same(&box, &need->box)) holder->alone_in = generation;
}

static void use_holder(struct LoopRecord *loop, struct need *need) {
  struct box box;
  struct slide slide;
  struct buffer *buffer = need->buffer = holder_of(need, &box, &slide);
  need->was_there = buffer != 0;
  if (!buffer) return note_slide(need);
  buffer->needed = staging;
  if (!slide.added) return;
  note_held(volume(&box) - volume(&buffer->box));
  set_box(buffer, &box);
  buffer->spare.added -= slide.added;
  if (slide.backwards) {
    buffer->first -= slide.added * buffer->pitch[slide.along];
    buffer->changed.low[slide.along] += slide.added;
    buffer->changed.high[slide.along] += slide.added;
  }
  struct window added = slid_part(&box, &slide, 1);
  if (!need->is_filled) fetch(buffer, &added, loop, need->parts->region);
}

/* The room that the need takes if it is `spare` larger, and its pitches then. */
static word room_with(const struct need *need, const struct slide *spare, number *pitches) {
  number counts[RANK];
  memcpy(counts, need->box.count, sizeof counts);
  counts[spare->along] += spare->added;
  return lay_out(need, counts, pitches);
}

/* All but the place, which is `buffer->offset`. */
static void shape_buffer(struct buffer *buffer, const struct need *need, const struct slide *spare) {
  buffer->object = need->object;
  buffer->guarded = need->guarded;
  buffer->spare = *spare;
  buffer->has_slid = need->slide.added != 0;
  set_box(buffer, &need->box);
  room_with(need, spare, buffer->pitch);
  buffer->first = buffer->offset + (need->box.start & (need->alignment - 1));
  if (spare->backwards) buffer->first += spare->added * buffer->pitch[spare->along];
  word differences = GRAIN | (buffer->first - need->box.start);
  for (number d = 1; d < need->box.rank; d++) differences |= buffer->pitch[d] - need->box.stride[d];
  buffer->alignment = differences & -differences;
}

/* With up to `spare_bytes` to grow by, and `is_skewed` at its planned place among the banks. */
static int allocate_buffer(struct need *need, number spare_bytes, int is_skewed) {
  number pitches[RANK], bytes = volume(&need->box);
  struct slide spare = need->slide;
  spare.added = 0;
  if (need->slides_on) {
    number growth = least(spare_bytes, most((GROWTH - 1) * bytes, LEAST_GROWTH_BYTES));
    spare.added = growth / (bytes / need->box.count[spare.along]);
    /* In whole grains, so that a row that starts after its spare room is aligned. */
    if (spare.backwards && !spare.along) spare.added &= -GRAIN;
  }
  word room = room_with(need, &spare, pitches);
  word skew = remainder_of(need->parts->region->skew, control->bank_row) & -need->alignment;
  need->buffer = is_skewed ? take_room(room, control->bank_row, skew) : take_room(room, GRAIN, 0);
  if (need->buffer) shape_buffer(need->buffer, need, &spare);
  return need->buffer != 0;
}

static int allocate_missing(word room) {
  /* A window that has used up its room needs a second buffer to move into. There is a gap for that,
   * wherever the first one lies, if each takes at most a third of the scratchpad. */
  number spare = (number)(control->capacity - 3 * room) / (number)(3 * need_count);
  for (word i = 0; i < need_count; i++) {
    struct need *need = &needs[i];
    if (need->buffer || allocate_buffer(need, most(spare, 0), control->banks > 1)) continue;
    if (!allocate_buffer(need, 0, 0)) return 0;
  }
  return 1;
}

/* What stays from launch to launch goes first, so that it leaves one gap for all the rest. */
static void lay_out_anew(word room) {
  clear_places(0, placed_count);
  int is_skewed = control->banks > 1 && room + need_count * control->bank_row <= control->capacity;
  for (word turn = 0; turn < 2; turn++)
    for (word i = 0; i < need_count; i++)
      if (needs[i].was_there != turn) allocate_buffer(&needs[i], 0, is_skewed);
  for (word i = 0; i < need_count; i++) needs[i].was_there = 0;
}

/* Moving an overlap takes as long as fetching it, and only spares the host's memory. So a small
 * one is not worth a transfer of its own. */
static int is_worth_moving(const struct need *need, const struct slide *slide) {
  struct window kept = slid_part(&need->box, slide, 0);
  struct box part = part_of(&need->box, &kept);
  word set_up = control->dma_setup + control->transfer_cycles;
  return is_mostly_kept(need, slide) || volume(&part) >= set_up * control->beat_bytes;
}

static void fill_buffer(struct LoopRecord *loop, struct need *need) {
  struct window missing = all_of(&need->box);
  struct slide slide;
  struct buffer *source = need->is_filled || !need->has_predecessor ? 0 : predecessor_of(need, &slide);
  if (source && is_worth_moving(need, &slide)) {
    struct window kept = slid_part(&need->box, &slide, 0);
    if (source->written == running) dma_waits_for_array();
    transfer(MOVE, need->buffer, &kept, source, loop, need->parts->region);
    missing = slid_part(&need->box, &slide, 1);
    /* A box that only grows has no more use for the buffer that it has outgrown. */
    struct box moved = part_of(&need->box, &kept);
    if (volume(&moved) == volume(&source->box) && source->needed != staging) evict(source);
  }
  if (!need->is_filled) fetch(need->buffer, &missing, loop, need->parts->region);
  list_buffer(need->buffer);
  *hint_for(need) = need->buffer;
}

static void note_writes(struct LoopRecord *loop, const struct need *need) {
  struct window window;
  number at[RANK], moves[MOST_DIMENSIONS + 1][RANK];
  for (const struct part *part = need->parts; part; part = part->next) {
    if (!part->region->writes || need->object->kind == CONSTANT) continue;
    lies_in(&part->shape, &need->buffer->box, &window, at, moves);
    note_change(need->buffer, &window, loop, part->region);
  }
}

static void note_miss(struct LoopRecord *loop, const struct need *need, word room);

/* The needs are those that `room_needed` has just found, and their `room` fits. */
static void stage_needs(struct LoopRecord *loop, word room) {
  staging++;
  if (everything.bytes) put_everything_back(1);
  if (control->beat_bytes) host_works(loop, loop->region_count * control->region_cycles);
  for (word i = 0; i < need_count; i++) note_miss(loop, &needs[i], room);
  for (word i = 0; i < need_count; i++)
    if (needs[i].writes) evict_other_copies(&needs[i]);
  for (word i = 0; i < need_count; i++) use_holder(loop, &needs[i]);
  if (need_count && !allocate_missing(room)) lay_out_anew(room);
  for (word i = 0; i < need_count; i++)
    if (!needs[i].was_there) fill_buffer(loop, &needs[i]);
  for (word i = 0; i < need_count; i++) {
    if (needs[i].writes) note_writes(loop, &needs[i]);
    needs[i].buffer->ran = staging;
  }
  running = staging;
  ahead.is_ahead = ahead.count = 0;
}

/* What the launch would have to fetch now, were its regions' words as they have been written. */
static word bytes_missing(const struct LoopRecord *loop) {
  word bytes = 0;
  struct box box;
  struct slide slide;
  find_needs(loop);
  for (word i = 0; i < need_count; i++) {
    const struct buffer *holder = holder_of(&needs[i], &box, &slide);
    if (!needs[i].is_filled) bytes += holder ? volume(&box) - volume(&holder->box) : volume(&needs[i].box);
  }
  return bytes;
}

/* Those that the launch adds. What is written again while it is still there goes back only once. */
static word bytes_to_write_back(const struct need *need) {
  struct box box;
  struct slide slide;
  if (!need->writes) return 0;
  const struct buffer *holder = holder_of(need, &box, &slide);
  return holder && !slide.added && change_meets(holder, &need->box) ? 0 : volume(&need->box);
}

/* Copies of the needs for Python to plan their places among the banks on. They lie beyond all real
 * buffers, from the offset that is returned. They cost nothing, and stale ones only mar the plan. */
static word sketch_needs(void) {
  static struct buffer *sketches;
  if (!(sketches = realloc(sketches, (need_count + 1) * sizeof *sketches))) stop(NO_MEMORY, 0, 0, 0);
  word offset = placed_count ? placed[placed_count - 1]->offset + placed[placed_count - 1]->room : 0;
  word first_offset = offset = round_up(offset, control->bank_row);
  for (word i = 0; i < need_count; i++) {
    struct buffer *sketch = needs[i].buffer = &sketches[i];
    struct window all = all_of(&needs[i].box);
    *sketch = (struct buffer){.offset = offset, .room = room_of(&needs[i])};
    shape_buffer(sketch, &needs[i], &(struct slide){0});
    offset = round_up(offset + sketch->room, control->bank_row);
    map_scratchpad(offset);
    copy_window(FETCH, sketch, &all, 0);
  }
  return first_offset;
}

/* Writes a packed region's base and pitches. `origin` is the address of the scratchpad's byte 0. */
static void write_layout(const struct part *part, word origin, word *layout) {
  const struct shape *shape = &part->shape;
  const number *strides = part->given + DIMENSION_WORDS - 1;
  const struct buffer *buffer = part->need ? part->need->buffer : 0;
  if (!buffer || buffer->box.rank == 1) {
    layout[0] = buffer ? origin + buffer->first + part->given[START_WORD] - buffer->box.start : 0;
    for (word d = 1; d <= part->region->dimensions; d++) layout[d] = buffer ? strides[2 * d] : 0;
    return;
  }
  struct window window;
  number at[RANK], moves[MOST_DIMENSIONS + 1][RANK];
  lies_in(shape, &buffer->box, &window, at, moves);
  layout[0] = origin + offset_of(buffer, at) - shape->corner[0];
  for (number d = 1; d < shape->rank; d++) {
    word pitch = offset_of(buffer, moves[d]) - buffer->first;
    layout[d] = strides[2 * d] < 0 ? -pitch : pitch;
    layout[0] -= shape->corner[d] * layout[d];
  }
}

/* The segment of the need's buffer, which is added unless another need has the same. */
static word segment_for(const struct need *need, word origin) {
  const struct buffer *buffer = need->buffer;
  word index = 1, base = origin + buffer->first;
  while (index < control->launch.segment_count && buffer_segments[index].base != base) index++;
  if (index < control->launch.segment_count) return index;
  number last[RANK];
  for (number d = 0; d < buffer->box.rank; d++) last[d] = buffer->box.count[d] - 1;
  word size = offset_of(buffer, last) + 1 - buffer->first;
  buffer_segments[index] =
      (struct SegmentRecord){base, size, scratchpad_at(buffer->first), need->object->kind != CONSTANT};
  buffer_sources[index] = (struct BufferSource){need->object - objects, buffer->box.start, buffer->box.rank};
  return control->launch.segment_count++;
}

/* Gives the launch its segments and its layout words. Segment 0 is the empty one. */
static void publish_layout(const struct LoopRecord *loop, word origin) {
  word *layout = (word *)LAYOUT_WORDS, *packed_segments = launch_arrays + loop->array_count;
  control->launch.segments = buffer_segments;
  control->launch.segment_count = 1;
  memset(launch_arrays, 0, loop->array_count * sizeof *launch_arrays);
  for (word r = 0; r < loop->region_count; r++) {
    const struct part *part = &parts[r];
    word segment = part->need ? segment_for(part->need, origin) : 0;
    if (part->region->packed) {
      *packed_segments++ = segment;
      write_layout(part, origin, layout);
      layout += 1 + part->region->dimensions;
    } else if (segment) {
      launch_arrays[part->region->array] = segment;
    }
  }
}
