// Open extents, padding, and a result whose shape is a formula.
func.func @convolution(%signal: tensor<?xi16>, %taps: tensor<?xi16>) -> tensor<?xi32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  %silence = arith.constant 0 : i16
  %padded = tensor.pad %signal low[2] high[1] {
  ^bb0(%i: index):
    tensor.yield %silence : i16
  } : tensor<?xi16> to tensor<?xi16>
  %n = tensor.dim %padded, %c0 : tensor<?xi16>
  %k = tensor.dim %taps, %c0 : tensor<?xi16>
  %length = affine.apply affine_map<()[n, k] -> (n - k + 1)>()[%n, %k]
  %empty = tensor.empty(%length) : tensor<?xi32>
  %zeros = linalg.fill ins(%zero : i32) outs(%empty : tensor<?xi32>) -> tensor<?xi32>
  %0 = linalg.conv_1d ins(%padded, %taps : tensor<?xi16>, tensor<?xi16>)
                      outs(%zeros : tensor<?xi32>) -> tensor<?xi32>
  return %0 : tensor<?xi32>
}
