# Mean cycles, measured from traces, with cv32e40p's timing.
# benchmarks/host_rtl/library.py writes this.
calls: {memcpy: 38, memmove: 35, memcmp: 17, bcmp: 19, strncmp: 14, strncpy: 27, memset: 10,
  strlen: 21, strcpy: 21, strcmp: 19, malloc: 153, calloc: 162, rand: 20, srand: 7, putchar: 26,
  puts: 176, printf: 1128, free: 92, sqrtf: 21, cbrtf: 133, logf: 98, log2f: 106, log10f: 115,
  log1pf: 146, floorf: 24, ceilf: 25, truncf: 15, fabsf: 3, expf: 103, exp2f: 354, expm1f: 120,
  sinf: 109, cosf: 125, tanf: 171, atanf: 104, sinhf: 182, coshf: 152, tanhf: 189, erff: 302,
  asinf: 107, acosf: 113, atanhf: 195, asinhf: 215, erfcf: 97, roundf: 22, rintf: 44, nearbyintf: 79,
  lroundf: 3, lrintf: 3, fminf: 24, fmaxf: 24, fmodf: 61, atan2f: 179, hypotf: 86, copysignf: 3,
  remainderf: 114, fdimf: 12, powf: 350, ldexpf: 30, fmaf: 3, sqrt: 190, cbrt: 3042, log: 2497,
  log2: 3940, log10: 4252, log1p: 4323, floor: 31, ceil: 31, trunc: 13, fabs: 9, exp: 2551,
  exp2: 1682, expm1: 4507, sin: 2373, cos: 2692, tan: 4281, atan: 4087, sinh: 5077, cosh: 3698,
  tanh: 5225, erf: 9839, asin: 4770, acos: 4195, atanh: 4988, asinh: 6202, erfc: 3316, round: 31,
  rint: 328, nearbyint: 381, lround: 35, lrint: 310, fmin: 88, fmax: 92, fmod: 109, atan2: 4336,
  hypot: 2414, copysign: 13, remainder: 625, fdim: 193, pow: 12039, ldexp: 40, fma: 262, __adddf3: 101,
  __subdf3: 105, __muldf3: 89, __divdf3: 161, __eqdf2: 24, __nedf2: 24, __ltdf2: 30, __ledf2: 30,
  __gtdf2: 29, __gedf2: 29, __unorddf2: 17, __fixdfsi: 32, __fixunsdfsi: 27, __floatsidf: 62,
  __floatunsidf: 56, __fixdfdi: 32, __fixunsdfdi: 31, __floatdidf: 73, __floatundidf: 67, __powidf2: 401,
  __extendsfdf2: 27, __truncdfsf2: 33, __powisf2: 34}
calls_per_byte: {memcpy: 0.36, memmove: 0.47, memcmp: 1.25, bcmp: 1.25, strncmp: 1.88, strncpy: 1.75,
  memset: 0.38, strlen: 1.13, strcpy: 1.37, strcmp: 1.17}
