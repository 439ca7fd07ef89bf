// Several results: one that starts from an argument, an argument itself, a tensor of rank 0, a number.
func.func @statistics(%x: tensor<?x6xi32>, %start: tensor<6xi32>)
    -> (tensor<6xi32>, tensor<?x6xi32>, tensor<i32>, index) {
  %c0 = arith.constant 0 : index
  %sums = linalg.reduce { arith.addi } ins(%x : tensor<?x6xi32>) outs(%start : tensor<6xi32>)
      dimensions = [0]
  %least = arith.constant dense<-2147483648> : tensor<i32>
  %most = linalg.reduce { arith.maxsi } ins(%sums : tensor<6xi32>) outs(%least : tensor<i32>)
      dimensions = [0]
  %rows = tensor.dim %x, %c0 : tensor<?x6xi32>
  return %sums, %x, %most, %rows : tensor<6xi32>, tensor<?x6xi32>, tensor<i32>, index
}
