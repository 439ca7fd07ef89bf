# Mean cycles, measured from traces, with cv32e40p's timing.
# benchmarks/host_rtl/library.py writes this.
calls: {memcpy: 47, memmove: 29, memcmp: 17, bcmp: 19, strncmp: 14, strncpy: 27, memset: 10,
  strlen: 21, strcpy: 21, strcmp: 18, malloc: 165, calloc: 174, rand: 27, srand: 6, putchar: 26,
  puts: 175, printf: 1875, free: 96, sqrtf: 21, cbrtf: 133, logf: 98, log2f: 106, log10f: 115,
  log1pf: 133, floorf: 22, ceilf: 22, truncf: 14, fabsf: 3, expf: 99, exp2f: 64, expm1f: 117,
  sinf: 62, cosf: 64, tanf: 90, atanf: 102, sinhf: 176, coshf: 148, tanhf: 184, erff: 300, asinf: 108,
  acosf: 108, atanhf: 179, asinhf: 199, erfcf: 97, roundf: 20, rintf: 39, nearbyintf: 74, lroundf: 3,
  lrintf: 3, fminf: 24, fmaxf: 24, fmodf: 57, atan2f: 171, hypotf: 84, copysignf: 3, remainderf: 108,
  fdimf: 12, powf: 332, ldexpf: 28, fmaf: 3, sqrt: 36, cbrt: 280, log: 81, log2: 135, log10: 142,
  log1p: 179, floor: 33, ceil: 33, trunc: 30, fabs: 3, exp: 119, exp2: 106, expm1: 148, sin: 93,
  cos: 112, tan: 171, atan: 129, sinh: 223, cosh: 187, tanh: 232, erf: 395, asin: 157, acos: 133,
  atanh: 248, asinh: 269, erfc: 111, round: 31, rint: 52, nearbyint: 89, lround: 3, lrint: 3,
  fmin: 28, fmax: 26, fmod: 86, atan2: 236, hypot: 119, copysign: 3, remainder: 121, fdim: 17,
  pow: 417, ldexp: 34, fma: 3, __fixsfdi: 26, __fixunssfdi: 12, __floatdisf: 21, __floatundisf: 13,
  __fixdfdi: 38, __fixunsdfdi: 19, __floatdidf: 8, __floatundidf: 8, __divdi3: 145, __moddi3: 141,
  __udivdi3: 133, __umoddi3: 128, __lshrdi3: 13, __ashrdi3: 13, __ashldi3: 14, __powisf2: 30,
  __powidf2: 37}
calls_per_byte: {memcpy: 0.66, memmove: 1.0, memcmp: 2.5, bcmp: 2.5, strncmp: 3.75, strncpy: 3.5,
  memset: 0.5, strlen: 2.25, strcpy: 2.75, strcmp: 2.21}
