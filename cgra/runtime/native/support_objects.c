/* The table of objects, in order of address, and the stack and heap that add to it. */

enum { SIZE_CLASSES = 64 * 4 };

static int memory_file;
static word allocations, constant_bytes;
static word stack_top; /* links count from 1, so that 0 ends a list */
static word free_lists[SIZE_CLASSES];

static int map_shared(word address, word size) {
  return mmap((void *)address, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED_NOREPLACE,
              memory_file, address - CONTROL) == (void *)address;
}

static void map_data(void) {
  if (control->top <= mapped_top) return;
  word size = round_up(control->top - mapped_top, 1 << 20);
  if (!map_shared(mapped_top, size)) stop(NO_MEMORY, 0, 0, size);
  mapped_top += size;
  /* Listing new pages also has them protected after the next comparison. */
  will_change(mapped_top - size, size, 1);
}

static struct Object *owner(word address) {
  if (address < DATA || address >= control->top) return 0;
  word low = 0, high = control->object_count;
  while (high - low > 1) {
    word middle = (low + high) / 2;
    if (objects[middle].low <= address) low = middle;
    else high = middle;
  }
  return &objects[low];
}

/* For a transformed nest whose subscripts come from data. Memory that we do not know may be any. */
int cgra_are_apart(word first, word second) {
  return owner(first) && owner(second) && owner(first) != owner(second);
}

/* Zeros would hide a missing store, and NaNs a wrong one. These bytes are ordinary numbers in
 * every type, and the same on both sides. */
static void fill_with_garbage(word address, word size) {
  word state = ++allocations;
  for (word at = 0; at < size; at += 8) {
    state = state * 6364136223846793005ull + 1442695040888963407ull;
    *(word *)(address + at) = 0x3c3c3c3c3c3c3c3cull | (state >> 6 & 0x0303030303030303ull);
  }
}

/* Four classes for each power of two. */
static word size_class(word size) {
  word shift = 61 - __builtin_clzll(size);
  return shift * 4 + (size >> shift & 3);
}

static struct SegmentRecord segment_of(const struct Object *object, word base) {
  if (!object) return (struct SegmentRecord){base};
  word size = object->kind == DEAD ? 0 : object->size;
  return (struct SegmentRecord){base, size, (uint8_t *)object->address, object->kind != CONSTANT};
}

/* A narrow array sees the low bits of an address. A run with no array has no limit. */
static word low_bits(word address) { return control->address_limit ? address % control->address_limit : address; }

static void list_segment(const struct Object *object) {
  will_change((word)object, sizeof *object, 1);
  host_segments[object - objects + 1] = segment_of(object, low_bits(object->address));
}

/* For the objects that were listed before Python described the array. */
static void narrow_segments(void) {
  for (word i = 0; i < control->object_count; i++) host_segments[i + 1].base = low_bits(objects[i].address);
}

static void list_statics(void) {
  for (word i = 0; i < control->object_count; i++) {
    list_segment(&objects[i]);
    if (objects[i].kind == CONSTANT) constant_bytes += objects[i].size;
  }
}

static struct Object *new_object(word span) {
  if (control->object_count == control->object_limit) stop(NO_MEMORY, 1, 0, 0);
  if (span > control->top_limit - control->top) stop(NO_MEMORY, 0, 0, span);
  struct Object *object = &objects[control->object_count++];
  *object = (struct Object){.low = control->top, .span = span};
  control->top += span;
  map_data();
  return object;
}

static struct Object *allocate(word size, word alignment, enum ObjectKind kind, word site) {
  if (size > control->top_limit - DATA || alignment > 1 << 30) stop(NO_MEMORY, 0, 0, size);
  if (alignment < 16) alignment = 16;
  word margin = FENCE + (size < WIDEST_MARGIN ? size : WIDEST_MARGIN);
  word needed = size + 2 * margin + alignment;
  word span = round_up(needed, 1ull << (61 - __builtin_clzll(needed)));
  word *list = &free_lists[size_class(span)];
  struct Object *object = *list ? &objects[*list - 1] : new_object(span);
  *list = object->next;
  object->address = round_up(object->low + margin, alignment);
  object->size = size;
  object->kind = kind;
  object->site = site;
  object->next = 0;
  will_change(object->address, size + FENCE, 1);
  fill_with_garbage(object->address, size);
  memset((void *)(object->address + size), 0, FENCE);
  control->live_bytes += size;
  list_segment(object);
  return object;
}

/* The C library is not instrumented, so its overruns show only in what they leave behind. */
static void check_fence(const struct Object *object) {
  static const char zeros[FENCE];
  if (control->pauses || !memcmp((void *)(object->address + object->size), zeros, FENCE)) return;
  control->object = object - objects;
  stop(OVERRUN, 0, object->address + object->size, 1);
}

static void leave_scratchpad(struct Object *object);

static void release(struct Object *object) {
  check_fence(object);
  leave_scratchpad(object);
  word *list = &free_lists[size_class(object->span)];
  object->kind = DEAD;
  object->next = *list;
  *list = object - objects + 1;
  control->live_bytes -= object->size;
  list_segment(object);
}

void *cgra_stack(word count, word size, word alignment, word site) {
  if (__builtin_mul_overflow(count, size, &size)) size = -1;
  struct Object *object = allocate(size, alignment, STACK, site);
  object->next = stack_top;
  stack_top = object - objects + 1;
  return (void *)object->address;
}

void *cgra_stack_mark(void) { return (void *)stack_top; }

void cgra_stack_release(void *mark) {
  while (stack_top && stack_top != (word)mark) {
    struct Object *object = &objects[stack_top - 1];
    stack_top = object->next;
    release(object);
  }
}

/* The system is about to write `count` elements at `address`, or with -1 anywhere in its object. */
void cgra_lend(word address, word size, word count) {
  struct Object *object = control->tracked ? owner(address) : 0;
  if (!object) return;
  if (__builtin_mul_overflow(size, count, &size) || size > object->span) {
    address = object->low;
    size = object->span;
  }
  will_change(address, size, 1);
}

static void forget_objects(void) {
  allocations = constant_bytes = stack_top = 0;
  memset(free_lists, 0, sizeof free_lists);
}

void cgra_copy(void *target, const void *source, word size) { memcpy(target, source, size); }
