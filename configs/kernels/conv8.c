#include <stdint.h>

// A 1-D convolution of a quantised network. The channels of a position lie side by side, so each
// output is one dot product over `taps * channels` bytes.
void conv8(const int8_t *in, const int8_t *weights, int8_t *restrict out, int length, int channels,
           int taps, int filters, int shift) {
    int window = taps * channels;
    for (int x = 0; x + taps <= length; x++)
        for (int f = 0; f < filters; f++) {
            int32_t sum = 1 << (shift - 1);
            for (int k = 0; k < window; k++)
                sum += in[x * channels + k] * weights[f * window + k];
            sum >>= shift;
            out[x * filters + f] = sum < INT8_MIN ? INT8_MIN : sum > INT8_MAX ? INT8_MAX : sum;
        }
}
