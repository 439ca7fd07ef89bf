/* Counts the bytes that move again, which a larger scratchpad might have kept.
 *
 * A fetch repeats if the byte has moved before in this call of the kernel, either way. A write-back
 * repeats if the byte has gone back before. The count is only for reports, and steers nothing. */

enum { PAGE_BITS = 15, PAGE_BYTES = 1 << PAGE_BITS, BUCKET_BITS = 14 };

/* A bit for each byte of a page of the host's memory. */
struct moved_page {
  word number, call;
  struct moved_page *next;
  word moved[PAGE_BYTES / 64], written_back[PAGE_BYTES / 64];
};

static struct moved_page *moved_page_of(word address) {
  static struct moved_page *buckets[1 << BUCKET_BITS];
  word number = address >> PAGE_BITS;
  struct moved_page **bucket = &buckets[number % (1 << BUCKET_BITS)], *page = *bucket;
  while (page && page->number != number) page = page->next;
  if (!page) {
    if (!(page = calloc(1, sizeof *page))) stop(NO_MEMORY, 0, 0, 0);
    page->next = *bucket;
    *bucket = page;
  }
  if (page->call != call_number) *page = (struct moved_page){number, call_number, page->next};
  return page;
}

static word repeats_in_row(enum SpanKind kind, word address, word bytes) {
  word repeats = 0;
  for (word end = address + bytes; address < end;) {
    struct moved_page *page = moved_page_of(address);
    word at = address % PAGE_BYTES / 64, count = least(end - address, 64 - address % 64);
    word bits = ~0ull >> (64 - count) << address % 64;
    word before = bits & (kind == FETCH ? page->moved[at] : page->written_back[at]);
    repeats += before == bits ? count : (word)__builtin_popcountll(before);
    page->moved[at] |= bits;
    if (kind == WRITE_BACK) page->written_back[at] |= bits;
    address += count;
  }
  return repeats;
}

/* Of a box that is fetched or written back now. */
static word repeats_in(enum SpanKind kind, const struct box *box) {
  number index[RANK + 1] = {0}, address = box->start;
  word repeats = 0;
  for (number d = 0; d < box->rank;) {
    repeats += repeats_in_row(kind, address, box->count[0]);
    for (d = 1; d < box->rank; d++) {
      address += box->stride[d];
      if (++index[d] < box->count[d]) break;
      address -= box->count[d] * box->stride[d];
      index[d] = 0;
    }
  }
  return repeats;
}
