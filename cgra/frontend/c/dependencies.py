"""All that a compile depends on, as the preprocessor finds it today.

A list of the files that an earlier compile read is not enough. The result also depends on files
that were not there (`__has_include`, a header that would hide another), on where links lead, and
on the clock (`__DATE__`). So, as in ccache's preprocessor mode, the preprocessor is asked again.
"""

import hashlib
from collections.abc import Iterator

from cgra.files import read_bytes
from cgra.frontend.c import clang
from cgra.frontend.kernel import Source
from cgra.frontend.translation import translator_of


def fingerprint(source: Source) -> list[str]:
    """Equal on two occasions only if compiling `source` gives the same kernel on both."""
    return [hashlib.sha256(content).hexdigest() for content in _contents(source)]


def _contents(source: Source) -> Iterator[bytes]:
    if translator := translator_of(source.path):
        yield from (each.encode() for each in translator.fingerprint(source))
    for path in (source.path, *source.sources):
        yield b"" if source.stand_in_for(path) else read_bytes(path)
        if clang.language_of(path, source):
            preprocessed = clang.preprocess(path, source)
            yield preprocessed.text
            # The text has lost its columns, which the debug information and source_location keep.
            for file in preprocessed.files:
                yield from (file.encode(errors="surrogateescape"), read_bytes(file))
