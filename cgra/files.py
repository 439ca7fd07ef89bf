"""Reading users' files and writing ours, with errors that name the place."""

import os
import runpy
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import platformdirs

from cgra.errors import InputError
from cgra.limits import MAX_FILE_BYTES
from cgra.wording import suggestion


def read_bytes(path: str | Path, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        with Path(path).open("rb") as file:
            data = file.read(limit + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {_cause(error)}") from None
    if len(data) > limit:
        raise InputError(f"{path} is larger than the limit of {limit >> 20} MiB")
    return data


def read_text(path: str | Path, limit: int = MAX_FILE_BYTES) -> str:
    """UTF-8 text, without a byte-order mark and with plain line ends."""
    try:
        text = read_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: this is not UTF-8 text", "save it as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def write_whole(path: str | Path, content: str | bytes) -> None:
    """Write the file, and the folders above it. A failure leaves any earlier file as it was."""
    data = content.encode() if isinstance(content, str) else content
    try:
        if Path(path).is_char_device() or Path(path).is_fifo():
            Path(path).write_bytes(data)
        else:
            _replace(real_path(path), data)
    except OSError as error:
        raise InputError(f"cannot write {path}: {_cause(error)}") from None


def _replace(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.parent / f".{uuid.uuid4().hex}.part"
    try:
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _cause(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error).lower()


def real_path(path: str | Path) -> Path:
    """Unlike `Path.resolve` it never raises, which leaves the message to the read or write."""
    return Path(os.path.realpath(path))


def cache_folder() -> Path:
    return Path(os.environ.get("CGRA_CACHE") or platformdirs.user_cache_path("cgra"))


def load_function(reference: str, base: Path = Path()) -> Callable[..., Any]:
    """Run the user's Python file, and return what `file.py:name` names."""
    file, _, name = reference.rpartition(":")
    if not file or not name.isidentifier():
        raise InputError(f"'{reference}' does not name a function", "write it as file.py:function")
    path = base / file
    read_bytes(path)
    try:
        defined = runpy.run_path(str(path), run_name=f"cgra_plugin_{path.stem}")
    except (Exception, SystemExit) as error:
        raise InputError(f"{path} failed to load: {type(error).__name__}: {error}") from error
    functions: dict[str, Callable[..., Any]] = {k: v for k, v in defined.items() if callable(v)}
    if name not in functions:
        raise InputError(f"{path} has no function '{name}'", suggestion(name, functions))
    return functions[name]
