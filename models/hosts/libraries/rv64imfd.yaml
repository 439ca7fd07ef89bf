# Mean cycles, measured from traces, with cv32e40p's timing.
# benchmarks/host_rtl/library.py writes this.
calls: {memcpy: 38, memmove: 35, memcmp: 17, bcmp: 19, strncmp: 14, strncpy: 27, memset: 10,
  strlen: 21, strcpy: 21, strcmp: 19, malloc: 153, calloc: 162, rand: 20, srand: 7, putchar: 25,
  puts: 166, printf: 1112, free: 92, sqrtf: 21, cbrtf: 133, logf: 98, log2f: 106, log10f: 115,
  log1pf: 132, floorf: 24, ceilf: 25, truncf: 15, fabsf: 3, expf: 103, exp2f: 55, expm1f: 120,
  sinf: 58, cosf: 60, tanf: 98, atanf: 104, sinhf: 182, coshf: 152, tanhf: 189, erff: 302, asinf: 107,
  acosf: 113, atanhf: 181, asinhf: 201, erfcf: 97, roundf: 22, rintf: 44, nearbyintf: 79, lroundf: 3,
  lrintf: 3, fminf: 24, fmaxf: 24, fmodf: 61, atan2f: 179, hypotf: 86, copysignf: 3, remainderf: 114,
  fdimf: 12, powf: 346, ldexpf: 30, fmaf: 3, sqrt: 36, cbrt: 277, log: 75, log2: 133, log10: 138,
  log1p: 172, floor: 30, ceil: 30, trunc: 14, fabs: 3, exp: 117, exp2: 88, expm1: 140, sin: 87,
  cos: 106, tan: 158, atan: 124, sinh: 217, cosh: 183, tanh: 220, erf: 374, asin: 149, acos: 126,
  atanh: 243, asinh: 260, erfc: 112, round: 32, rint: 51, nearbyint: 86, lround: 3, lrint: 3,
  fmin: 25, fmax: 23, fmod: 54, atan2: 223, hypot: 119, copysign: 3, remainder: 118, fdim: 12,
  pow: 384, ldexp: 34, fma: 3, __powisf2: 34, __powidf2: 33}
calls_per_byte: {memcpy: 0.36, memmove: 0.47, memcmp: 1.25, bcmp: 1.25, strncmp: 1.88, strncpy: 1.75,
  memset: 0.38, strlen: 1.13, strcpy: 1.37, strcmp: 1.17}
