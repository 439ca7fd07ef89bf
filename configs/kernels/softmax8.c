#include <stdint.h>

// 2 to the power of -x / 16, in Q15: a shift for the whole part, and a line for the fraction.
static int32_t falling(int32_t x) { return (32768 - ((x & 15) << 10)) >> (x >> 4); }

// The softmax of int8 logits in fixed point, as probabilities out of 255.
void softmax8(const int8_t *logits, uint8_t *restrict shares, int n) {
    int32_t top = INT8_MIN;
    for (int i = 0; i < n; i++)
        top = logits[i] > top ? logits[i] : top;
    int32_t sum = 0;
    for (int i = 0; i < n; i++)
        sum += falling(top - logits[i]);
    int32_t scale = sum ? (255 << 23) / sum : 0;
    for (int i = 0; i < n; i++)
        shares[i] = falling(top - logits[i]) * scale >> 23;
}
