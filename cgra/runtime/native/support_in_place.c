/* A model with no size limit and no DMA works on the host's data in place. Nothing moves, and all
 * that is kept is how large a scratchpad would have to be: an object counts from its first launch
 * until it is freed or the kernel returns. */

/* An object's `resident` is the number of the call that last touched it. */
static word call_number = 1, touched_bytes, touches_everything;

static void note_touched(word bytes) {
  touched_bytes += bytes;
  if (touched_bytes > control->peak_resident) control->peak_resident = touched_bytes;
}

/* `found` has the object of each of the loop's arrays, and `bytes` is the size of all its data. */
static void touch_in_place(const struct LoopRecord *loop, struct Object **found, word bytes) {
  if (loop->host_addresses) {
    if (!touches_everything) note_touched(bytes);
    touches_everything = 1;
    return;
  }
  for (word a = 0; a < loop->array_count; a++) {
    word size = segment_of(found[a], 0).size, is_used = loop->arrays[a].reads || loop->arrays[a].writes;
    if (!size || !is_used || found[a]->resident == call_number) continue;
    found[a]->resident = call_number;
    note_touched(size);
  }
}

static void forget_touched(struct Object *object) {
  if (object->resident == call_number) touched_bytes -= object->size;
  object->resident = 0;
}

static void forget_all_touched(void) {
  call_number++;
  touched_bytes = touches_everything = 0;
}
