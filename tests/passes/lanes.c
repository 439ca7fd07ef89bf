// Idioms of 8- and 16-bit code, for test_pack.py.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define EACH for (int i = 0; i < n; i++)

typedef int16_t four __attribute__((vector_size(8)));
typedef int32_t ints __attribute__((vector_size(16)));
typedef union { uint32_t word; int8_t bytes[4]; } word;

static int clamp(int x, int low, int high) { return x < low ? low : x > high ? high : x; }

int dot_signed(const int8_t *a, const int8_t *b, int n) {
    int sum = 0;
    EACH sum += a[i] * b[i];
    return sum;
}

int dot_mixed(const uint8_t *a, const int8_t *b, int n) {
    int sum = 0;
    EACH sum -= a[i] * b[i];
    return sum;
}

int dot_offset(const int8_t *a, const int8_t *b, int offset, int n) {
    int sum = 0;
    EACH sum += (a[i] + offset) * b[i];
    return sum;
}

int64_t dot_wide(const int16_t *a, const int16_t *b, int n) {
    int64_t sum = 0;
    EACH sum += a[i] * b[i];
    return sum;
}

int dot_by_hand(const int8_t *a, const int8_t *b, int n) {
    int sum = 0;
    for (; n > 0; n--, a += 4, b += 4) sum += b[2] * a[2] + a[0] * b[0] + a[3] * b[3] + b[1] * a[1];
    return sum;
}

int differences(const uint8_t *a, const uint8_t *b, int n) {
    int sum = 0;
    EACH sum += abs(a[i] - b[i]);
    return sum;
}

uint8_t peak(const uint8_t *a, int n) {
    uint8_t most = 0;
    EACH most = a[i] > most ? a[i] : most;
    return most;
}

void q15_product(const int16_t *a, const int16_t *b, int16_t *c, int n) {
    EACH c[i] = clamp(a[i] * b[i] >> 15, -32768, 32767);
}

void brighten(const uint8_t *a, const uint8_t *b, uint8_t *c, int n) {
    EACH c[i] = clamp(a[i] + b[i], 0, 255);
}

void threshold(const uint8_t *a, uint8_t *c, uint8_t level, int n) {
    EACH c[i] = a[i] > level ? a[i] : 3;
}

void activate(int8_t *a, int low, int high, int n) {
    EACH {
        int x = a[i] > low ? a[i] : low;
        a[i] = x < high ? x : high;
    }
}

void reverse(const uint8_t *a, uint8_t *c, int n) { EACH c[i] = a[n - 1 - i]; }

void larger_bytes(uint32_t *a, const uint32_t *b, int n) {
    EACH {
        word x = {a[i]}, y = {b[i]};
        if (y.bytes[0] > x.bytes[0]) x.bytes[0] = y.bytes[0];
        if (y.bytes[1] > x.bytes[1]) x.bytes[1] = y.bytes[1];
        if (y.bytes[2] > x.bytes[2]) x.bytes[2] = y.bytes[2];
        if (y.bytes[3] > x.bytes[3]) x.bytes[3] = y.bytes[3];
        a[i] = x.word;
    }
}

void vectors(const four *a, const four *b, four *c, int n) { EACH c[i] = a[i] * b[i] + a[i]; }

void vector_sum(const four *a, four *total, int n) {
    four sum = {0};
    EACH sum += a[i];
    *total = sum;
}

int vector_dot(const four *a, const four *b, int n) {
    int sum = 0;
    EACH sum += __builtin_reduce_add(__builtin_convertvector(a[i], ints) * __builtin_convertvector(b[i], ints));
    return sum;
}

int16_t vector_peak(const four *a, int n) {
    int16_t sum = 0;
    EACH sum ^= __builtin_reduce_max(a[i]);
    return sum;
}

void widen_in_place(int16_t *buffer, int gap, int16_t offset, int n) {
    const int8_t *bytes = (const int8_t *)buffer + gap;
    EACH buffer[i] = bytes[i] + offset;
}

int blend_from(const uint8_t *a, const uint8_t *b, uint8_t *c, int start, int n) {
    int sum = 0;
    for (int i = start; i < start + n; i++) {
        c[i] = (a[i] + b[i] + 1) >> 1;
        sum += a[i] * b[i];
    }
    return sum;
}

uint32_t words_from(const uint8_t *bytes, int start, int n) {
    uint32_t sum = 0;
    EACH {
        uint32_t each;
        memcpy(&each, bytes + start + 4 * i, 4);
        sum += each;
    }
    return sum;
}
