#include <stdint.h>

// A fully connected layer of a quantised network. The inputs have a zero point, so each needs an
// offset, and the sums are scaled back to bytes with rounding and a ReLU.
void dense8(const int8_t *weights, const int32_t *bias, const int8_t *in, int8_t *restrict out,
            int rows, int cols, int32_t offset, int shift) {
    for (int row = 0; row < rows; row++) {
        int32_t sum = bias[row];
        for (int col = 0; col < cols; col++)
            sum += (in[col] + offset) * weights[row * cols + col];
        sum = (sum + (1 << (shift - 1))) >> shift;
        out[row] = sum < 0 ? 0 : sum > 127 ? 127 : sum;
    }
}
