#include <stdint.h>

static int32_t saturate(int64_t x) { return x < INT32_MIN ? INT32_MIN : x > INT32_MAX ? INT32_MAX : x; }

// Scales a Q31 signal with rounding and saturation, and returns its correlation with another.
int64_t gain_q31(const int32_t *x, const int32_t *reference, int32_t *restrict y, int32_t gain,
                 int n) {
    int64_t correlation = 0;
    for (int i = 0; i < n; i++) {
        // The gain has 28 fraction bits, so it reaches 8.
        y[i] = saturate(((int64_t)x[i] * gain + (1 << 27)) >> 28);
        correlation += ((int64_t)y[i] * reference[i]) >> 14;
    }
    return correlation;
}
