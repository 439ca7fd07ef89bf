func.func @stencil(%in: memref<8x10xf64>, %out: memref<8x10xf64>, %gain: f64) {
  affine.for %i = 1 to 7 {
    affine.for %j = 1 to 9 {
      %up = affine.load %in[%i - 1, %j] : memref<8x10xf64>
      %right = affine.load %in[%i, %j + 1] : memref<8x10xf64>
      %sum = arith.addf %up, %right : f64
      %scaled = arith.mulf %sum, %gain : f64
      affine.if affine_set<(i, j) : (j - i >= 0)>(%i, %j) {
        affine.store %scaled, %out[%i, %j] : memref<8x10xf64>
      }
    }
  }
  return
}
