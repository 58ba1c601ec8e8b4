"""Reads the text files that users bring."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from unspoken.launch.errors import InputError

_ENCODINGS = ["utf-8", "windows-1252"]  # in this order, unless a byte-order mark says otherwise


def _open_zipped(path: Path, mode: str) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if len(names) != 1:
            raise InputError(f"holds {len(names)} files. Unpack it, and name one of them")
        return archive.open(names[0])


_OPENERS: dict[str, Callable[[Path, str], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zipped,
}


def read_text(path: Path, limit: int) -> str:
    """`limit` is in bytes, and counts what a compressed file expands to."""
    from bs4 import UnicodeDammit

    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
            content = file.read(limit + 1)
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', None) or error}") from None
    if len(content) > limit:
        raise InputError(f"is larger than the limit of {limit // 2**20} MB")
    if not content:
        return ""
    decoded = UnicodeDammit(content, user_encodings=_ENCODINGS)
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding
    if encoding not in (*_ENCODINGS, "utf-16le", "utf-16be") or decoded.contains_replacement_characters or "\0" in text:
        raise InputError("is not a text file. Save it as plain text in UTF-8")
    return text
