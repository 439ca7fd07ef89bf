/* A launch's footprint: the boxes that its regions need, from the words that the host has computed.
 *
 * Each region gets a box of its own, unless it meets another. If one of the two is written, they
 * have to be one copy, so they share their bounding box. Two that are only read share it if that
 * takes less room. Regions that count from an object's own pointer all share one row. */

/* After an object whose pointers come back to the host, so that one just outside is still its own. */
enum { GUARD = 64 };

/* One of the launch's regions. Those that share a box form a list. */
struct part {
  struct RegionRecord *region;
  const number *given; /* its words */
  struct shape shape;
  struct part *next;
  struct need *need; /* null if it is empty */
};

/* A box that the launch needs, and the buffer that is to hold it. */
struct need {
  struct Object *object;
  struct box box;
  struct part *parts;
  word writes, is_filled, is_direct, guarded, alignment;
  struct buffer *buffer;
  struct slide slide; /* how it follows on from a buffer; nothing is added if it does not */
  word was_there, has_predecessor, slides_on;
};

static struct Object *found_objects[WORDS];
static struct part *parts;
static struct need *needs;
static word need_count;

static int all_lie_in(const struct part *part, const struct box *box) {
  struct window window;
  number at[RANK], moves[MOST_DIMENSIONS + 1][RANK];
  for (; part; part = part->next)
    if (!lies_in(&part->shape, box, &window, at, moves)) return 0;
  return 1;
}

static struct box row_round(const struct need *a, const struct need *b) {
  number low = INT64_MAX, high = 0;
  const struct part *lists[] = {a->parts, b->parts};
  for (int i = 0; i < 2; i++)
    for (const struct part *part = lists[i]; part; part = part->next) {
      low = least(low, part->shape.low);
      high = most(high, part->shape.high);
    }
  return row_of(low, high);
}

static struct box box_round(const struct need *a, const struct need *b) {
  struct box row = row_round(a, b), best = row;
  if (a->is_direct || b->is_direct) return row;
  try_bounding(&a->box, &b->box, &best);
  try_bounding(&b->box, &a->box, &best);
  return all_lie_in(a->parts, &best) && all_lie_in(b->parts, &best) ? best : row;
}

/* Adds `other` to `need` if the two are to share a box. */
static int absorbs(struct need *need, const struct need *other) {
  if (need->object != other->object) return 0;
  int must = need->is_direct && other->is_direct;
  if (!must && !boxes_meet(&need->box, &other->box)) return 0;
  struct box both = box_round(need, other);
  must |= need->writes || other->writes;
  if (!must && volume(&both) > volume(&need->box) + volume(&other->box)) return 0;
  struct part *last = other->parts;
  while (last->next) last = last->next;
  last->next = need->parts;
  need->parts = other->parts;
  need->box = both;
  need->is_filled = 0;
  need->writes |= other->writes;
  need->is_direct |= other->is_direct;
  need->guarded |= other->guarded;
  need->alignment = most(need->alignment, other->alignment);
  return 1;
}

static void add_need(struct need need) {
  for (word i = 0; i < need_count;) {
    if (absorbs(&need, &needs[i])) {
      needs[i] = needs[--need_count];
      i = 0; /* It has grown, so it may meet others now. */
    } else {
      i++;
    }
  }
  needs[need_count++] = need;
}

/* The words of a region that has an extent. */
enum { START_WORD, BYTES_WORD, FILLED_WORD, DIMENSION_WORDS };

static int shape_part(struct part *part, const struct Object *object) {
  number size = segment_of(object, 0).size, strides[MOST_DIMENSIONS + 1] = {1};
  if (!size) return 0;
  struct shape *shape = &part->shape;
  const struct RegionRecord *region = part->region;
  shape->rank = 1 + region->dimensions;
  shape->start = region->whole ? object->address : part->given[START_WORD];
  shape->count[0] = region->whole ? size : part->given[BYTES_WORD];
  for (number d = 1; d < shape->rank; d++) {
    shape->count[d] = part->given[DIMENSION_WORDS + 2 * d - 2];
    strides[d] = part->given[DIMENSION_WORDS + 2 * d - 1];
  }
  return clip(shape, strides, object->address, object->address + size);
}

static void find_needs(const struct LoopRecord *loop) {
  if (!parts) {
    parts = malloc(WORDS * sizeof *parts);
    needs = malloc(WORDS * sizeof *needs);
    if (!parts || !needs) stop(NO_MEMORY, 0, 0, 0);
  }
  const number *given = (const number *)REGION_WORDS;
  need_count = 0;
  for (word r = 0; r < loop->region_count; r++) {
    struct RegionRecord *region = &loop->regions[r];
    struct part *part = &parts[r];
    struct need need = {found_objects[region->array], .parts = part, .writes = region->writes};
    part->region = region;
    part->given = given;
    part->next = 0;
    part->need = 0;
    if (!region->whole) given += DIMENSION_WORDS + 2 * region->dimensions;
    if (!shape_part(part, need.object)) continue;
    need.is_filled = box_of(&part->shape, &need.box) && !region->whole && part->given[FILLED_WORD];
    if (need.box.rank > 1 && !all_lie_in(part, &need.box)) {
      need.box = row_of(part->shape.low, part->shape.high);
      need.is_filled = 0;
    }
    need.is_direct = !region->packed;
    need.guarded = need.is_direct && loop->returns_pointers;
    need.alignment = region->alignment;
    add_need(need);
  }
  for (word i = 0; i < need_count; i++)
    for (struct part *part = needs[i].parts; part; part = part->next) part->need = &needs[i];
}

/* Sets the pitches for a box of up to `counts`, and returns the room that it takes. A pitch leaves
 * the same remainder as its stride, so that what is aligned for the host is aligned here. */
static word lay_out(const struct need *need, const number *counts, number *pitches) {
  const struct box *box = &need->box;
  word misalignment = need->alignment - 1, bytes = counts[0];
  pitches[0] = 1;
  for (number d = 1; d < box->rank; d++) {
    if (d == 1) bytes += row_padding(bytes);
    pitches[d] = bytes + ((box->stride[d] - bytes) & misalignment);
    bytes = pitches[d] * counts[d];
  }
  return round_up((box->start & misalignment) + bytes + need->guarded * GUARD, GRAIN);
}

static word room_of(const struct need *need) {
  number pitches[RANK];
  return lay_out(need, need->box.count, pitches);
}

/* The scratchpad bytes that the launch takes, whose regions' words have been written. */
static word room_needed(const struct LoopRecord *loop) {
  word room = 0;
  find_needs(loop);
  for (word i = 0; i < need_count; i++) room += room_of(&needs[i]);
  return room;
}

/* Keeps the rooms of the loop's largest launch, which add up to its `peak_bytes`. */
static void note_footprint(struct LoopRecord *loop, word room) {
  if (room <= loop->peak_bytes) return;
  loop->peak_bytes = room;
  for (word r = 0; r < loop->region_count; r++) {
    const struct need *need = parts[r].need;
    loop->regions[r].peak_bytes = need && need->parts == &parts[r] ? room_of(need) : 0;
  }
}
