/* The geometry of strided memory: which bytes a region has, and where they lie in a box.
 *
 * A *shape* is a region as one launch states it. Its strides may be in any order, and its rows may
 * overlap. A *box* is what one DMA descriptor moves: rows that follow each other without meeting,
 * so that each byte has one set of coordinates. A shape *lies in* a box if each of its strides is
 * a fixed move in those coordinates. Its addresses in the packed box are then affine too. */

/* A row and three repetitions of it, which is as much as common DMA engines take. */
enum { RANK = 4 };
/* Every buffer starts and ends at a multiple of this, the widest access. */
enum { GRAIN = 8 };

typedef int64_t number;

/* Dimension 0 is a row's bytes. */
struct box {
  number start, rank, count[RANK], stride[RANK];
};

/* The part of a region that is inside its object, with every stride made positive. `corner` has
 * the region's own indices at `start`. All its bytes in the object are from `low` up to `high`. */
struct shape {
  number start, rank, low, high;
  number count[MOST_DIMENSIONS + 1], stride[MOST_DIMENSIONS + 1], corner[MOST_DIMENSIONS + 1];
  int is_wild; /* it reaches so far out of its object that only `low` and `high` are of use */
};

/* Coordinates in a box, from `low` up to before `high`. */
struct window {
  number low[RANK], high[RANK];
};

static number least(number a, number b) { return a < b ? a : b; }
static number most(number a, number b) { return a > b ? a : b; }
static number floor_of(number a, number b) { return a / b - (a % b < 0); }

static struct box row_of(number low, number high) { return (struct box){low, 1, {high - low}, {1}}; }

/* From the first byte to the one after the last, in the `rank` innermost dimensions. */
static number reach(const struct box *box, number rank) {
  number bytes = 1;
  for (number d = 0; d < rank; d++) bytes += (box->count[d] - 1) * box->stride[d];
  return bytes;
}

static number volume(const struct box *box) {
  number bytes = 1;
  for (number d = 0; d < box->rank; d++) bytes *= box->count[d];
  return bytes;
}

static int is_same(const struct box *a, const struct box *b) {
  if (a->start != b->start || a->rank != b->rank) return 0;
  for (number d = 0; d < a->rank; d++)
    if (a->count[d] != b->count[d] || a->stride[d] != b->stride[d]) return 0;
  return 1;
}

static int is_sound(const struct box *box) {
  for (number d = 1; d < box->rank; d++)
    if (reach(box, d) > box->stride[d]) return 0;
  return 1;
}

static struct window all_of(const struct box *box) {
  struct window window = {0};
  for (number d = 0; d < box->rank; d++) window.high[d] = box->count[d];
  return window;
}

static struct box part_of(const struct box *box, const struct window *window) {
  struct box part = *box;
  for (number d = 0; d < box->rank; d++) {
    part.start += window->low[d] * box->stride[d];
    part.count[d] = window->high[d] - window->low[d];
  }
  return part;
}

/* Whether the address is in the box, and its coordinates if so. */
static int locate(const struct box *box, number address, number *at) {
  number rest = address - box->start;
  if (rest < 0) return 0;
  for (number d = box->rank - 1; d > 0; d--) {
    at[d] = rest / box->stride[d];
    if (at[d] >= box->count[d]) return 0;
    rest -= at[d] * box->stride[d];
  }
  at[0] = rest;
  return rest < box->count[0];
}

/* For the inner dimensions of two boxes, moved to these starts. It splits the one with the longer
 * stride into slices, and tries only those that come near the other. */
static int slices_meet(const struct box *a, number a_start, number a_rank,
                       const struct box *b, number b_start, number b_rank) {
  if (a_start >= b_start + reach(b, b_rank) || b_start >= a_start + reach(a, a_rank)) return 0;
  if (a_rank == 1 && b_rank == 1) return 1;
  number stride = a->stride[a_rank - 1], first = 0, last = a->count[a_rank - 1] - 1;
  if (a_rank == 1 || stride < b->stride[b_rank - 1])
    return slices_meet(b, b_start, b_rank, a, a_start, a_rank);
  /* With equal strides, only the difference of the two indices matters. */
  if (b_rank > 1 && stride == b->stride[b_rank - 1]) first = 1 - b->count[--b_rank];
  first = most(first, floor_of(b_start - a_start - reach(a, a_rank - 1), stride) + 1);
  last = least(last, floor_of(b_start + reach(b, b_rank) - 1 - a_start, stride));
  for (number i = first; i <= last; i++)
    if (slices_meet(a, a_start + i * stride, a_rank - 1, b, b_start, b_rank)) return 1;
  return 0;
}

static int boxes_meet(const struct box *a, const struct box *b) {
  return slices_meet(a, a->start, a->rank, b, b->start, b->rank);
}

/* Cuts off the slices that lie wholly outside the object. Returns 0 if nothing is left.
 * Accesses that are switched off may have any address, so this needs more than 64 bits. */
static int clip(struct shape *shape, const number *given_strides, number low, number high) {
  __int128 start = shape->start, span = 1, strides[MOST_DIMENSIONS + 1];
  for (number d = 0; d < shape->rank; d++) {
    if (shape->count[d] <= 0) return 0;
    if (!given_strides[d]) shape->count[d] = 1;
    shape->corner[d] = given_strides[d] < 0 ? shape->count[d] - 1 : 0;
    strides[d] = given_strides[d] < 0 ? -(__int128)given_strides[d] : given_strides[d];
    start -= shape->corner[d] * strides[d];
    span += (shape->count[d] - 1) * strides[d];
  }
  if (start >= high || start + span <= low) return 0;
  for (number d = shape->rank - 1; d >= 0 && (start < low || start + span > high); d--) {
    if (shape->count[d] == 1) continue;
    __int128 slice = span - (shape->count[d] - 1) * strides[d];
    number first = start + slice <= low ? (low - start - slice) / strides[d] + 1 : 0;
    number last = start + span - slice >= high ? (high - 1 - start) / strides[d] : shape->count[d] - 1;
    if (first > last) return 0;
    start += first * strides[d];
    shape->corner[d] += given_strides[d] < 0 ? -first : first;
    shape->count[d] = last - first + 1;
    span = slice + (last - first) * strides[d];
  }
  shape->start = start;
  shape->low = start < low ? low : start;
  shape->high = start + span > high ? high : start + span;
  shape->is_wild = span > 4 * (__int128)(high - low);
  for (number d = 0; d < shape->rank; d++) shape->stride[d] = strides[d];
  return 1;
}

/* Whether the shape lies in the box. If so, `window` bounds it there, `at` has the coordinates of
 * its start, and `moves` those of each stride. In a single row, only `window` is set. */
static int lies_in(const struct shape *shape, const struct box *box, struct window *window,
                   number *at, number (*moves)[RANK]) {
  if (box->rank == 1) {
    window->low[0] = shape->low - box->start;
    window->high[0] = shape->high - box->start;
    return window->low[0] >= 0 && window->high[0] <= box->count[0];
  }
  if (shape->is_wild || !locate(box, shape->start, at)) return 0;
  for (number d = 0; d < box->rank; d++) {
    window->low[d] = at[d];
    window->high[d] = at[d] + (d ? 1 : shape->count[0]);
  }
  for (number s = 1; s < shape->rank; s++) {
    number repeats = shape->count[s] - 1;
    if (repeats && !locate(box, shape->start + shape->stride[s], moves[s])) return 0;
    for (number d = 0; d < box->rank; d++) {
      moves[s][d] = repeats ? moves[s][d] - at[d] : 0;
      *(moves[s][d] < 0 ? &window->low[d] : &window->high[d]) += repeats * moves[s][d];
    }
  }
  for (number d = 0; d < box->rank; d++)
    if (window->low[d] < 0 || window->high[d] > box->count[d]) return 0;
  return 1;
}

/* Each long row starts one bank after the row before, whatever its length. So a column takes the
 * banks in turn as a row does, and one schedule suits pieces of every size.
 * cost/packed_layout.py follows this rule. */
static word row_padding(word bytes) {
  if (control->banks < 2 || bytes < 4 * control->bank_row) return 0;
  word unit = most(control->bank_row / control->banks, GRAIN);
  return round_up(bytes - unit, control->bank_row) + unit - bytes;
}

/* A box in which the shape lies. Returns whether it has no other bytes. */
static int box_of(const struct shape *shape, struct box *box) {
  *box = row_of(shape->start, shape->start + shape->count[0]);
  int is_exact = !shape->is_wild;
  for (word left = (1 << shape->rank) - 2; left && is_exact;) {
    number s = __builtin_ctzll(left);
    for (number other = s + 1; other < shape->rank; other++)
      if (left >> other & 1 && shape->stride[other] < shape->stride[s]) s = other;
    left &= ~(1 << s);
    if (shape->count[s] == 1) continue;
    number stride = shape->stride[s], top = box->rank - 1;
    /* Rows that follow each other with no gap would be one, but for their padding. */
    int is_padded = !top && stride == box->count[0] && row_padding(stride);
    if (!is_padded && stride <= box->count[top] * box->stride[top] && stride % box->stride[top] == 0) {
      box->count[top] += (shape->count[s] - 1) * (stride / box->stride[top]);
    } else if (stride >= reach(box, box->rank) && box->rank < RANK) {
      box->count[box->rank] = shape->count[s];
      box->stride[box->rank++] = stride;
    } else {
      is_exact = 0;
    }
  }
  if (!is_exact || box->rank == 1) *box = row_of(shape->low, shape->high);
  return is_exact;
}

/* Splits `bytes` into moves along the box's dimensions. Bit d of `up` rounds dimension d up. */
static void split(const struct box *box, number bytes, word up, number *moves) {
  for (number d = box->rank - 1; d > 0; d--) {
    moves[d] = floor_of(bytes, box->stride[d]) + (up >> d & 1);
    bytes -= moves[d] * box->stride[d];
  }
  moves[0] = bytes;
}

/* Widens `frame` to cover `other` too, and makes that the `best` box if it is smaller. A start may
 * be counted from the row before it or from the row after, so both are tried. */
static void try_bounding(const struct box *frame, const struct box *other, struct box *best) {
  for (word up = 0; frame->rank > 1 && up < 1 << frame->rank; up += 2) {
    struct window window = all_of(frame), theirs;
    split(frame, other->start - frame->start, up, theirs.low);
    for (number d = 0; d < frame->rank; d++) theirs.high[d] = theirs.low[d] + (d ? 1 : other->count[0]);
    for (number s = 1; s < other->rank; s++) {
      number moves[RANK];
      split(frame, other->stride[s], 0, moves);
      for (number d = 0; d < frame->rank; d++) theirs.high[d] += (other->count[s] - 1) * moves[d];
    }
    for (number d = 0; d < frame->rank; d++) {
      window.low[d] = least(0, theirs.low[d]);
      window.high[d] = most(window.high[d], theirs.high[d]);
    }
    struct box both = part_of(frame, &window);
    if (is_sound(&both) && volume(&both) < volume(best)) *best = both;
  }
}

/* How one box follows on from another: it sticks out by `added` along one dimension, at the end or
 * `backwards`, and is inside it along all others. */
struct slide {
  number along, added, backwards;
};

static int slides_from(const struct box *box, const struct box *next, struct slide *slide) {
  if (box->rank != next->rank) return 0;
  for (number d = 1; d < box->rank; d++)
    if (box->stride[d] != next->stride[d]) return 0;
  number at[RANK], ways = 0, backwards = next->start < box->start;
  if (!locate(box, backwards ? next->start + reach(next, next->rank) - 1 : next->start, at)) return 0;
  for (number d = 0; d < box->rank; d++) {
    number added = next->count[d] - (backwards ? at[d] + 1 : box->count[d] - at[d]);
    if (added <= 0) continue;
    *slide = (struct slide){d, added, backwards};
    ways++;
  }
  return ways == 1;
}

/* The part of a box that its slide has added, or else the part that it has kept. */
static struct window slid_part(const struct box *box, const struct slide *slide, int is_added) {
  struct window window = all_of(box);
  number cut = slide->backwards ? slide->added : box->count[slide->along] - slide->added;
  if (is_added == slide->backwards) window.high[slide->along] = cut;
  else window.low[slide->along] = cut;
  return window;
}

/* Bounds of a box that are quick to compare: its range, and, seen as rows of `stride` bytes, the
 * `width` columns from `column` on. A single row takes on the stride of what it is compared with. */
struct outline {
  number start, end;
  int32_t stride, column, width, is_row;
};

static struct outline outline_of(const struct box *box) {
  struct outline outline = {box->start, box->start + reach(box, box->rank)};
  if (box->rank > 2 || outline.end - outline.start > INT32_MAX) return outline;
  outline.width = box->count[0];
  outline.is_row = box->rank == 1;
  if (!outline.is_row && box->stride[1] <= INT32_MAX) {
    outline.stride = box->stride[1];
    outline.column = box->start % outline.stride;
  }
  return outline;
}

static void take_stride(struct outline *row, int32_t stride) {
  row->stride = stride;
  row->column = row->start % stride;
}

/* False only if the two boxes have no byte in common. */
static inline int outlines_meet(struct outline *a, struct outline *b) {
  if (a->start >= b->end || b->start >= a->end) return 0;
  if (a->is_row && b->is_row) return 1;
  if (a->stride != b->stride) {
    if (a->is_row && b->stride) take_stride(a, b->stride);
    else if (b->is_row && a->stride) take_stride(b, a->stride);
    else return 1;
  }
  number ahead = a->column - b->column + (a->column < b->column ? a->stride : 0);
  return !a->stride || ahead < b->width || ahead + a->width > a->stride;
}
