!window = memref<3x4xi32, strided<[10, 2], offset: 5>>
!by_columns = memref<?x?xi32, strided<[1, ?], offset: ?>>
!mapped = memref<3x4xi32, affine_map<(i, j) -> (i * 8 + j + 1)>>
func.func @strided(%window: !window, %columns: !by_columns, %sum: !mapped) {
  linalg.add ins(%window, %columns : !window, !by_columns) outs(%sum : !mapped)
  memref.copy %window, %columns : !window to !by_columns
  return
}
