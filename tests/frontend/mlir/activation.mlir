#each = affine_map<(i) -> (i)>
func.func @activation(%x: memref<12xf32>, %y: memref<12xf32>) {
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%x : memref<12xf32>) outs(%y : memref<12xf32>) {
  ^bb0(%in: f32, %old: f32):
    %size = math.absf %in : f32
    %root = math.sqrt %size : f32
    %squashed = math.tanh %in : f32
    %grown = math.exp %squashed : f32
    %new = arith.maximumf %root, %grown : f32
    linalg.yield %new : f32
  }
  return
}
