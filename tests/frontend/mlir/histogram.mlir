memref.global "private" @counts : memref<4xi32> = uninitialized
memref.global "private" constant @weights : memref<4xi32> = dense<[1, 10, 100, 1000]>

func.func @histogram(%bins: memref<?xi8>, %step: index) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %bins, %c0 : memref<?xi8>
  %counts = memref.get_global @counts : memref<4xi32>
  %weights = memref.get_global @weights : memref<4xi32>
  scf.for %i = %c0 to %n step %step {
    %byte = memref.load %bins[%i] : memref<?xi8>
    %bin = arith.index_cast %byte : i8 to index
    %old = memref.load %counts[%bin] : memref<4xi32>
    %weight = memref.load %weights[%bin] : memref<4xi32>
    %new = arith.addi %old, %weight : i32
    memref.store %new, %counts[%bin] : memref<4xi32>
  }
  return
}
