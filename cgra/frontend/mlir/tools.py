"""Finds and runs `mlir-opt` and `mlir-translate`.

Which ones is a fact about the machine, so the environment says it and no run config can. A config
that somebody else wrote thus never chooses a program here, and the same one works on any machine.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cgra.errors import InputError
from cgra.limits import MAX_COMPILE_SECONDS

SETTING = "CGRA_MLIR"
# Older ones have typed pointers, and no `func` dialect.
OLDEST = 16

_HOW_TO_GET = (
    "install them, as with `apt install mlir-19-tools` or `conda install -c conda-forge mlir`, "
    f"or set {SETTING} to their folder"
)
_OPT = re.compile(r"mlir-opt(-\d+)?")


class RejectedError(Exception):
    """A tool has failed. The argument is what it printed."""


@dataclass(frozen=True)
class MlirTools:
    """The two programs of one installation."""

    opt: Path
    translate: Path

    @cached_property
    def version(self) -> str:
        """Such as `19.1.7`, or "" if the program does not say."""
        found = re.search(r"version (\d+\.\S+)", _said(self.opt, "--version"))
        return found[1] if found else ""

    @cached_property
    def flags(self) -> frozenset[str]:
        """The names of its passes and of their options, which change between versions."""
        return frozenset(re.findall(r"(?m)^ +--([-\w]+)", _said(self.opt, "--help")))

    def fingerprint(self) -> list[str]:
        """A build from source keeps its version, so the files count too."""
        files = [(path.resolve(), path.stat()) for path in (self.opt, self.translate)]
        return [self.version, *(f"{path} {at.st_size} {at.st_mtime_ns}" for path, at in files)]

    def optimise(self, text: str, passes: Sequence[str] = ()) -> str:
        """The module after the passes, in the generic form."""
        printing = ("op-generic", "debuginfo", "local-scope")
        options = [f"--mlir-print-{each}" for each in printing]
        options += ["--mlir-disable-threading", *(f"--{each}" for each in passes)]
        return _run(self.opt, options, text)

    def to_llvm_ir(self, text: str) -> str:
        return _run(self.translate, ["--mlir-to-llvmir"], text)


def find_tools(needed_by: Path) -> MlirTools:
    """Those that the setting names, or else the plain names on the path, or else the newest."""
    setting = os.environ.get(SETTING, "").strip()
    tools = next(_installed(setting), None)
    if tools is None:
        where = f"as {SETTING}={setting} names them" if setting else "on the path"
        raise InputError(
            f"{needed_by}: MLIR needs `mlir-opt` and `mlir-translate`, which are not found {where}",
            f"{SETTING} takes their folder, or a version on the path, such as 19"
            if setting
            else _HOW_TO_GET,
        )
    if tools.version and int(tools.version.partition(".")[0]) < OLDEST:
        raise InputError(
            f"{needed_by}: {tools.opt} is version {tools.version}, and the oldest that works is "
            f"{OLDEST}",
            _HOW_TO_GET.replace("them", "newer tools", 1),
        )
    return tools


def _installed(setting: str) -> Iterator[MlirTools]:
    is_folder = bool(setting) and not setting.isdecimal()
    folders = [os.path.expanduser(setting)] if is_folder else os.get_exec_path()
    suffixes = [f"-{setting}"] if setting.isdecimal() else _suffixes(folders)
    for suffix in suffixes:
        for folder in folders:
            opt = shutil.which(f"mlir-opt{suffix}", path=folder)
            translate = shutil.which(f"mlir-translate{suffix}", path=folder)
            if opt and translate:
                yield MlirTools(Path(opt).absolute(), Path(translate).absolute())


def _suffixes(folders: Sequence[str]) -> list[str]:
    names = (path.name for folder in folders for path in Path(folder).glob("mlir-opt-*"))
    versions = {found[1] for name in names if (found := _OPT.fullmatch(name))}
    return ["", *sorted(versions, key=lambda suffix: int(suffix[1:]), reverse=True)]


def _said(program: Path, option: str) -> str:
    try:
        return _run(program, [option], "")
    except RejectedError as failure:
        raise InputError(f"{program} does not run: {failure}".strip(), _HOW_TO_GET) from None


def _run(program: Path, options: Sequence[str], text: str) -> str:
    try:
        done = subprocess.run(
            [program, *options],
            input=text.encode(),
            capture_output=True,
            timeout=MAX_COMPILE_SECONDS,
        )
    except OSError as error:
        raise InputError(f"cannot run {program}: {error.strerror}", _HOW_TO_GET) from None
    except subprocess.TimeoutExpired:
        raise RejectedError(f"it took more than {MAX_COMPILE_SECONDS} s") from None
    if done.returncode:
        raise RejectedError(done.stderr.decode(errors="replace"))
    return done.stdout.decode(errors="replace")
