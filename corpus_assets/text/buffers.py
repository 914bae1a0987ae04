"""Arrow strings as the NumPy buffers that compiled kernels work on."""

import hashlib
from collections.abc import Callable, Iterable
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import numpy.typing as npt
import pyarrow as pa

Bytes = npt.NDArray[np.uint8]
Offsets = npt.NDArray[np.int64]
Hashes = npt.NDArray[np.uint64]

Function = TypeVar("Function", bound=Callable[..., Any])


@cache
def _kernel_sources_digest(folder: Path) -> str:
    """Of this package, and of the files with kernels in the folder."""
    shared = [path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py"))]
    beside = [path.read_bytes() for path in sorted(folder.glob("*.py"))]
    compiled = [source for source in beside if b"@kernel" in source or b"@inlined" in source]
    return hashlib.sha256(b"".join(shared + compiled)).hexdigest()[:8]


def kernel(function: Function) -> Function:
    """Compile a function on first use and keep the machine code on disk."""
    # Numba notices changes to a kernel's own file only, though it compiles in what the kernel
    # calls. It names the cached code after the function, so the name carries the rest.
    folder = Path(function.__code__.co_filename).parent
    function.__qualname__ += f"_{_kernel_sources_digest(folder)}"
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """Compile a small helper into each kernel that calls it."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


def large_strings(texts: pa.Array | pa.ChunkedArray) -> pa.LargeStringArray:
    """The one contiguous array type that this package's functions return."""
    if isinstance(texts, pa.ChunkedArray):
        texts = texts.chunk(0) if texts.num_chunks == 1 else texts.combine_chunks()
    return texts.cast(pa.large_string())


def string_buffers(texts: pa.Array | pa.ChunkedArray) -> tuple[Bytes, Offsets]:
    """Text i is the valid UTF-8 in data[offsets[i]:offsets[i + 1]]. A null is an empty text.

    Both arrays are always read-only, so that Numba compiles each kernel once.
    """
    texts = large_strings(texts)
    if texts.null_count:
        texts = texts.fill_null("")
    _, offset_buffer, data_buffer = texts.buffers()
    if len(texts):
        offsets = np.frombuffer(offset_buffer, np.int64, len(texts) + 1, texts.offset * 8)
    else:
        offsets = np.zeros(1, np.int64)
    data = np.frombuffer(data_buffer or b"", np.uint8)
    data.flags.writeable = offsets.flags.writeable = False
    return data, offsets


def batches(offsets: Offsets, size: int) -> Iterable[tuple[int, int]]:
    """Ranges of whole texts, each of about `size` bytes."""
    cuts = np.searchsorted(offsets, np.arange(offsets[0], offsets[-1], size))
    return pairwise(sorted({0, *cuts.tolist(), len(offsets) - 1}))


def strings_from(data: Bytes, offsets: Offsets) -> pa.LargeStringArray:
    """Wrap a kernel's output without copying it."""
    return pa.LargeStringArray.from_buffers(
        len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data)
    )


@kernel
def copy(
    source: npt.NDArray[Any], start: int, end: int, out: npt.NDArray[Any], written: int
) -> int:
    """Append source[start:end] to the output, and return the output's new length.

    Slice assignment is several times slower, both to compile and to run.
    """
    for step in range(end - start):
        out[np.uint64(written + step)] = source[np.uint64(start + step)]
    return written + end - start


@kernel
def with_room(array: npt.NDArray[Any], used: int, more: int) -> npt.NDArray[Any]:
    """The array itself, or a longer copy if `more` values would not fit."""
    if used + more <= len(array):
        return array
    longer = np.empty(2 * (used + more), array.dtype)
    copy(array, 0, used, longer, 0)
    return longer


@inlined
def decode(data: Bytes, at: Any) -> tuple[Any, int]:
    """The code point that starts at a byte, and its width in bytes."""
    # Unsigned indexes spare Numba its check for negative ones.
    lead = np.int64(data[np.uint64(at)])
    if lead < 0x80:
        return lead, 1
    second = np.int64(data[np.uint64(at + 1)]) & 0x3F
    if lead < 0xE0:
        return (lead & 0x1F) << 6 | second, 2
    third = np.int64(data[np.uint64(at + 2)]) & 0x3F
    if lead < 0xF0:
        return (lead & 0x0F) << 12 | second << 6 | third, 3
    fourth = np.int64(data[np.uint64(at + 3)]) & 0x3F
    return (lead & 0x07) << 18 | second << 12 | third << 6 | fourth, 4


@inlined
def encode(code: Any, target: Bytes, size: Any) -> Any:
    """Append the UTF-8 of a code point, and return the new size."""
    size, one = np.uint64(size), np.uint64(1)
    if code < 0x80:
        target[size] = code
        return size + one
    if code < 0x800:
        target[size] = 0xC0 | code >> 6
    else:
        if code < 0x10000:
            target[size] = 0xE0 | code >> 12
        else:
            target[size] = 0xF0 | code >> 18
            size += one
            target[size] = 0x80 | code >> 12 & 0x3F
        size += one
        target[size] = 0x80 | code >> 6 & 0x3F
    target[size + one] = 0x80 | code & 0x3F
    return size + one + one
