#include <stdint.h>

static int16_t saturate(int32_t x) { return x < INT16_MIN ? INT16_MIN : x > INT16_MAX ? INT16_MAX : x; }

static int16_t q15_product(int16_t a, int16_t b) { return saturate((a * b + (1 << 14)) >> 15); }

// Mixes two Q15 signals, each with a gain of its own.
void crossfade(const int16_t *a, const int16_t *b, int16_t *restrict mixed, int16_t gain_a,
               int16_t gain_b, int n) {
    for (int i = 0; i < n; i++)
        mixed[i] = saturate(q15_product(a[i], gain_a) + q15_product(b[i], gain_b));
}
