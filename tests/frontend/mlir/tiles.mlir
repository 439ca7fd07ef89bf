// Loops that carry a tensor, and slices of it.
func.func @tiles(%x: tensor<4x8xi8>) -> tensor<8x4xi8> {
  %empty = tensor.empty() : tensor<8x4xi8>
  %transposed = scf.forall (%i) = (0) to (8) step (4) shared_outs(%all = %empty) -> tensor<8x4xi8> {
    %in = tensor.extract_slice %x[0, %i] [4, 4] [1, 1] : tensor<4x8xi8> to tensor<4x4xi8>
    %old = tensor.extract_slice %all[%i, 0] [4, 4] [1, 1] : tensor<8x4xi8> to tensor<4x4xi8>
    %new = linalg.transpose ins(%in : tensor<4x4xi8>) outs(%old : tensor<4x4xi8>) permutation = [1, 0]
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %new into %all[%i, 0] [4, 4] [1, 1]
          : tensor<4x4xi8> into tensor<8x4xi8>
    }
  }
  return %transposed : tensor<8x4xi8>
}
