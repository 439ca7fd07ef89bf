"""The passes of `mlir-opt` that lead to the LLVM dialect.

A pass or an option that a version lacks is left out, so a list may have two names for one thing.
"""

import re
from collections.abc import Iterable, Set

_INLINING = ("inline", "symbol-dce")
_TO_BUFFERS = (
    "convert-elementwise-to-linalg",
    # A C programmer would not store each step of a formula in an array either.
    "linalg-fuse-elementwise-ops",
    *("resolve-shaped-type-result-dims", "canonicalize", "eliminate-empty-tensors"),
    "empty-tensor-to-alloc-tensor",
    "one-shot-bufferize bufferize-function-boundaries allow-return-allocs create-deallocs=false "
    "allow-return-allocs-from-loops function-boundary-type-conversion=identity-layout-map",
    "convert-bufferization-to-memref",
)
_CLEANING = ("canonicalize", "cse", "canonicalize")
_TO_LOOPS = (
    "buffer-loop-hoisting",
    # What fits stays off the heap, as a C kernel's local arrays do.
    "promote-buffers-to-stack max-alloc-size-in-bytes=16384",
    *("convert-linalg-to-loops", "scf-forall-to-for", "expand-realloc"),
    *("lower-vector-multi-reduction", "lower-vector-mask"),
    *("convert-vector-to-scf full-unroll", "affine-expand-index-ops", "fold-memref-alias-ops"),
    *("memref-expand", "expand-strided-metadata", "lower-affine", "convert-complex-to-standard"),
)
_TO_LLVM = (
    *("convert-vector-to-llvm", "convert-math-to-llvm", "convert-math-to-funcs"),
    *("convert-math-to-libm", "convert-scf-to-cf", "convert-vector-to-llvm"),
    *("convert-complex-to-llvm", "finalize-memref-to-llvm", "convert-memref-to-llvm"),
    *("convert-arith-to-llvm", "convert-index-to-llvm", "convert-func-to-llvm"),
    *("convert-cf-to-llvm", "convert-ub-to-llvm", "reconcile-unrealized-casts"),
    "ensure-debug-info-scope-on-llvm-func",
)
# After a colon it is only the type of a global's values.
_TENSOR_VALUE = re.compile(r"(?<!: )tensor<")
# Only these need `arith-expand`, which also takes the sign of zero out of `arith.maximumf`.
_EXPANDED = re.compile(r'"arith\.(ceil|floor)div')


def to_buffers(flags: Set[str], module: str) -> list[str]:
    """Inlines all functions, and gives each tensor a memref.

    Some versions cannot bufferize a function with two returns, even if it has no tensor.
    """
    to_buffers = _TO_BUFFERS if _TENSOR_VALUE.search(module) else ()
    return _pipeline((*_INLINING, *to_buffers, *_CLEANING), flags)


def to_llvm(flags: Set[str], module: str) -> list[str]:
    expand = ["arith-expand"] if _EXPANDED.search(module) else []
    return _pipeline((*_TO_LOOPS, *expand, *_TO_LLVM), flags)


def _pipeline(passes: Iterable[str], flags: Set[str]) -> list[str]:
    pipeline = []
    for name, *options in map(str.split, passes):
        known = " ".join(each for each in options if each.partition("=")[0] in flags)
        if name in flags:
            pipeline.append(f"{name}={known}" if known else name)
    return pipeline
