"""Streams of bytes: decompressed, recoded, and cut after whole records."""

import codecs
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, cast

import numpy as np
import pyarrow as pa

from corpus_assets.errors import UserError
from corpus_assets.formats.limits import Allowance, check_record_size
from corpus_assets.text.buffers import Bytes

BLOCK = 1 << 20
ENCODING_REMEDY = 'set `encoding` (for init, --encoding), say to "cp1253", "cp1251" or "utf-16"'
_DAMAGE = (
    OSError,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    pa.ArrowInvalid,
)


def cut_short(name: str, why: str) -> UserError:
    return UserError(f"{name} is cut short or damaged ({why}). Fetch or write it again.")


@contextmanager
def reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        # The system's own errors, a full disk among them, are not the file's fault.
        if getattr(error, "errno", None):
            raise
        if "too much memory" in str(error):
            raise UserError(
                f"{name} was compressed with a window above the limit of 128 MB. "
                "Unpack it with `zstd -d --long=31`, and compress it again without --long."
            ) from None
        raise cut_short(name, str(error).partition("\n")[0][:120].rstrip(".")) from None


class _Metered(io.RawIOBase):
    def __init__(self, stream: Any, allowance: Allowance) -> None:
        self._stream, self._allowance = stream, allowance

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = self._stream.readinto(buffer)
        self._allowance.spend(size)
        return size


class _Joined(io.RawIOBase):
    def __init__(self, blocks: Iterable[Any], rest: Any = None) -> None:
        self._blocks, self._rest = filter(len, blocks), rest
        self._block = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._block = self._block or memoryview(next(self._blocks, b""))
        if not self._block and self._rest:
            return self._rest.readinto(buffer)
        size = min(len(buffer), len(self._block))
        buffer[:size] = self._block[:size]
        self._block = self._block[size:]
        return size


def joined(blocks: Iterable[Any], rest: BinaryIO | None = None) -> BinaryIO:
    """A stream of some blocks of bytes, and then of the rest of another stream."""
    return cast(BinaryIO, io.BufferedReader(_Joined(blocks, rest)))


def unpacked(stream: Any, codec: str | None, allowance: Allowance) -> BinaryIO:
    """Arrow's codecs read every frame or member, and refuse a stream that ends within one."""
    if codec and not stream.peek(1):
        raise EOFError("it is empty")
    if codec == "xz":
        stream = lzma.LZMAFile(stream)  # noqa: SIM115 (the caller owns the file beneath)
    elif codec:
        stream = pa.CompressedInputStream(pa.PythonFile(stream, mode="r"), codec)
    return cast(BinaryIO, io.BufferedReader(_Metered(stream, allowance)))


def blocks_of(stream: BinaryIO) -> Iterator[bytes]:
    return iter(lambda: stream.read(BLOCK), b"")


def is_utf8(encoding: str) -> bool:
    return codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")


def as_utf8(stream: BinaryIO, encoding: str, name: str) -> BinaryIO:
    def recoded() -> Iterator[bytes]:
        try:
            yield from map(str.encode, codecs.iterdecode(blocks_of(stream), encoding))
        except UnicodeError:
            raise UserError(f"{name} is not valid {encoding}: {ENCODING_REMEDY}.") from None

    return stream if is_utf8(encoding) else joined(recoded())


def whole_records(
    stream: BinaryIO,
    size: int,
    scan: Callable[[Bytes, bool], tuple[int, int]],
    place: Callable[[], str],
) -> Iterator[tuple[Bytes, int]]:
    """Cut a stream into blocks of about `size` bytes, each with its number of records.

    `scan(data, is_last)` gives the end of the last whole record and the number up to there.
    """
    rest = np.empty(0, np.uint8)
    while True:
        # Doubling keeps the scans of one long record linear.
        buffer = np.empty(max(size, 2 * len(rest)), np.uint8)
        buffer[: len(rest)] = rest
        filled = len(rest) + cast(Any, stream).readinto(buffer[len(rest) :].data)
        is_last = filled < len(buffer)
        data = buffer[:filled].copy() if is_last else buffer
        end, records = scan(data, is_last)
        if end:
            yield data[:end], records
        if is_last:
            return
        rest = data[end:]
        check_record_size(len(rest), place())
