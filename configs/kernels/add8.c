#include <stdint.h>

// Adds two int8 tensors that have scales of their own, as a residual connection does.
void add8(const int8_t *a, const int8_t *b, int8_t *restrict sum, int32_t scale_a, int32_t scale_b,
          int n) {
    for (int i = 0; i < n; i++) {
        int32_t x = (a[i] * scale_a + b[i] * scale_b + (1 << 14)) >> 15;
        sum[i] = x < INT8_MIN ? INT8_MIN : x > INT8_MAX ? INT8_MAX : x;
    }
}
