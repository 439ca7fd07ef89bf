// Weights in bfloat16 times activations in half precision, rounded to half precision again.
void halves(const __bf16 *weights, const _Float16 *x, _Float16 *restrict y, int n) {
    for (int i = 0; i < n; i++)
        y[i] = (float)weights[i] * x[i];
}
