"""Builds the native programs of a kernel: checked, reference and host."""

import re
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from cgra.errors import InputError
from cgra.frontend.c.symbols import require_resolved
from cgra.frontend.kernel import Kernel
from cgra.limits import MAX_ARRAY_BYTES
from cgra.llvmir.data_layout import DataLayout
from cgra.llvmir.module import Module
from cgra.llvmir.reader import read_module
from cgra.llvmir.syntax import NAME
from cgra.runtime.build import (
    changes,
    checking,
    entry,
    environment,
    jumps,
    tracking,
    transfers,
    undefined,
)
from cgra.runtime.build.instrumenting import library_functions
from cgra.runtime.build.jit import RESERVED, Library, machine_code, support
from cgra.runtime.build.launches import launch_modules
from cgra.runtime.build.statics import RESULT, Image, StaticObject, Statics
from cgra.runtime.data.elements import BYTE, dtype_of, is_result
from cgra.runtime.data.inputs import Inputs
from cgra.runtime.request import CpuLoop, Invocation, Mapped

FUNCTIONS = "cgra.functions"
# What a process may use and still be as new afterwards. Those that fail end the process.
_STATELESS = re.compile(
    r"llvm\.(?!x86|aarch64|set).*|mem(cpy|move|set|cmp|chr)|bcmp|strn?(len|cmp|cpy|cat)|l*abs"
    r"|(malloc|calloc|realloc|aligned_alloc|free|_Zn[wa]m|_Zd[la]Pvm?)|s?rand"
    r"|(f|sn?)?printf|f?puts|putchar|fputc|fwrite|stdout|stderr|abort|exit|__assert_fail"
    r"|(a?(sin|cos|tan)h?|sincos|atan2|exp(2|10|m1)?|log(2|10|1p)?|pow|sqrt|cbrt|hypot|erfc?|fmod"
    r"|fabs|fmin|fmax|fma|floor|ceil|trunc|l*round|l*rint|nearbyint|copysign|ldexp|frexp|modf)f?"
    r"|__errno_location"
)
_ALIAS = re.compile(rf"(@{NAME}) = [\w ]*\balias .*?, (?:ptr )?(@{NAME}$|getelementptr .*)")


class Programs:
    """The machine code of one kernel: its checked, reference and host programs.

    They all have their globals, locals and heap blocks at the same addresses.
    """

    def __init__(self, kernel: Kernel) -> None:
        require_resolved(kernel)
        self.kernel = kernel
        self.sites = tracking.Sites()
        self._statics = Statics()
        module = read_module(kernel.ir)
        self._locals = tracking.locals_of(module)
        if kernel.scheduled_ir:
            # It was optimised apart, so its local arrays may have other names.
            self._locals |= tracking.locals_of(read_module(kernel.scheduled_ir))
        self.functions = [symbol for symbol, each in module.functions.items() if each.blocks]
        self.result = self._statics.add(self._result(module))
        self._globals = self._place_globals(module)
        self.trackable = bool(kernel.entry) and changes.is_trackable(module)
        self.stateless = not kernel.entry and self._is_stateless(module)
        # Each program has its labels elsewhere, so these constants differ from the start.
        self.label_tables = {
            region.address
            for symbol, region in self._globals.items()
            if region.constant and "blockaddress(" in module.variables[symbol].initial
        }

    @property
    def has_locals(self) -> bool:
        return bool(self._locals)

    @property
    def addresses(self) -> dict[str, int]:
        """Of the globals, by symbol."""
        return {symbol: region.address for symbol, region in self._globals.items()}

    def image(self, inputs: Inputs, program: Invocation) -> Image:
        variables = {region.name: region for region in self._globals.values()}
        argv = (self.kernel.name, *program.argv) if self.kernel.entry else ()
        return Image(self._statics, variables, inputs, argv)

    @cached_property
    def checked(self) -> Library:
        module = read_module(self.kernel.ir)
        checking.add_checks(module, self.sites)
        return self._link(module, (), optimise=False)

    @cached_property
    def noting_undefined(self) -> Library:
        module = read_module(self.kernel.ir)
        undefined.add_notes(module, self.sites)
        return self._link(module, (), optimise=False)

    @cached_property
    def reference(self) -> Library:
        return self._link(read_module(self.kernel.ir), ())

    def host(
        self,
        ir: str,
        loops: Sequence[Mapped | CpuLoop],
        is_staged: bool = False,
        only_counts: bool = False,
        is_short: bool = False,
    ) -> Library:
        """A program that `only_counts` is not optimised, which would take longer than its run.

        Nor are the launches of one that `is_short`. The kernel's own code is compiled just as the
        reference is.
        """
        if ir == self.kernel.ir and not loops:
            return self.reference
        module = read_module(ir)
        if is_staged:
            positions = [each.manifest.region_live_ins if each.manifest else () for each in loops]
            transfers.report_steering(module, self.kernel.symbol, positions)
        if any(isinstance(loop, Mapped) for loop in loops):
            environment.guard_launches(module, self.kernel)
        launches = [machine_code(each, not is_short) for each in launch_modules(loops, is_staged)]
        return self._link(module, launches, not only_counts, is_staged)

    def _is_stateless(self, module: Module) -> bool:
        """Whether a run changes nothing but the shared memory, so that its process can run anew."""
        unmoved = {symbol for symbol, each in module.variables.items() if not each.constant}
        outside = library_functions(module) | (unmoved - self._globals.keys())
        return all(map(_STATELESS.fullmatch, outside)) and " asm " not in self.kernel.ir

    def _result(self, module: Module) -> StaticObject:
        returns = self.kernel.returns
        type = self.kernel.return_type
        for parameter in () if self.kernel.entry else self.kernel.parameters:
            for attribute in parameter.attributes:
                if is_result([attribute]):
                    returns = parameter.element
                    type = attribute[len("sret(") : -1]
        size = 0 if type == "void" else DataLayout(module.types).size(type)
        if returns is not None and returns.size == size:
            return StaticObject(RESULT, 0, dtype_of(returns), ())
        if returns is not None and returns.type == "struct" and size:
            # In registers, a struct may have more or less padding at its end.
            return StaticObject(
                RESULT, 0, dtype_of(replace(returns, size=max(size, returns.size))), ()
            )
        return StaticObject(RESULT, 0, BYTE, (size,))

    def _place_globals(self, module: Module) -> dict[str, StaticObject]:
        described = {each.symbol: each for each in self.kernel.globals}
        regions = {}
        for variable in tracking.movable(module):
            each = described[variable.symbol]
            if each.size > MAX_ARRAY_BYTES:
                raise InputError(
                    f"{self.kernel.path}: '{each.name}' has {each.size:,} bytes, "
                    f"and the limit is {MAX_ARRAY_BYTES:,}"
                )
            typed = (dtype_of(each.element), each.shape) if each.size else (BYTE, (0,))
            alignment = max(64, tracking.alignment(" ".join(variable.suffix)))
            region = StaticObject(each.name, 0, *typed, constant=variable.constant)
            regions[variable.symbol] = self._statics.add(region, alignment)
        return regions

    def _link(
        self,
        module: Module,
        others: Sequence[bytes],
        optimise: bool = True,
        is_staged: bool = False,
    ) -> Library:
        defined = {symbol for symbol, each in module.functions.items() if each.blocks}
        defined |= {symbol for symbol, each in module.variables.items() if each.initial}
        imports = {name: address for name, address in support().items() if name not in defined}
        imports |= self.addresses
        imports["cgra_exit"] = support()["exit"]
        text = self._complete(module, is_staged)
        codes = [machine_code(text, optimise), *others]
        return Library(codes, imports, [entry.PREPARE, entry.RUN, FUNCTIONS])

    def _complete(self, module: Module, is_staged: bool) -> str:
        kernel = module.functions[self.kernel.symbol]
        if self.kernel.entry:
            runner = entry.program_call(module.functions[self.kernel.entry])
            entry.watch_kernel(kernel, self.result.address)
        else:
            runner = entry.kernel_call(kernel, self.kernel.parameters, self.result.address)
        mover = tracking.LocalMover(module, self.sites, self._locals)
        for function in module.functions.values():
            if function.blocks:
                mover.move(function)
                jumps.note_landings(function)
        if self.trackable:
            changes.lend_to_the_system(module)
        if is_staged:
            transfers.report_accesses(module)
        preparation = entry.preparation(module, tracking.move_globals(module, self._globals))
        _detach(module)
        parts = (changes, checking, entry, environment, jumps, tracking, transfers, undefined)
        declarations = [line for part in parts for line in part.DECLARATIONS]
        table = entry.function_table(FUNCTIONS, self.functions, module)
        text = _printed(module)
        return "\n".join([text, *declarations, preparation, runner, table])


_recent: deque[Programs] = deque(maxlen=8)


def programs_of(kernel: Kernel) -> Programs:
    """Sweeps and retries run one kernel many times."""
    programs = next((each for each in tuple(_recent) if each.kernel == kernel), None)
    if programs is None:
        _recent.append(programs := Programs(kernel))
    return programs


def _detach(module: Module) -> None:
    """What is declared may lie far from the code, and debug information would only cost time."""
    for function in module.functions.values():
        function.prefix = [word for word in function.prefix if word not in ("dso_local", "hidden")]
    for variable in module.variables.values():
        variable.prefix = [word for word in variable.prefix if word not in ("dso_local", "hidden")]
    for name, node in module.metadata.items():
        module.metadata[name] = node.replace("emissionKind: FullDebug", "emissionKind: NoDebug")


def _printed(module: Module) -> str:
    """Without the linker's own names, and without aliases, which cannot name a moved variable."""
    reserved = (module.functions | module.variables).keys() & RESERVED
    renamed = {f"@{symbol}": f"@cgra.{symbol}" for symbol in reserved}
    aliases = {line: found for line in module.lines if (found := _ALIAS.match(line))}
    renamed |= {found[1]: found[2] for found in aliases.values()}
    module.lines = [line for line in module.lines if line not in aliases]
    if not renamed:
        return str(module)
    # A string is matched whole, so that nothing in it is taken for a name.
    return re.sub(rf'@{NAME}|"[^"]*"', lambda name: renamed.get(name[0], name[0]), str(module))
