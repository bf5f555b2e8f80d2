"""Turn a line of short text cells into one byte each, and recode those bytes."""

import numpy as np

from qtlcli.kernels.jit import helper, kernel

SLOTS = 1024  # of the open-addressed table of known cells


@helper
def _slot(keys: np.ndarray, key: np.uint64) -> int:
    slot = np.int64((key * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(54))
    while keys[slot] != key and keys[slot] != 0:
        slot = (slot + 1) % SLOTS
    return int(slot)


@kernel
def find_slot(keys: np.ndarray, key: np.uint64) -> int:
    """Where `key` is in the table, or the free slot where it belongs."""
    return _slot(keys, key)


@kernel
def encode_cells(text: np.ndarray, delimiter: int, keys: np.ndarray, codes: np.ndarray, out: np.ndarray) -> bool:
    """Fill `out` with each cell's code. False unless the cells are all known, and exactly as many.

    `text` ends with the delimiter. A cell's key is a 1 followed by its bytes, of which there are at most seven.
    """
    filled, length, key = 0, 0, np.uint64(1)
    for byte in text:
        if byte != delimiter:
            key = (key << np.uint64(8)) | np.uint64(byte)
            length += 1
            continue
        slot = _slot(keys, key)
        if length > 7 or keys[slot] == 0 or filled == len(out):
            return False
        out[filled] = codes[slot]
        filled, length, key = filled + 1, 0, np.uint64(1)
    return filled == len(out)


@kernel
def spell_rows(which: np.ndarray, words: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The bytes of a table whose cells (rows x columns) are `which` of the `words`, each ending with a delimiter.

    Word i is from `starts[i]` to the next. A row's last delimiter becomes a newline.
    """
    size = 0
    for word in which.flat:
        size += starts[word + 1] - starts[word]
    text, filled = np.empty(size, np.uint8), 0
    for row in which:
        for word in row:
            for at in range(starts[word], starts[word + 1]):
                text[filled] = words[at]
                filled += 1
        text[filled - 1] = 10
    return text


@kernel
def count_codes(codes: np.ndarray, counts: np.ndarray) -> None:
    """counts[marker, code] += 1, for codes of shape markers x lines."""
    for marker in range(codes.shape[0]):
        for line in range(codes.shape[1]):
            counts[marker, codes[marker, line]] += 1


@kernel
def recode(codes: np.ndarray, meaning: np.ndarray) -> None:
    """Replace each code, in place, by meaning[marker, code]."""
    for marker in range(codes.shape[0]):
        for line in range(codes.shape[1]):
            codes[marker, line] = meaning[marker, codes[marker, line]]
