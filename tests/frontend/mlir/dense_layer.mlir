// Tensors, constants in place and as a resource, a helper, and locations from a Python front end.
#each = affine_map<(i) -> (i)>
#model = loc("model.py":70:1)
module @net {
  func.func private @relu(%x: tensor<2xf32>) -> tensor<2xf32> {
    %zero = arith.constant dense<0.0> : tensor<2xf32>
    %positive = arith.cmpf ogt, %x, %zero : tensor<2xf32>
    %y = arith.select %positive, %x, %zero : tensor<2xi1>, tensor<2xf32> loc("model.py":80:2)
    return %y : tensor<2xf32>
  }
  func.func @main(%input: tensor<3xf32> loc(#model)) -> tensor<1x2xf32> {
    %w = arith.constant dense<[[1.0, 2.0, 3.0], [-4.0, 5.0, -6.0]]> : tensor<2x3xf32>
    %bias = arith.constant dense_resource<bias> : tensor<2xf32>
    %sum = linalg.matvec ins(%w, %input : tensor<2x3xf32>, tensor<3xf32>)
                         outs(%bias : tensor<2xf32>) -> tensor<2xf32> loc(callsite("f(" at #model))
    %active = call @relu(%sum) : (tensor<2xf32>) -> tensor<2xf32>
    %scores = tensor.expand_shape %active [[0, 1]] output_shape [1, 2]
        : tensor<2xf32> into tensor<1x2xf32>
    return %scores : tensor<1x2xf32>
  }
}
{-# dialect_resources: { builtin: { bias: "0x040000000000803F00000040" } } #-}
