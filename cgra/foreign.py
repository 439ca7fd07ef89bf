"""Names a file in a format that we do not read, so that it is not reported as a broken one."""

import re
from pathlib import Path
from typing import NamedTuple

from cgra.errors import InputError


class _Format(NamedTuple):
    """A file is in it if it has one of the `suffixes`, or if its start matches `signature`."""

    name: str
    suffixes: str
    signature: bytes = b""
    way_out: str = ""


MORPHER_XML = "a Morpher graph in XML"

_TO_DOT = "write the graph as DOT"
_TO_IR = "compile it to LLVM IR (.ll)"
_TO_ONNX = "export it as .onnx"
_TO_SOURCE = "give its source, or LLVM IR from `clang -g -S -emit-llvm`"
_XML = rb"\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)*+"

# Dialects of XML come before XML itself.
_FORMATS = (
    _Format(MORPHER_XML, "", _XML + rb"<(MutexBB|DFG)\b", "give it to `cgra map` as NAME.xml"),
    _Format("a GraphML graph", ".graphml", _XML + rb"<graphml\b", _TO_DOT),
    _Format("a CGRA-ME architecture in XML", "", _XML + rb"<(CGRA|cgra)\b"),
    _Format("HTML", ".html .htm", rb"(?i)\s*<(!doctype html|html)\b"),
    _Format("XML", ".xml .gexf .svg", rb"\s*<(\?xml|!--|\w+[^>\n]*>)"),
    _Format("a GML graph", ".gml", way_out=_TO_DOT),
    _Format(
        "MLIR",
        ".mlir .mlirbc",
        rb"ML\xefR|(\s*(//|#\w+ = )[^\n]*\n)*\s*(module( attributes)? \{|func\.func )",
        "give it as text in a file NAME.mlir, which `mlir-opt` writes",
    ),
    _Format("an ONNX model", ".onnx", way_out="give it as the kernel"),
    _Format("a trained network", ".ort .tflite .pt .pth .pb .h5 .keras", way_out=_TO_ONNX),
    _Format("Python", ".py .pyc .ipynb", way_out="to run a C kernel from Python, call cgra.run"),
    _Format("Fortran", ".f .for .ftn .f77 .f90 .f95 .f03 .f08", way_out=_TO_IR),
    _Format("Rust", ".rs", way_out=_TO_IR),
    _Format("Zig", ".zig", way_out=_TO_IR),
    _Format("CUDA", ".cu .cuh .ptx"),
    _Format("OpenCL", ".cl"),
    _Format("MATLAB or Objective-C", ".m"),
    _Format("Julia", ".jl"),
    _Format("Java", ".java"),
    _Format("Scala", ".scala"),
    _Format("Go", ".go"),
    _Format("Verilog", ".v .sv .vh .svh"),
    _Format("VHDL", ".vhd .vhdl"),
    _Format("assembly", ".s .asm", way_out=_TO_SOURCE),
    _Format("WebAssembly", ".wasm .wat", rb"\x00asm", _TO_SOURCE),
    _Format(
        "machine code",
        ".o .obj .a .so .lib .dll .dylib .exe .elf",
        rb"\x7fELF|!<arch>\n|\xcf\xfa\xed\xfe",
        _TO_SOURCE,
    ),
    _Format("a data file", ".csv .tsv .npy .npz .mat .wav .xlsx", rb"\x93NUMPY"),
    _Format("TOML", ".toml"),
    _Format("a PDF", ".pdf", rb"%PDF-"),
    _Format("an image", ".png .jpg .jpeg", rb"\x89PNG"),
    _Format("an archive", ".zip .tar .gz .tgz .xz .bz2", rb"PK\x03\x04|\x1f\x8b", "unpack it"),
)
_HEAD_BYTES = 1024


def refuse_foreign(path: Path, wanted: str, besides: tuple[str, ...] = ()) -> None:
    """Raise if the file is in a known format, `besides` these. `wanted` says what to give."""
    if (found := _format_of(path)) and found.name not in besides:
        hint = f"{found.way_out}; or else {wanted}" if found.way_out else wanted
        raise InputError(f"{path}: this is {found.name}, which cgra does not read here", hint)


def _format_of(path: Path) -> _Format | None:
    try:
        # A pipe can be read only once, and a file that is missing gets its reader's message.
        if not path.is_file():
            return None
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES).removeprefix(b"\xef\xbb\xbf")
    except OSError:
        return None
    by_content = (f for f in _FORMATS if f.signature and re.match(f.signature, head, re.DOTALL))
    by_name = (f for f in _FORMATS if path.suffix.lower() in f.suffixes.split())
    return next(by_content, None) or next(by_name, None)
