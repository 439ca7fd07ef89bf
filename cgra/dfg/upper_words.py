"""Results that leave the array in several words.

The result's own live-out is its lowest word. Each further word is a live-out whose name says which
result it belongs to, and at which bit. The host extends each word as it would any live-out, shifts
it to that bit, and joins them all with `or`. Only the top word may be `signed`.
"""

from collections.abc import Iterable, Iterator, Sequence

from cgra.dfg.ops.llvm_text import Emitter

# A result's own name is an LLVM value's, or one of the front end's, so none starts like this.
UPPER_WORD = "cgra.upper"


def upper_word_name(result: int, lowest_bit: int) -> str:
    return f"{UPPER_WORD}.{result}.{lowest_bit}"


def words_of_result(names: Iterable[str], result: int) -> Iterator[tuple[int, int]]:
    """Each word's position among the live-outs of these names, and its lowest bit."""
    yield result, 0
    for position, name in enumerate(names):
        stem, _, lowest_bit = name.rpartition(".")
        if stem == f"{UPPER_WORD}.{result}" and lowest_bit.isdecimal():
            yield position, int(lowest_bit)


def emit_joined(out: Emitter, words: Sequence[tuple[str, int]], width: int) -> str:
    """A result of `width` bits as an `i64`, from its extended words and their lowest bits."""
    (joined, _), *uppers = words
    for word, lowest_bit in uppers:
        placed = out.value(f"shl i64 {word}, {lowest_bit}")
        joined = out.value(f"or i64 {joined}, {placed}")
    return out.resize(out.resize(joined, 64, width), width, 64) if uppers else joined
