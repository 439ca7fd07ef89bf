"""Loads the C core, and declares its functions."""

from contextlib import suppress
from ctypes import CDLL, c_int, c_int64, c_uint64, c_void_p
from functools import cache
from pathlib import Path

from cgra.mapper.place.native.records import c_header
from cgra.native_code import native_library

# Each function's result, and then its parameters.
_FUNCTIONS = {
    "network_new": (c_void_p, c_void_p),
    "network_free": (None, c_void_p),
    "graph_new": (c_void_p, c_void_p, c_void_p),
    "graph_free": (None, c_void_p),
    "placer_new": (c_void_p, c_void_p, c_void_p),
    "placer_copy": (c_void_p, c_void_p, c_uint64),
    "placer_free": (None, c_void_p),
    "placer_run": (None, c_void_p, c_int64, c_void_p),
    "placer_confine": (None, c_void_p, c_int, c_int),
    "placer_move_accesses": (None, c_void_p, *[c_int] * 4, *[c_void_p] * 3),
    "placer_withdraw": (None, c_void_p),
    "placer_places": (None, c_void_p, c_void_p, c_void_p),
    "placer_paths": (c_int64, c_void_p, c_void_p, c_void_p),
}


@cache
def core() -> CDLL:
    """A call into it lets other threads run."""
    flags = ("-fvisibility=hidden", *_vector_flags())
    library = native_library(Path(__file__).with_name("core.c"), c_header(), flags)
    for name, (result, *parameters) in _FUNCTIONS.items():
        function = getattr(library, name)
        function.restype = result
        function.argtypes = parameters
    return library


def _vector_flags() -> list[str]:
    """AVX2 takes sixteen costs at once, where plain x86-64 takes eight."""
    with suppress(OSError), open("/proc/cpuinfo") as description:
        for line in description:
            if line.startswith("flags"):
                return ["-mavx2"] if "avx2" in line.split() else []
    return []
