/* Brings a small object in whole, once its parts have cost as much to set up as the whole to move.
 *
 * A window that wanders over an image, or a buffer that several loops cut up in different ways,
 * takes a short transfer or more for each launch. Nobody knows how long that goes on. This is the
 * ski-rental rule: it pays at most twice what the better of the two ways would have cost. */

/* A judgement: an object may take up to this part of the scratchpad. */
enum { WHOLE_DIVISOR = 4 };
enum { ACCOUNTS = 64 };

/* What an object's parts have taken in this call of the kernel. Objects may displace each other. */
struct account {
  const struct Object *object;
  word call, misses, bytes;
  word is_closed; /* it has come whole once, or the host writes it between launches */
};

static struct account *account_of(const struct Object *object) {
  static struct account accounts[ACCOUNTS];
  struct account *account = &accounts[(object - objects) % ACCOUNTS];
  if (account->object != object || account->call != call_number) *account = (struct account){object, call_number};
  return account;
}

/* Each such store would drop the whole. */
static void note_host_write(const struct Object *object) { account_of(object)->is_closed = 1; }

static int is_worth_whole(const struct account *account) {
  word size = account->object->size;
  word set_up = account->misses * (control->dma_setup + control->transfer_cycles);
  /* A stream that is past its middle has too little left to repay the whole. */
  int nears_end = account->bytes > size / 2 && account->bytes <= size;
  return !nears_end && set_up * control->beat_bytes >= size;
}

/* Short rows are packed to spread over the banks, and would meet in one at the host's strides. */
static int may_be_whole(const struct need *need, word room) {
  if (need->box.rank > 1 && control->banks > 1 && need->box.count[0] < (number)control->bank_row) return 0;
  return held_bytes + need->object->size + room <= control->capacity;
}

static void evict_parts(const struct need *whole) {
  FOR_BUFFERS_NEAR(buffer, &whole->box)
    if (buffer->object == whole->object) evict(buffer);
}

static void bring_whole(struct LoopRecord *loop, const struct need *need) {
  struct Object *object = need->object;
  struct need whole = {object, row_of(object->address, object->address + object->size), need->parts};
  whole.guarded = need->guarded;
  whole.alignment = GRAIN;
  /* This launch's part lies in the bank that was planned for it. */
  word ahead = remainder_of(need->box.start - object->address, control->bank_row);
  word skew = remainder_of(need->parts->region->skew + control->bank_row - ahead, control->bank_row) & -GRAIN;
  struct buffer *buffer = take_room(room_of(&whole), control->bank_row, skew);
  if (!buffer) return;
  evict_parts(&whole);
  shape_buffer(buffer, &whole, &whole.slide);
  struct window all = all_of(&whole.box);
  fetch(buffer, &all, loop, need->parts->region);
  list_buffer(buffer);
}

/* Comes before the launch's needs look for their buffers. Together they take `room`. */
static void note_miss(struct LoopRecord *loop, const struct need *need, word room) {
  struct box box;
  struct slide slide;
  if (!control->beat_bytes || (holder_of(need, &box, &slide) && !slide.added)) return;
  struct account *account = account_of(need->object);
  if (account->is_closed || need->object->size > control->capacity / WHOLE_DIVISOR) return;
  /* Two tests and two sums take about what a region's look-up does, and one value more. */
  if (control->region_cycles) host_works(loop, control->region_cycles + control->value_cycles);
  if (is_worth_whole(account) && may_be_whole(need, room)) {
    account->is_closed = 1;
    return bring_whole(loop, need);
  }
  account->misses += !need->is_filled + !!need->writes;
  account->bytes += volume(&need->box);
}
