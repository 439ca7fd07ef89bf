/* Cuts a launch into pieces that fit the scratchpad, and that let its transfers hide.
 *
 * A piece is a stretch of the outermost level. The room that it takes grows with its length, so a
 * bisection finds the longest that fits. Without overlap that is the best, since it launches least.
 *
 * With overlap, the next piece needs room too. And nothing hides the first piece's way in or the
 * last one's way out, so pieces should be short, while each costs a launch. If t cycles can hide in
 * all and a piece costs c, the sum is least with sqrt(t / c) pieces. The host cuts for overlap
 * only where it expects that to end sooner than the longest pieces, one after the other. */

/* Of the room for two pieces, this part stays free for the gaps that skews leave between buffers. */
enum { SLACK_DIVISOR = 16 };
/* A judgement: a loop that may end at any time starts with this many iterations, and then doubles. */
enum { FIRST_GUESS = 64 };
/* Counting the pieces, testing for the last and starting the array cost as much as so many values. */
enum { LOOP_VALUES = 3 };

/* What is left of a launch: `left` iterations from `first` on, each of `inner` of the graph's. */
struct rest {
  struct LoopRecord *loop;
  const word *ins;
  word first, left, inner;
  word resuming; /* the host's cycles between two pieces */
  void (*describe)(const word *ins, word first, word count);
};

static word room_for(const struct rest *rest, word count) {
  rest->describe(rest->ins, rest->first, count);
  return room_needed(rest->loop);
}

/* The longest piece of fewer than `too_long` iterations that fits, or 1 if none does. */
static word longest_in(const struct rest *rest, word room, word too_long) {
  word fits = 1;
  while (too_long - fits > 1) {
    word middle = fits + (too_long - fits) / 2;
    if (room_for(rest, middle) <= room) fits = middle;
    else too_long = middle;
  }
  return fits;
}

static word pieces_of(word count, word length) { return (count + length - 1) / length; }

static double smaller(double a, double b) { return a < b ? a : b; }

static double larger(double a, double b) { return a > b ? a : b; }

/* The DMA's cycles for the piece that was last described, less what the running launch hides. */
static double exposed_cycles(const struct rest *rest, word room) {
  word missing = bytes_missing(rest->loop), moved = missing;
  for (word i = 0; i < need_count; i++) moved += needs[i].writes ? volume(&needs[i].box) : 0;
  word busy_until = most(clocks.host, clocks.dma);
  int has_room = room + missing <= control->capacity;
  word hidden = has_room && clocks.array_end > busy_until ? clocks.array_end - busy_until : 0;
  /* In a row of such launches, what this one writes goes back during the next. */
  if (hidden) moved = missing;
  return (double)moved / control->beat_bytes - hidden;
}

/* `longest` is the longest piece that fits alone. */
static word length_for_overlap(const struct rest *rest, word longest) {
  const struct LoopRecord *loop = rest->loop;
  double count = rest->left;
  double moving = count / longest * exposed_cycles(rest, room_for(rest, longest));
  double computing = count * rest->inner * (loop->ii ?: 1);
  double between = rest->resuming + control->launch_cycles + loop->length;
  double set_up = loop->region_count * (control->region_cycles + control->transfer_cycles);
  double hiding = smaller(moving, computing);
  if (hiding <= between) return longest;
  word balanced = 1 + count * __builtin_sqrt(between / hiding);
  word both = control->capacity - control->capacity / SLACK_DIVISOR + room_for(rest, 1);
  word length = longest_in(rest, both / 2, least(balanced, longest) + 1);
  word few = pieces_of(rest->left, longest), many = pieces_of(rest->left, length);
  double in_turn = computing + larger(moving, few * set_up) + few * between;
  double busiest = larger(moving, larger(computing, many * set_up) + many * between);
  return busiest + hiding / many < in_turn ? length : longest;
}

static word planned_length(const struct rest *rest) {
  word length = rest->left;
  if (room_for(rest, length) > control->capacity) length = longest_in(rest, control->capacity, length);
  if (control->overlaps && length > 1) length = length_for_overlap(rest, length);
  return pieces_of(rest->left, pieces_of(rest->left, length));
}

/* The host's cycles between two pieces, and the graph's iterations in the launch's earlier ones. */
static word resuming_cycles, earlier_iterations;

static word next_length(const struct rest *rest, word may_end) {
  static word planned;
  if (may_end) {
    /* Only the end of the piece before tells whether this one runs, so nothing moves ahead. */
    if (rest->first) host_waits_for_array();
    word length = least(rest->left, most(rest->first, FIRST_GUESS));
    return room_for(rest, length) <= control->capacity ? length : longest_in(rest, control->capacity, length);
  }
  /* Two regions that meet may share a box, so a later piece can be larger than the first. */
  if (!rest->first || room_for(rest, least(planned, rest->left)) > control->capacity)
    planned = planned_length(rest);
  return least(planned, rest->left);
}

/* The length of the next piece, for which the host has to write or read `values` anew.
 * A loop that `may_end` has an exit besides its count. */
word cgra_cut(word index, void (*describe)(const word *, word, word), const word *ins, word first,
              word left, word inner, word values, word may_end) {
  struct LoopRecord *loop = &control->loops[index];
  resuming_cycles = (values + LOOP_VALUES) * control->value_cycles;
  struct rest rest = {loop, ins, first, left, inner, resuming_cycles, describe};
  word length = next_length(&rest, may_end);
  if (first) loop->cuts++;
  else if (length < left && !may_end && loop->planned) host_works(loop, control->sizing_cycles);
  /* After earlier pieces the host cannot run the loop in the launch's place, so the run ends. */
  if (first && length == 1 && control->staging == COPYING && room_for(&rest, 1) > control->scratchpad) {
    note_footprint(loop, room_needed(loop));
    stop(TOO_BIG, 0, 0, loop->peak_bytes);
  }
  return length;
}

/* The piece's transfers are queued, but its parameters have to wait for the one before to end. */
void cgra_resume(word first) {
  if (!first) {
    earlier_iterations = 0;
    return;
  }
  earlier_iterations += control->launch.iterations;
  host_waits_for_array();
  host_works(&control->loops[control->loop], resuming_cycles);
}

/* From here on, the launch's count of iterations is that of all its pieces. */
void cgra_end_pieces(void) { control->launch.iterations += earlier_iterations; }
