# Mean cycles, measured on the CV32E40P's RTL.
# benchmarks/host_rtl/library.py writes this.
calls: {memcpy: 47, memmove: 29, memcmp: 17, bcmp: 19, strncmp: 14, strncpy: 27, memset: 10,
  strlen: 21, strcpy: 21, strcmp: 18, malloc: 163, calloc: 172, rand: 27, srand: 6, putchar: 25,
  puts: 165, printf: 1864, free: 94, sqrtf: 19, cbrtf: 129, logf: 98, log2f: 106, log10f: 115,
  log1pf: 131, floorf: 22, ceilf: 22, truncf: 14, fabsf: 3, expf: 98, exp2f: 330, expm1f: 117,
  sinf: 106, cosf: 121, tanf: 167, atanf: 100, sinhf: 176, coshf: 147, tanhf: 184, erff: 293,
  asinf: 106, acosf: 105, atanhf: 175, asinhf: 201, erfcf: 97, roundf: 20, rintf: 39, nearbyintf: 77,
  lroundf: 3, lrintf: 3, fminf: 24, fmaxf: 24, fmodf: 57, atan2f: 169, hypotf: 78, copysignf: 3,
  remainderf: 108, fdimf: 12, powf: 339, ldexpf: 28, fmaf: 3, sqrt: 313, cbrt: 4292, log: 3280,
  log2: 5175, log10: 5574, log1p: 6042, floor: 29, ceil: 29, trunc: 23, fabs: 4, exp: 3366,
  exp2: 2200, expm1: 6249, sin: 3103, cos: 3502, tan: 5666, atan: 5851, sinh: 7079, cosh: 5162,
  tanh: 7252, erf: 13945, asin: 6435, acos: 5726, atanh: 6992, asinh: 8133, erfc: 4722, round: 31,
  rint: 352, nearbyint: 413, lround: 32, lrint: 343, fmin: 114, fmax: 119, fmod: 147, atan2: 6161,
  hypot: 2801, copysign: 10, remainder: 781, fdim: 220, pow: 16665, ldexp: 35, fma: 377, __fixsfdi: 36,
  __fixunssfdi: 31, __floatdisf: 70, __floatundisf: 61, __adddf3: 126, __subdf3: 129, __muldf3: 109,
  __divdf3: 220, __eqdf2: 25, __nedf2: 25, __ltdf2: 33, __ledf2: 33, __gtdf2: 32, __gedf2: 32,
  __unorddf2: 17, __fixdfsi: 39, __fixunsdfsi: 37, __floatsidf: 54, __floatunsidf: 45, __fixdfdi: 44,
  __fixunsdfdi: 42, __floatdidf: 78, __floatundidf: 68, __powidf2: 629, __extendsfdf2: 26, __truncdfsf2: 33,
  __divdi3: 145, __moddi3: 141, __udivdi3: 133, __umoddi3: 128, __lshrdi3: 13, __ashrdi3: 13,
  __ashldi3: 14, __powisf2: 30}
calls_per_byte: {memcpy: 0.66, memmove: 1.0, memcmp: 2.5, bcmp: 2.5, strncmp: 3.75, strncpy: 3.5,
  memset: 0.5, strlen: 2.25, strcpy: 2.75, strcmp: 2.21}
