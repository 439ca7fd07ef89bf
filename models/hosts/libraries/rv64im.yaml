# Mean cycles, measured from traces, with cv32e40p's timing.
# benchmarks/host_rtl/library.py writes this.
calls: {memcpy: 38, memmove: 35, memcmp: 17, bcmp: 19, strncmp: 14, strncpy: 27, memset: 10,
  strlen: 21, strcpy: 21, strcmp: 19, malloc: 153, calloc: 162, rand: 20, srand: 7, putchar: 26,
  puts: 176, printf: 1128, free: 92, sqrtf: 170, cbrtf: 1179, logf: 2085, log2f: 2587, log10f: 2850,
  log1pf: 3287, floorf: 24, ceilf: 24, truncf: 13, fabsf: 4, expf: 1748, exp2f: 1631, expm1f: 3444,
  sinf: 1374, cosf: 1357, tanf: 1965, atanf: 2822, sinhf: 3875, coshf: 2763, tanhf: 4096, erff: 6723,
  asinf: 3090, acosf: 3120, atanhf: 3750, asinhf: 4122, erfcf: 2404, roundf: 23, rintf: 278,
  nearbyintf: 304, lroundf: 32, lrintf: 278, fminf: 95, fmaxf: 94, fmodf: 112, atan2f: 3138,
  hypotf: 1469, copysignf: 7, remainderf: 474, fdimf: 178, powf: 9414, ldexpf: 36, fmaf: 183,
  sqrt: 190, cbrt: 2659, log: 2497, log2: 3361, log10: 3577, log1p: 3641, floor: 31, ceil: 31,
  trunc: 13, fabs: 9, exp: 2551, exp2: 1682, expm1: 3781, sin: 2373, cos: 2692, tan: 4281, atan: 3364,
  sinh: 4290, cosh: 3116, tanh: 4426, erf: 8226, asin: 4096, acos: 3553, atanh: 4243, asinh: 5383,
  erfc: 2736, round: 31, rint: 290, nearbyint: 319, lround: 35, lrint: 272, fmin: 88, fmax: 92,
  fmod: 109, atan2: 3591, hypot: 2230, copysign: 13, remainder: 590, fdim: 185, pow: 10199,
  ldexp: 40, fma: 210, __addsf3: 107, __subsf3: 99, __mulsf3: 67, __divsf3: 120, __eqsf2: 28,
  __nesf2: 28, __ltsf2: 32, __lesf2: 33, __gtsf2: 32, __gesf2: 33, __unordsf2: 17, __fixsfsi: 30,
  __fixunssfsi: 28, __floatsisf: 62, __floatunsisf: 56, __fixsfdi: 30, __fixunssfdi: 26, __floatdisf: 72,
  __floatundisf: 66, __powisf2: 286, __adddf3: 88, __subdf3: 92, __muldf3: 89, __divdf3: 161,
  __eqdf2: 24, __nedf2: 24, __ltdf2: 29, __ledf2: 29, __gtdf2: 28, __gedf2: 28, __unorddf2: 18,
  __fixdfsi: 23, __fixunsdfsi: 21, __floatsidf: 62, __floatunsidf: 56, __fixdfdi: 29, __fixunsdfdi: 25,
  __floatdidf: 73, __floatundidf: 67, __powidf2: 345, __extendsfdf2: 26, __truncdfsf2: 32}
calls_per_byte: {memcpy: 0.36, memmove: 0.47, memcmp: 1.25, bcmp: 1.25, strncmp: 1.88, strncpy: 1.75,
  memset: 0.38, strlen: 1.13, strcpy: 1.37, strcmp: 1.17}
