func.func @search(%keys: memref<16xi32, 1>, %limit: i32) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : i32
  %found = scf.while (%i = %c0) : (index) -> index {
    %key = memref.load %keys[%i] : memref<16xi32, 1>
    %third = arith.ceildivsi %key, %c3 : i32
    %is_below = arith.cmpi slt, %third, %limit : i32
    scf.condition(%is_below) %i : index
  } do {
  ^bb0(%at: index):
    %next = arith.addi %at, %c1 : index
    scf.yield %next : index
  }
  return %found : index
}
