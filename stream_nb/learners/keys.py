"""Categories, tags and words as keys: 53-bit hashes, which a float holds exactly.

A model keeps only keys, so a long string costs no more than a short one. Saved models depend on this hash.
"""

import unicodedata
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_nb.compiling import inlined, kernel
from stream_nb.learners.batch import Floats, Integers

# FNV-1a, with a final mix so that the low bits can index a table.
_SEED = np.uint64(0xCBF29CE484222325)
_PRIME = np.uint64(0x100000001B3)
_MIXER = np.uint64(0xD6E8FEB86659FD93)

_GAP, _SIGN = 0, -1
_REMEMBERED_KEYS, _REMEMBERED_LENGTH = 1 << 16, 100


@inlined
def _absorb(state: Any, unit: Any) -> Any:
    return (state ^ np.uint64(unit)) * _PRIME


@inlined
def _finish(state: Any) -> float:
    state = (state ^ (state >> np.uint64(32))) * _MIXER
    return float(np.int64((state ^ (state >> np.uint64(29))) >> np.uint64(11)))


@inlined
def hash_bytes(data: Any, start: int, end: int) -> float:
    state = _SEED
    for at in range(start, end):
        state = _absorb(state, data[at])
    return _finish(state)


@kernel(allocates=False)
def _hash_strings(data: bytes, lengths: Integers, keys: Floats) -> None:
    start = 0
    for string in range(len(lengths)):
        end = start + max(lengths[string], 0)
        keys[string] = hash_bytes(data, start, end) if lengths[string] >= 0 else np.nan
        start = end


def string_keys(data: bytes, lengths: Integers) -> Floats:
    """Return the keys of UTF-8 strings laid end to end. A length of -1 is a missing string."""
    keys = np.empty(len(lengths))
    _hash_strings(data, lengths, keys)
    return keys


def utf8(string: str) -> bytes:
    return string.encode(errors="surrogatepass")


class _RecentKeys(dict[str, float]):
    def __missing__(self, string: str) -> float:
        data = utf8(string)
        key: float = string_keys(data, np.array([len(data)])).item()
        if len(self) >= _REMEMBERED_KEYS:
            self.clear()
        if len(data) <= _REMEMBERED_LENGTH:
            self[string] = key
        return key


key_of = _RecentKeys().__getitem__


@cache
def _alphabet() -> NDArray[np.int32]:
    """By code point: a letter's lower case, `_SIGN` for what is a word by itself, or `_GAP`."""

    def role(character: str) -> int:
        category = unicodedata.category(character)
        unspaced = category == "Lo" and unicodedata.east_asian_width(character) == "W"
        if category in ("Sc", "So") or (unspaced and character < "\ua000"):
            return _SIGN
        return ord(character.lower()[0]) if category[0] in "LMN" else _GAP

    return np.array([role(chr(point)) for point in range(1 << 16)], np.int32)


@inlined
def _decode(data: bytes, at: int) -> tuple[int, int]:
    """Return the code point that starts at a byte, and where the next starts."""
    lead = int(data[at])
    if lead < 0x80:
        return lead, at + 1
    size = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    point = lead & (0x7F >> size)
    for following in range(at + 1, at + size):
        point = point << 6 | data[following] & 0x3F
    return point, at + size


@kernel(allocates=False)
def _hash_words(data: bytes, lengths: Integers, alphabet: Any, starts: Floats, tokens: Floats) -> int:
    at = used = 0
    for text in range(len(lengths)):
        first, end, state = used, at + lengths[text], _SEED
        while at < end:
            point, at = _decode(data, at)
            letter = alphabet[point] if point < len(alphabet) else _SIGN
            if letter > 0:
                state = _absorb(state, letter)
            if state != _SEED and (letter <= 0 or at == end):
                tokens[used], state = _finish(state), _SEED
                used += 1
            if letter == _SIGN:
                tokens[used] = _finish(_absorb(_SEED, point))
                used += 1
        starts[text] = first if used > first else np.nan
        tokens[used] = np.nan
        used += 1
    return used


def word_keys(data: bytes, lengths: Integers) -> tuple[Floats, Floats]:
    """Split texts into lower-case words. Return where each text's run of keys starts, and the runs."""
    starts, tokens = np.empty(len(lengths)), np.empty(len(data) + len(lengths))
    used = _hash_words(data, lengths, _alphabet(), starts, tokens)
    return starts, tokens[:used]
