__attribute__((annotate("cgra_custom_inst"))) static int maximum(int a, int b) {
  return a > b + 1 ? a : b;
}

void named(const int a[16], const int b[16], int c[16]) {
  for (int i = 0; i < 16; i++) c[i] = maximum(a[i], b[i]) + a[i] * b[i];
}

void full(const char a[], const char b[], char c[], int n) {
  for (int i = 0; i < n; i++) c[i] = a[i] + b[i];
}
