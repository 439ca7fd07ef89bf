# The model gives its custom ops' bodies, and the compiler finds them in plain C.
kernel: kernels/squash.c
model:
  extends: mesh4x4
  width: 32
  custom_ops:
    mulq31:
      at: even
      latency: 2
      body: |
        (a: i32, b: i32)
        product = mul(sext.i64(a), sext.i64(b))
        trunc.i32(ashr(product, 31))
    curve:
      at: right
      body: |
        (x: i32)
        knots: i16 = [655, 2293, 5898, 12451, 20316, 26869, 30474, 32112]
        sext.i32(knots[lshr(x, 29)])
args:
  x: {size: 64, range: [-2147483648, 2147483647]}
  y: {size: 64, fill: zeros}
  gain: 1518500250
  n: 64
