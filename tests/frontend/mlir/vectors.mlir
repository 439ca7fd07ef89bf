func.func @vectors(%a: memref<32xi32>, %b: memref<8xvector<4xi32>>) -> i32 {
  %zero = arith.constant 0 : i32
  %total = affine.for %i = 0 to 8 iter_args(%sum = %zero) -> i32 {
    %left = affine.vector_load %a[%i * 4] : memref<32xi32>, vector<4xi32>
    %right = affine.load %b[%i] : memref<8xvector<4xi32>>
    %products = arith.muli %left, %right : vector<4xi32>
    %new = vector.reduction <add>, %products, %sum : vector<4xi32> into i32
    affine.yield %new : i32
  }
  return %total : i32
}
