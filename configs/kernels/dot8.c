#include <stdint.h>

int32_t dot8(const int8_t *a, const int8_t *b, int n) {
    int32_t total = 0;
    for (int i = 0; i < n; i++)
        total += a[i] * b[i];
    return total;
}
