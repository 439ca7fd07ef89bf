/* A rehearsal: before each call of the kernel, other code runs on a private copy of the memory.
 *
 * The copy is at the same addresses, so stored pointers hold. It is thrown away before the call
 * itself, and only a digest of it is kept, to tell whether the call leaves the same bytes. */

static word rehearsed_digest, rehearsed_stack;

/* A 32-bit host stores only the low half of a pointer's slot. Where null takes a pointer's place, or
 * a pointer that of null, the upper half stays as it was. So that of an address does not count. */
static word without_upper_address(word bytes) {
  int is_address = bytes >= DATA && bytes <= control->top;
  return is_address || bytes == (word)DATA >> 32 << 32 ? (uint32_t)bytes : bytes;
}

static word mixed_with(word digest, const struct Object *object) {
  for (word at = 0; at < object->size; at += sizeof(word)) {
    word bytes = *(word *)(object->address + at), left = object->size - at;
    if (left < sizeof(word)) bytes <<= 8 * (sizeof(word) - left);
    digest = (digest ^ digest >> 32 ^ without_upper_address(bytes)) * 0x9e3779b97f4a7c15ull;
  }
  return digest;
}

/* Without the kernel's own local arrays. */
static word memory_digest(void) {
  word digest = 0;
  for (word i = 0; i < control->object_count; i++)
    if (objects[i].kind == STATIC || objects[i].kind == HEAP) digest = mixed_with(digest, &objects[i]);
  for (word link = rehearsed_stack; link; link = objects[link - 1].next)
    digest = mixed_with(digest, &objects[link - 1]);
  return digest;
}

/* A digest reads all the memory, so only calls 1, 2, 4, 8 and so on have one. */
static int is_compared(void) { return !(control->returns & (control->returns + 1)); }

static void remap_data(int sharing) {
  word size = mapped_top - DATA;
  if (mmap((void *)DATA, size, PROT_READ | PROT_WRITE, sharing | MAP_FIXED, memory_file,
                   DATA - CONTROL) == MAP_FAILED)
    stop(NO_MEMORY, 0, 0, size);
}

/* Up to this size, to save the data and put it back is quicker than to map it twice. */
enum { SAVED_BYTES = 128 << 10 };
static char saved_data[SAVED_BYTES];

static void begin_private_copy(void) {
  if (control->top - DATA <= SAVED_BYTES) memcpy(saved_data, (void *)DATA, control->top - DATA);
  else remap_data(MAP_PRIVATE);
}

static void drop_private_copy(void) {
  if (control->top - DATA <= SAVED_BYTES) memcpy((void *)DATA, saved_data, control->top - DATA);
  else remap_data(MAP_SHARED);
}

static void rehearse_call(void) {
  /* The state of `rand` is memory too. It has at most 256 bytes. */
  static int32_t unused[32], copy[64];
  char *state = initstate(1, (char *)unused, sizeof unused);
  setstate(memcpy(copy, state, sizeof copy));
  int error = errno;
  begin_private_copy();
  control->rehearse(control->rehearsal);
  rehearsed_stack = stack_top;
  if (is_compared()) rehearsed_digest = memory_digest();
  drop_private_copy();
  setstate(state);
  errno = error;
}

static void compare_rehearsal(void) {
  if (is_compared() && memory_digest() != rehearsed_digest) control->rehearsal_differs = 1;
}
