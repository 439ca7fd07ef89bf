"""From MLIR to LLVM IR, by the tools that the user has installed."""
