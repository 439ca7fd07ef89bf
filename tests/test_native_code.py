"""Building our C files, and keeping what was built."""

import pytest

from cgra import native_code
from cgra.errors import InputError


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.setenv("CGRA_CACHE", str(tmp_path / "cache"))
    path = tmp_path / "answer.c"
    path.write_text('#include "records.h"\nint answer(void) { return ANSWER; }\n')
    return path


def test_another_header_gives_another_library(source):
    libraries = [native_code.native_library(source, f"#define ANSWER {n}") for n in (6, 7)]
    assert [library.answer() for library in libraries] == [6, 7]


def test_a_damaged_library_in_the_cache_is_built_again(source, monkeypatch):
    builds = []
    monkeypatch.setattr(native_code, "_built", lambda *given: builds.append(given) or b"code" * 99)
    code = native_code.compiled_code(source, "", ())
    assert native_code.compiled_code(source, "", ()) == code
    assert len(builds) == 1
    (saved,) = (source.parent / "cache").iterdir()
    saved.write_bytes(saved.read_bytes()[:100])
    assert native_code.compiled_code(source, "", ()) == code
    assert len(builds) == 2


def test_a_failed_build_names_its_file(source):
    with pytest.raises(InputError, match=r"could not build answer\.c"):
        native_code.native_library(source)
