static const short knots[8] = {655, 2293, 5898, 12451, 20316, 26869, 30474, 32112};

/* Scales Q31 samples by a gain, and adds a Q15 offset that their top three bits choose. */
void squash(const int *x, int *y, int gain, int n) {
  for (int i = 0; i < n; i++) {
    int scaled = (int)((long long)x[i] * gain >> 31);
    y[i] = scaled / 2 + knots[(unsigned)x[i] >> 29];
  }
}
