void product(const int a[8][32], const int x[32], int y[restrict 8]) {
  for (int i = 0; i < 8; i++) {
    int sum = 0;
    for (int j = 0; j < 32; j++) sum += a[i][j] * x[j];
    y[i] = sum;
  }
}

void rows(const int ends[5], const int x[16], int y[restrict 4]) {
  for (int i = 0; i < 4; i++) {
    int sum = 0;
    for (int j = ends[i]; j < ends[i + 1]; j++) sum += x[j];
    y[i] = sum;
  }
}
