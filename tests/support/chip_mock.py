"""Runs the C file of `cgra build` on this machine, against a mock of the chip's registers."""

import ctypes
from contextlib import suppress
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np

from cgra.native_code import native_library
from cgra.sim.launch import Segment
from cgra.sim.sequenced.machine import Machine

REGISTERS = 0x1000
CONTEXT_MEMORY = 0x2000
_WRITE = ctypes.CFUNCTYPE(None, ctypes.c_uint32, ctypes.c_uint32)
_READ = ctypes.CFUNCTYPE(ctypes.c_uint32, ctypes.c_uint32)
_CTYPES = {"f32": ctypes.c_float, "f64": ctypes.c_double} | {
    f"{sign}{bits}": getattr(ctypes, f"c_{name}{bits}")
    for sign, name in (("i", "int"), ("u", "uint"))
    for bits in (8, 16, 32, 64)
}
_WRAPPER = f"""
void (*mock_write)(unsigned, unsigned);
unsigned (*mock_read)(unsigned);
#define CGRA_REGISTERS {REGISTERS}
#define CGRA_CONTEXT_MEMORY {CONTEXT_MEMORY}
#define CGRA_WRITE mock_write
#define CGRA_READ mock_read
#include "FILE"
extern __attribute__((visibility("hidden"))) char __ehdr_start[], _end[];
void *mock_image[] = {{__ehdr_start, _end}};
"""


class Firmware:
    """The built file of a folder as a library. `chip` has `write`, `read` and `segments`.

    The array's addresses are the low 32 bits of this machine's.
    """

    def __init__(self, folder, chip):
        (source,) = Path(folder).glob("*_cgra.c")
        wrapper = source.with_name("wrapper.c")
        wrapper.write_text(f"/* {folder} */" + _WRAPPER.replace("FILE", source.name))
        self.library = native_library(wrapper)
        self._chip = chip
        self._callbacks = _WRITE(chip.write), _READ(chip.read)
        for name, callback in zip(("mock_write", "mock_read"), self._callbacks, strict=True):
            pointer = ctypes.cast(callback, ctypes.c_void_p).value
            ctypes.c_void_p.in_dll(self.library, name).value = pointer
        start, end = (ctypes.c_void_p * 2).in_dll(self.library, "mock_image")
        self.share_bytes(start, end - start)

    def share_bytes(self, address, size):
        data = np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(address))
        self._chip.segments.append(Segment("", address % 2**32, data))

    def call(self, name, *arguments, returns=ctypes.c_int):
        """Arrays are numpy's, and the array can reach all of the ones that they are views of."""
        given = []
        for each in arguments:
            if isinstance(each, np.ndarray):
                whole = each if each.base is None else each.base
                self.share_bytes(whole.ctypes.data, whole.nbytes)
                each = ctypes.c_void_p(each.ctypes.data)
            given.append(each)
        function = getattr(self.library, name)
        function.restype = returns
        return function(*given)


class MockChip:
    """The registers and the context memory of the 4 × 4 chip, with our simulator behind them.

    It is busy for a few reads after each request, and only then does the work.
    """

    def __init__(self, fabric):
        self.fabric = fabric
        self.segments = []
        self.runs = []
        self.written = {}
        self.context_writes = 0
        self._machine = None
        self._number = 0
        self._busy_reads = 0

    def write(self, address, word):
        self.written[address] = word
        self.context_writes += address >= CONTEXT_MEMORY
        if address == REGISTERS + 4:
            # As on the chip, the PEs keep what they have unless the number changes.
            if word != self._number:
                self._machine = Machine(self.fabric, self._program(word))
            self._number = word
            self._busy_reads = 5

    def read(self, address):
        if not self._busy_reads:
            return 0
        self._busy_reads -= 1
        if not self._busy_reads:
            pointers = [self.written.get(REGISTERS + 8 + 4 * at, 0) for at in range(8)]
            self.runs.append(self._machine.run(self.segments, pointers[::2], pointers[1::2], 10**6))
        is_accepted = self._busy_reads < 3
        return 0b1111 * is_accepted if address == REGISTERS else self._number * (not is_accepted)

    def _program(self, number):
        descriptor = self.written[CONTEXT_MEMORY + 2048 + 4 * number]
        assert descriptor >> 12 == 0b1111
        start, length = descriptor >> 5 & 127, (descriptor & 31) + 1

        def word(row, col, at):
            return self.written[CONTEXT_MEMORY + 512 * row + 4 * (start + col * length + at)]

        return [[word(pe // 4, pe % 4, at) for pe in range(16)] for at in range(length)]


def check_against_run(result, firmware):
    """Calls the kernel on the inputs of a run, and expects that run's results."""
    kernel = result.kernel
    inputs = result.request.inputs[0]
    trial = result.shown_trial
    buffers = {name: np.array(data) for name, data in inputs.buffers.items()}
    for link in inputs.links:
        pointers = reduce(getitem, link.path, buffers[link.holder])
        target = buffers[link.target]
        pointers[...] = target.ctypes.data + pointers * target.itemsize
    variables = {}
    for each in kernel.globals:
        with suppress(ValueError):
            data = (ctypes.c_uint8 * each.size).in_dll(firmware.library, each.symbol)
            variables[each.name] = np.ctypeslib.as_array(data)
    for name, data in inputs.globals.items():
        variables[name][:] = np.frombuffer(data.tobytes(), np.uint8)
    arguments = {}
    for parameter in kernel.parameters:
        given = inputs.arguments[parameter.name]
        if isinstance(given, int):
            arguments[parameter.name] = _CTYPES[parameter.element.type].from_buffer_copy(
                given.to_bytes(8, "little")
            )
        else:
            whole = (buffers | variables)[given.buffer].reshape(-1).view(np.uint8)
            arguments[parameter.name] = whole[given.offset :]
    returns = _CTYPES.get(kernel.returns.type if kernel.returns else "")
    returned = firmware.call(kernel.name, *arguments.values(), returns=returns)
    if returns:
        assert repr(returned) == repr(trial.returned)
    compared = trial.outputs.keys() - {link.holder for link in inputs.links}
    for name, found in (variables | arguments).items():
        if name in compared and isinstance(found, np.ndarray):
            expected = trial.outputs[name]
            # By their texts, padding does not count and a NaN equals a NaN.
            typed = found[: expected.nbytes].view(expected.dtype).reshape(expected.shape)
            assert repr(typed.tolist()) == repr(expected.tolist()), name
