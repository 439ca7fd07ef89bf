#include <stdint.h>

// Halves a sequence of int8 vectors in both usual ways: by the larger of two, and by their mean.
void pool8(const int8_t *in, int8_t *restrict largest, int8_t *restrict mean, int pairs,
           int channels) {
    for (int x = 0; x < pairs; x++)
        for (int c = 0; c < channels; c++) {
            int8_t a = in[2 * x * channels + c];
            int8_t b = in[(2 * x + 1) * channels + c];
            largest[x * channels + c] = a > b ? a : b;
            mean[x * channels + c] = (a + b + 1) >> 1;
        }
}
