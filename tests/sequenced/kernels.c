#include <stdint.h>

int dot(const int *x, const int *y, int n) {
  int sum = 0;
  for (int i = 0; i < n; i++) sum += x[i] * y[i];
  return sum;
}

void product(const int *a, const int *b, int *c) {
  for (int i = 0; i < 8; i++)
    for (int j = 0; j < 8; j++)
      for (int k = 0; k < 8; k++) c[i * 8 + j] += a[i * 8 + k] * b[k * 8 + j];
}

/* Each row reads the one before, so rows cannot run side by side. */
void rows_in_order(unsigned *a, const unsigned *w) {
  for (int i = 1; i < 9; i++)
    for (int j = 0; j < 24; j++) a[i * 25 + j] = a[(i - 1) * 25 + j + 1] * w[j];
}

/* Nor can they here, where a register carries the dependence. */
void running_rows(const unsigned *a, const unsigned *w, unsigned *out) {
  unsigned sum = 1;
  for (int i = 0; i < 8; i++) {
    sum *= 3;
    for (int j = 0; j < 24; j++) sum += a[i * 24 + j] * w[j];
    out[i] = sum;
  }
}

void keep_large(const int16_t *x, int8_t *y, int limit, int n) {
  for (int i = 0; i < n; i++)
    if (x[i] > limit) y[i] = x[i] >> 8;
}

int find(const int *x, const int *table, int wanted) {
  int i = 0;
  while (table[x[i]] != wanted) i++;
  return i;
}

struct __attribute__((packed)) entry { char tag; int value; };

int packed_sum(const struct entry *entries, int n) {
  int sum = 0;
  for (int i = 0; i < n; i++) sum ^= entries[i].value;
  return sum;
}

unsigned long_chain(const unsigned *x, int n) {
  unsigned h = 0;
#define ROUND(k) h = (h ^ h >> k) * 2654435761u;
#define ROUNDS ROUND(3) ROUND(5) ROUND(7) ROUND(11)
  for (int i = 0; i < n; i++) {
    h += x[i];
    ROUNDS ROUNDS ROUNDS
  }
  return h;
}

void in_turns(int *x, int *y, int n) {
#pragma clang loop unroll(disable)
  for (int t = 0; t < n; t++) {
    for (int i = 0; i < n; i++) x[i] ^= y[i];
    for (int i = 0; i < n; i++) y[i] ^= x[n - 1 - i];
  }
}
