"""Bytes in from a path or an upload, and bytes out to a path."""

import gzip
import io
import os
import sys
import zlib
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryFile
from typing import BinaryIO, NamedTuple

from son_core.errors import InputError

# Real tables shrink up to 50 times, and a bomb about 1,000 times.
MAX_EXPANSION = 200
ANY_EXPANSION_BYTES = 2**24
BLOCK_BYTES = 2**23
DRAFT_NAME_CHARS = 50  # of the target's name, so that the draft's fits in 255 bytes
OPEN_FILES = Path("/proc/self/fd")
# What spreadsheets write. Among all encodings, a lone degree sign is too little to go by.
ENCODINGS = [
    *("ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"),
    *("cp1252", "cp1251", "gb18030", "cp932", "cp949"),
]


class Upload(NamedTuple):
    """A file that came over the network. Nothing that it names is looked for on the disk."""

    name: str
    data: bytes


Source = str | Path | Upload


def name_of(source: Source) -> str:
    return source.name if isinstance(source, Upload) else str(source)


def read_blocks(source: Source, max_bytes: int, check_first: bool = False) -> Generator[bytes]:
    """The contents, a block at a time, unpacked if they are gzip.

    With `check_first`, a file that is too large is refused before any work is spent on its start.
    """
    name = name_of(source)
    try:
        raw = io.BytesIO(source.data) if isinstance(source, Upload) else io.FileIO(source)
        with io.BufferedReader(raw) as file:
            if check_first and file.seekable():
                deque(_unpacked(name, file, max_bytes), maxlen=0)
                file.seek(0)
            yield from _unpacked(name, file, max_bytes)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{name}: the gzip data is damaged or cut short ({error})") from None
    except OSError as error:
        raise InputError(f"{name}: {error.strerror or error}") from None


def _unpacked(
    name: str, file: "io.BufferedReader[io.BytesIO | io.FileIO]", max_bytes: int
) -> Iterator[bytes]:
    packed = file.peek(2).startswith(b"\x1f\x8b")
    stream = gzip.GzipFile(fileobj=file) if packed else file
    size = 0
    while block := stream.read(BLOCK_BYTES):
        size += len(block)
        check_size(name, size, file.tell() if packed else size, max_bytes)
        yield block


def read_bytes(source: Source, max_bytes: int) -> bytes:
    return b"".join(read_blocks(source, max_bytes))


def check_size(name: str, size: int, packed_size: int, max_bytes: int) -> None:
    if size > max(MAX_EXPANSION * packed_size, ANY_EXPANSION_BYTES):
        raise InputError(f"{name}: it unpacks to over {MAX_EXPANSION} times its size")
    if size > max_bytes:
        raise InputError(f"{name}: it is larger than the limit of {max_bytes // 2**20:,} MB")


def encoding_of(data: bytes, name: str) -> str:
    from charset_normalizer import from_bytes

    matches = from_bytes(data, cp_isolation=ENCODINGS, threshold=1.0)
    # They are ranked as prose, which a table is not. Valid UTF-8 is no accident.
    match = min(matches, key=lambda one: "utf_8" not in one.could_be_from_charset, default=None)
    if match is None:
        raise InputError(f"{name}: it is not a text file")
    return match.encoding.replace("ascii", "utf_8")  # for the rest of a long file


def decode(data: bytes, name: str) -> str:
    return data.decode(encoding_of(data, name)).removeprefix("\ufeff")


def check_output(out: Path, *inputs: Path) -> None:
    """Refuse, before any long work, a file that cannot or must not be written."""
    if out.is_char_device() or out.is_fifo():
        return
    if out.is_dir():
        raise InputError(f"{out}: it is a folder; name a file")
    if out.is_file() and any(each.is_file() and out.samefile(each) for each in inputs):
        raise InputError(f"{out}: it is an input too, and would be overwritten")
    try:
        TemporaryFile(dir=out.resolve().parent).close()
    except OSError as error:
        raise InputError(f"{out}: {error.strerror}") from None


@contextmanager
def atomic_file(path: str | Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """A file that replaces `path` once it is whole and on the disk, or else leaves no trace."""
    path = Path(path)
    if path.is_char_device() or path.is_fifo():  # such as /dev/stdout
        with path.open("wb") as file:
            yield file
        return
    target = path.resolve()
    draft = target.with_name(f".{target.name[:DRAFT_NAME_CHARS]}.{token_hex(8)}.tmp")
    try:
        mode = target.stat().st_mode & mode if target.exists() else mode
        unnamed = _open_unnamed(target.parent, mode)
        opener = partial(os.open, mode=mode)
        with unnamed or open(draft, "xb", opener=opener) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
            if unnamed:
                with suppress(FileExistsError):
                    _give_name(file, target)
                    return
                _give_name(file, draft)  # only a rename can replace a file
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def _open_unnamed(folder: Path, mode: int) -> BinaryIO | None:
    """A file that vanishes even if its writer is killed. Linux has them, on local disks."""
    if sys.platform == "linux" and OPEN_FILES.is_dir():
        with suppress(OSError):
            return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_WRONLY, mode), "wb")
    return None


def _give_name(file: BinaryIO, path: Path) -> None:
    # Python follows the link in /proc only when it is given a `src_dir_fd`, which goes unused.
    os.link(OPEN_FILES / str(file.fileno()), path, src_dir_fd=file.fileno())


def write_atomic(path: str | Path, data: bytes | str, mode: int = 0o666) -> None:
    with atomic_file(path, mode) as file:
        file.write(data.encode() if isinstance(data, str) else data)
