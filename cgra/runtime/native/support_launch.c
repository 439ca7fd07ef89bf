/* A launch: find the loop's objects, give them simulated addresses, run the engine, count.
 *
 * All checks come before the engine starts, so a launch that fails one has changed nothing and
 * the host can run the original loop instead. The run then gives no verdict, and goes on only to
 * find the other loops' failures: each later launch is checked and then declined. */
#include <errno.h>

/* The least distance between two objects, so that an access just past one is in neither. */
enum { GAP = 64 };

static volatile word launches_begun, engine_running;
static word configured = -1;
/* The launch's objects as its pointers see them are the first `view_count` of `segment_table`. */
static word view_count, view_of[WORDS];

/* Python hears only of a loop's first failure. */
static void fail_check(enum Event event, word code, word size) {
  struct LoopRecord *loop = &control->loops[control->loop];
  if (loop->failed) return;
  loop->failed = event;
  control->declines = 1;
  control->code = code;
  control->size = size;
  pause_for(event);
}

word cgra_launch_declined(void) { return control->declines; }

static void find_objects(const struct LoopRecord *loop, const word *ins) {
  for (word a = 0; a < loop->array_count; a++) found_objects[a] = owner(ins[loop->arrays[a].live_in]);
}

static void check_objects(const struct LoopRecord *loop, const word *ins, struct Object **found) {
  for (word a = 0; a < loop->array_count; a++) {
    const struct ArrayRecord *array = &loop->arrays[a];
    word pointer = ins[array->live_in];
    if (pointer == (word)&errno) return fail_check(ERRNO_ACCESSED, 0, 0);
    if (pointer && !found[a]) return fail_check(UNKNOWN, 0, 0);
    for (word b = 0; b < a && found[a]; b++) {
      const struct ArrayRecord *other = &loop->arrays[b];
      int meet = (array->changed && other->used) || (other->changed && array->used);
      int taken_as_separate = array->group != other->group;
      if (found[a] == found[b] && taken_as_separate && meet) return fail_check(SHARED, 0, 0);
    }
  }
}

/* Every object keeps its own address, or as many of its low bits as the array has. Segment 0 is the
 * empty one of a null pointer. */
static word place_all(const struct LoopRecord *loop, struct Object **found) {
  word bytes = control->live_bytes + constant_bytes, limit = control->address_limit;
  control->launch.segments = host_segments;
  control->launch.segment_count = control->object_count + 1;
  for (word a = 0; a < loop->array_count; a++)
    launch_arrays[a] = found[a] ? found[a] - objects + 1 : 0;
  /* Low bits must tell all objects apart, and as elsewhere an index must fit a signed word. */
  word span = control->top - DATA;
  if (span > limit - DATA % limit || bytes >= limit / 2) fail_check(TOO_WIDE, 0, span);
  /* In low bits, the C library's memory would pass for one of the objects. */
  if (control->touched_foreign && limit != (word)-1) fail_check(TOO_WIDE, 1, 0);
  return bytes;
}

/* The loop's objects follow each other from address 0, with gaps. */
static word place_compactly(const struct LoopRecord *loop, struct Object **found) {
  word count = 0, end = 0, bytes = 0;
  for (word a = 0; a < loop->array_count; a++) {
    const struct ArrayRecord *array = &loop->arrays[a];
    word same = 0;
    while (found[same] != found[a]) same++;
    launch_arrays[a] = same < a ? launch_arrays[same] : count;
    if (same == a) {
      struct SegmentRecord segment = segment_of(found[a], 0);
      /* Narrowed loops rely on an index fitting a signed word, as C does with ptrdiff_t. */
      if (segment.size >= control->address_limit / 2) fail_check(TOO_WIDE, 1, segment.size);
      /* A pointer that comes back may have stepped past its object, but not as far as the next. */
      word margin = loop->returns_pointers ? segment.size : 0;
      segment.base = round_up(end + GAP + margin, control->bank_row) + array->skew;
      end = segment.base + segment.size + margin;
      segment_table[count++] = segment;
    }
    const struct SegmentRecord *segment = &segment_table[launch_arrays[a]];
    if (found[a]) launch_words[array->live_in] += segment->base - found[a]->address;
    word counted = !array->reads && !array->writes;
    for (word b = 0; b < a; b++)
      counted |= found[b] == found[a] && (loop->arrays[b].reads || loop->arrays[b].writes);
    if (!counted) bytes += segment->size;
  }
  control->launch.segment_count = view_count = count;
  control->launch.segments = segment_table;
  if (end > control->address_limit) fail_check(TOO_WIDE, 0, end);
  return bytes;
}

/* For a scratchpad. An object with packed regions alone is never reached through its pointers. They
 * need an address that fits a word only if the graph looks at them, and then get one beyond the
 * scratchpad. Those of a `direct` object follow its buffer, which `cgra_stage` finds. */
static void place_views(const struct LoopRecord *loop, struct Object **found) {
  word end = 0;
  for (word a = 0; a < loop->array_count; a++)
    if (loop->arrays[a].direct) end = control->origin + control->capacity;
  control->launch.segments = segment_table;
  view_count = 0;
  for (word a = 0; a < loop->array_count; a++) {
    word same = 0, is_direct = 0, is_seen = 0;
    while (found[same] != found[a]) same++;
    view_of[a] = same < a ? view_of[same] : view_count++;
    struct SegmentRecord *view = &segment_table[view_of[a]];
    if (same == a) {
      for (word b = a; b < loop->array_count; b++) {
        is_direct |= found[b] == found[a] && loop->arrays[b].direct;
        is_seen |= found[b] == found[a] && loop->arrays[b].seen;
      }
      *view = segment_of(found[a], found[a] ? found[a]->address : 0);
      control->launch.segment_count = view_count;
      int is_bounded = is_direct || is_seen || loop->has_exit;
      if (is_bounded && view->size >= control->address_limit / 2) fail_check(TOO_WIDE, 1, view->size);
      if (is_seen && !is_direct && found[a]) {
        word margin = loop->returns_pointers ? view->size : 0;
        view->base = round_up(end + GAP + margin, control->bank_row);
        end = view->base + view->size + margin;
        if (end > control->address_limit) fail_check(TOO_WIDE, 0, end);
      }
    }
    if (found[a]) launch_words[loop->arrays[a].live_in] += view->base - found[a]->address;
  }
}

static void follow_direct_buffers(const struct LoopRecord *loop, word origin) {
  for (const struct need *need = needs; need < needs + need_count; need++) {
    if (!need->is_direct) continue;
    struct SegmentRecord *view = &segment_table[view_of[need->parts->region->array]];
    /* The buffer may be an earlier launch's, and start before the need does. */
    word base = origin + need->buffer->first + need->object->address - need->buffer->box.start;
    for (word a = 0; a < loop->array_count; a++)
      if (found_objects[a] == need->object) launch_words[loop->arrays[a].live_in] += base - view->base;
    view->base = base;
  }
}

/* A loop whose data is too large goes on being measured, to learn the size that would do. */
static int is_given_up(const struct LoopRecord *loop) { return loop->failed && loop->failed != TOO_BIG; }

/* Returns the live-ins as the array sees them, with room after them for the launch's other words,
 * or null if the loop has failed a check. */
word *cgra_place(word index, const word *ins) {
  struct LoopRecord *loop = &control->loops[index];
  if (is_given_up(loop)) return 0;
  control->loop = index;
  if (!control->declines) launches_begun++;
  memcpy(launch_words, ins, loop->live_ins * sizeof(word));
  find_objects(loop, ins);
  check_objects(loop, ins, found_objects);
  if (is_given_up(loop)) return 0;
  if (control->staging != IN_PLACE && !loop->host_addresses) {
    place_views(loop, found_objects);
  } else {
    word bytes = loop->host_addresses ? place_all(loop, found_objects) : place_compactly(loop, found_objects);
    if (bytes > loop->peak_bytes) loop->peak_bytes = bytes;
    if (bytes > control->scratchpad) fail_check(TOO_BIG, 0, bytes);
    if (control->staging == IN_PLACE && !control->declines) touch_in_place(loop, found_objects, bytes);
  }
  return is_given_up(loop) ? 0 : launch_words;
}

/* A profile notes a launch that is too large, and leaves it to the tuner. */
static void predict_transfers(struct LoopRecord *loop) {
  if (loop->host_addresses) {
    word bytes = control->live_bytes + constant_bytes;
    if (bytes > loop->peak_bytes) loop->peak_bytes = bytes;
    bring_everything(loop, bytes);
  } else {
    word room = room_needed(loop);
    note_footprint(loop, room);
    if (room <= control->capacity) stage_needs(loop, room);
  }
  time_launch(loop, 0, OUTLASTING, 0);
}

/* Brings the launch's regions into the scratchpad, once their words have been written, and writes
 * its layout words and live-ins to match. Returns 0 if the launch is declined. */
word cgra_stage(word index) {
  struct LoopRecord *loop = &control->loops[index];
  if (control->staging == IN_PLACE) return !control->declines;
  if (control->staging == COUNTING) {
    predict_transfers(loop);
    return 1;
  }
  if (loop->host_addresses) {
    if (!control->declines) bring_everything(loop, control->live_bytes + constant_bytes);
    return !control->declines;
  }
  word room = room_needed(loop), origin = control->origin;
  note_footprint(loop, room);
  word counted = control->packs_objects ? 0 : room;
  for (word i = 0; control->packs_objects && i < need_count; i++) counted += volume(&needs[i].box);
  if (counted > control->scratchpad) fail_check(TOO_BIG, 0, room);
  if (room > control->capacity) fail_check(TOO_WIDE, 0, origin + room);
  if (control->declines) return 0;
  if (loop->planned) stage_needs(loop, room);
  else origin -= sketch_needs();
  publish_layout(loop, origin);
  follow_direct_buffers(loop, origin);
  return 1;
}

word cgra_assume(word holds, word index) {
  if (!holds) fail_check(ASSUMPTION, index, 0);
  return holds;
}

static void run_engine(const struct LoopRecord *loop) {
  engine_running = 1;
  if (loop->engine) {
    loop->engine(&control->launch);
  } else {
    stop_tracking(); /* Python writes through a mapping of its own. */
    pause_for(LAUNCH);
  }
  engine_running = 0;
}

/* Returns the cycles that it takes. The contexts are a ring, as sim/residency.py explains. */
static word switch_to(word index) {
  struct LoopRecord *loop = &control->loops[index];
  word loaded_since = control->contexts_loaded - loop->loaded_until;
  int is_resident = loop->loaded_until && loaded_since + loop->ii <= control->resident_contexts;
  if (is_resident) {
    loop->resident_switches++;
  } else {
    control->contexts_loaded += loop->ii;
    loop->loaded_until = control->contexts_loaded;
  }
  loop->switches++;
  configured = index;
  return is_resident ? loop->switch_cycles : loop->load_cycles;
}

/* Returns 0 if Python has laid the arrays out anew, so that they must be placed again. */
word cgra_launch(word index) {
  struct LoopRecord *loop = &control->loops[index];
  struct LaunchRecord *launch = &control->launch;
  launch->levels = loop->levels;
  launch->counts = launch_words + loop->live_ins;
  launch->parameters = launch->counts + loop->levels;
  launch->live_outs = (word *)launch->parameters + loop->parameters;
  launch->arrays = launch_arrays;
  launch->max_cycles = (control->iterations_left + loop->length) * loop->ii;
  launch->fault = 0;
  if (!loop->planned) {
    pause_for(PLAN);
    loop->planned = 1;
    return 0;
  }
  run_engine(loop);
  if (!launch->fault && launch->iterations > control->iterations_left) launch->fault = CYCLE_LIMIT;
  if (launch->fault) stop(FAULT, 0, 0, 0);
  control->iterations_left -= launch->iterations;
  loop->launches++;
  loop->array_iterations += launch->iterations;
  loop->cycles += launch->cycles;
  loop->stalls += launch->stalls;
  loop->straddles += launch->straddles;
  word starting = control->launch_cycles + (configured != index ? switch_to(index) : 0);
  time_launch(loop, starting, launch->cycles, launch->iterations * loop->bank_words + launch->straddles);
  return 1;
}

/* `trips` is the launch's count of source iterations, or 0 where that is the array's own. */
void cgra_count(word index, word trips) {
  control->loops[index].iterations += trips ?: control->launch.iterations;
}

/* For an unrolled loop that ends on a test, of whose `copies` the last iteration reached `ran`.
   With a `bound` on its trips, its first iteration has idle copies to make that a whole multiple. */
void cgra_count_copies(word index, word bound, word copies, word ran) {
  word idle = (copies - bound % copies) % copies;
  cgra_count(index, (control->launch.iterations - 1) * copies + ran - idle);
}

/* The host's pointer for a simulated one: it belongs to the nearest segment. */
word cgra_host_address(word address) {
  const struct SegmentRecord *nearest = 0;
  word least = -1;
  for (word i = 0; address && i < view_count; i++) {
    const struct SegmentRecord *segment = &segment_table[i];
    int64_t before = segment->base - address, after = -before - segment->size;
    word distance = before > 0 ? before : after > 0 ? after : 0;
    if (segment->data && distance < least) nearest = segment, least = distance;
  }
  return nearest ? address - nearest->base + (word)nearest->data : address;
}

/* Counts a launch that runs on the CPU, and keeps a uniform sample of the live-ins.
 * This is reservoir sampling, with a hash of the launch's number as the random draw. */
void cgra_sample(word index, const word *ins) {
  struct LoopRecord *loop = &control->loops[index];
  word seen = loop->launches++;
  control->loop = index;
  find_objects(loop, ins);
  if (control->staging == IN_PLACE && loop->array_count)
    touch_in_place(loop, found_objects, control->live_bytes + constant_bytes);
  if (configured != index) {
    switch_to(index);
    if (control->ordered < ORDERED) control->order[control->ordered++] = index;
  }
  word mixed = (seen * 0x9e3779b97f4a7c15ull >> 29 ^ seen) * 0xbf58476d1ce4e5b9ull >> 16;
  word slot = seen < SAMPLES ? seen : mixed % (seen + 1);
  if (slot < SAMPLES) memcpy(loop->samples + slot * loop->live_ins, ins, loop->live_ins * sizeof(word));
}
