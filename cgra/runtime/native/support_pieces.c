/* Cuts a launch into pieces that fit the scratchpad, and that let its transfers hide.
 *
 * A piece is a stretch of the outermost level. The room that it takes grows with its length, so a
 * bisection finds the longest that fits. Without overlap that is the best, since it launches least.
 *
 * With overlap, the next piece needs room too. And nothing hides the first piece's way in or the
 * last one's way out, so pieces should be short, while each costs a launch. If t cycles can hide in
 * all and a piece costs c, the sum is least with sqrt(t / c) pieces. The host cuts for overlap
 * only where it expects that to end sooner than the longest pieces, one after the other.
 *
 * A region that was the same in the launch before, such as the vector of a matrix product, may come
 * in whole with the first piece. The later ones find their parts of it there, which keeps it from
 * being evicted, and so the next launch finds it too. The other regions then have less room. */

/* Of the room for two pieces, this part stays free for the gaps that skews leave between buffers. */
enum { SLACK_DIVISOR = 16 };
/* A judgement: a loop that may end at any time starts with this many iterations, and then doubles. */
enum { FIRST_GUESS = 64 };
/* If such a loop does not fit, so many of its iterations are measured for the message. */
enum { MOST_MEASURED = 256 };
/* Counting the pieces, testing for the last and starting the array cost as much as so many values. */
enum { LOOP_VALUES = 3 };
/* A judgement: a piece is shortened to whole rows of banks if it has at least so many. */
enum { LEAST_PERIODS = 4 };

/* What is left of a launch: `left` iterations from `first` on, each of `inner` of the graph's. */
struct rest {
  struct LoopRecord *loop;
  const word *ins;
  word first, left, inner;
  word resuming; /* the host's cycles between two pieces */
  void (*describe)(const word *ins, word first, word count);
};

/* A length for the pieces, and the cycles that the rest of the launch is expected to take. */
struct plan {
  word length;
  double cycles;
};

/* The region words of the latest whole launch, and which of its regions stay in whole. */
static struct {
  const struct LoopRecord *loop;
  number words[WORDS];
  uint8_t is_kept[WORDS];
  int keeps;
} latest;

static word words_of(const struct RegionRecord *region) {
  return region->whole ? 0 : DIMENSION_WORDS + 2 * region->dimensions;
}

static void widen_kept_regions(const struct LoopRecord *loop) {
  number *words = (number *)REGION_WORDS;
  for (word r = 0, at = 0; latest.keeps && r < loop->region_count; at += words_of(&loop->regions[r++]))
    if (latest.is_kept[r]) memcpy(words + at, latest.words + at, words_of(&loop->regions[r]) * sizeof *words);
}

static word room_for(const struct rest *rest, word count) {
  rest->describe(rest->ins, rest->first, count);
  widen_kept_regions(rest->loop);
  return room_needed(rest->loop);
}

/* Notes the regions that are the same as in the launch before, and returns whether there is one.
 * The whole launch has just been described. */
static int note_repeated_regions(const struct LoopRecord *loop) {
  const number *words = (const number *)REGION_WORDS;
  int repeats = 0;
  for (word r = 0, at = 0; r < loop->region_count; at += words_of(&loop->regions[r++])) {
    word bytes = words_of(&loop->regions[r]) * sizeof *words;
    int is_fetched = bytes && !words[at + FILLED_WORD];
    repeats |= latest.is_kept[r] = is_fetched && latest.loop == loop && !memcmp(latest.words + at, words + at, bytes);
    memcpy(latest.words + at, words + at, bytes);
  }
  /* A launch that only plans the skews is begun again, and is not the one before itself. */
  latest.loop = loop->planned ? loop : 0;
  return repeats;
}

/* A graph counts from a region's start, so the whole can stand for a piece only if they share that. */
static void stage_kept_regions(const struct LoopRecord *loop) {
  const number *words = (const number *)REGION_WORDS;
  for (word r = 0, at = 0; latest.keeps && r < loop->region_count; at += words_of(&loop->regions[r++]))
    latest.is_kept[r] &= words[at + START_WORD] == latest.words[at + START_WORD];
  widen_kept_regions(loop);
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
  for (word i = 0; i < need_count; i++) moved += bytes_to_write_back(&needs[i]);
  word busy_until = most(clocks.host, clocks.dma);
  int has_room = room + missing <= control->capacity;
  word hidden = has_room && clocks.array_end > busy_until ? clocks.array_end - busy_until : 0;
  /* In a row of such launches, what this one writes goes back during the next. */
  if (hidden) moved = missing;
  return (double)moved / control->beat_bytes - hidden;
}

/* For a launch whose transfers take `moving` cycles, and that `fits` as it is or not. */
static struct plan best_plan(const struct rest *rest, int fits, double moving) {
  const struct LoopRecord *loop = rest->loop;
  word longest = fits ? rest->left : longest_in(rest, control->capacity, rest->left);
  word few = pieces_of(rest->left, longest);
  double computing = (double)rest->left * rest->inner * (loop->ii ?: 1);
  double between = rest->resuming + control->launch_cycles + loop->length;
  double set_up = loop->region_count * (control->region_cycles + control->transfer_cycles);
  struct plan in_turn = {longest, computing + moving + few * (between + set_up)};
  double hiding = smaller(moving, computing);
  if (!control->overlaps || hiding <= between) return in_turn;
  word balanced = 1 + rest->left * __builtin_sqrt(between / hiding);
  word both = control->capacity - control->capacity / SLACK_DIVISOR + room_for(rest, 1);
  word length = longest_in(rest, both / 2, least(balanced, longest) + 1);
  word many = pieces_of(rest->left, length);
  double busiest = larger(moving, larger(computing, many * set_up) + many * between);
  /* A launch that does not fit pays for choosing a length either way. */
  struct plan overlapped = {length, busiest + hiding / many + set_up + (fits ? control->sizing_cycles : 0)};
  return overlapped.cycles < in_turn.cycles ? overlapped : in_turn;
}

static double cycles_to_move(word bytes) { return control->beat_bytes ? (double)bytes / control->beat_bytes : 0; }

/* The better of cutting every region, and of keeping in whole those that the launch `repeats`. */
static struct plan plan_for_too_much(const struct rest *rest, word room, int repeats) {
  struct plan plain = best_plan(rest, 0, cycles_to_move(room));
  if (!repeats) return plain;
  word least_room = room_for(rest, 1);
  latest.keeps = 1;
  word with_kept = room_for(rest, 1);
  if (with_kept < control->capacity && with_kept >= least_room) {
    struct plan keeping = best_plan(rest, 0, cycles_to_move(room - (with_kept - least_room)));
    if (keeping.cycles < plain.cycles) return keeping;
  }
  latest.keeps = 0;
  return plain;
}

/* A piece starts at its skew in a buffer of its own, but further on in one that is kept whole. The
 * two stay in step against the banks if each piece takes whole rows of them. */
static word in_step_with_banks(const struct rest *rest, word length, word longest) {
  if (!latest.keeps || control->banks < 2 || length >= rest->left) return length;
  word smallest = GRAIN;
  for (word r = 0; r < rest->loop->region_count; r++) smallest = least(smallest, rest->loop->regions[r].alignment);
  word period = control->bank_row / smallest, longer = round_up(length, period);
  if (longer <= longest) return longer;
  return length >= LEAST_PERIODS * period ? longer - period : length;
}

static word planned_length(const struct rest *rest) {
  latest.keeps = 0;
  word room = room_for(rest, rest->left), length = rest->left;
  int repeats = !rest->first && note_repeated_regions(rest->loop);
  if (room > control->capacity) {
    length = plan_for_too_much(rest, room, repeats).length;
  } else if (control->overlaps) {
    latest.keeps = repeats;
    length = best_plan(rest, 1, exposed_cycles(rest, room)).length;
  }
  return in_step_with_banks(rest, pieces_of(rest->left, pieces_of(rest->left, length)), length);
}

/* The host's cycles between two pieces, and the graph's iterations in the launch's earlier ones. */
static word resuming_cycles, earlier_iterations;

static word next_length(const struct rest *rest, word may_end) {
  static word planned;
  if (may_end) {
    /* Only the end of the piece before tells whether this one runs, so nothing moves ahead. */
    if (rest->first) host_waits_for_array();
    latest.keeps = 0;
    word length = least(rest->left, most(rest->first, FIRST_GUESS));
    return room_for(rest, length) <= control->capacity ? length : longest_in(rest, control->capacity, length);
  }
  /* Two regions that meet may share a box, so a later piece can be larger than the first. */
  if (!rest->first || room_for(rest, least(planned, rest->left)) > control->capacity)
    planned = planned_length(rest);
  return least(planned, rest->left);
}

/* The size that would do is that of the largest iteration, which need not be the first. */
static void note_least_size(struct rest rest, word may_end) {
  word end = rest.first + (may_end ? least(rest.left, MOST_MEASURED) : rest.left);
  for (; rest.first < end; rest.first++) note_footprint(rest.loop, room_for(&rest, 1));
}

/* Returns the next piece's length, and writes its region words. It is told `values` anew.
 * So many `fixed` words are constants in a whole launch. A first piece has to write them, and the
 * next whole launch has to put them back.
 * A loop that `may_end` has an exit besides its count. */
word cgra_cut(word index, void (*describe)(const word *, word, word), const word *ins, word first,
              word left, word inner, word values, word fixed, word may_end) {
  struct LoopRecord *loop = &control->loops[index];
  resuming_cycles = (values + LOOP_VALUES) * control->value_cycles;
  struct rest rest = {loop, ins, first, left, inner, resuming_cycles, describe};
  word length = next_length(&rest, may_end);
  if (first) loop->cuts++;
  else if (length < left && !may_end && loop->planned) host_works(loop, control->sizing_cycles);
  if (!first && loop->planned && fixed) {
    if (length < left || loop->was_cut) host_works(loop, fixed * control->value_cycles);
    loop->was_cut = length < left;
  }
  if (control->staging == COPYING && !latest.keeps) {
    int is_too_big = length == 1 && room_for(&rest, 1) > control->scratchpad;
    if (is_too_big || loop->failed) note_least_size(rest, may_end);
    /* After earlier pieces the host cannot run the loop in the launch's place, so the run ends. */
    if (is_too_big && first) stop(TOO_BIG, 0, 0, loop->peak_bytes);
  }
  describe(ins, first, length);
  if (!first) stage_kept_regions(loop);
  return length;
}

/* An element that an earlier piece has loaded, and that the host hands to the next. */
word cgra_reload(word address, word size, word otherwise) {
  word value = 0;
  if (!address) return otherwise;
  cgra_host_reads(address, size);
  memcpy(&value, (const void *)address, size);
  return value;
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
