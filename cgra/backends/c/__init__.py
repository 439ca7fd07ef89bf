"""Writes LLVM IR as C that means the same with pointers of 32 and of 64 bits."""
