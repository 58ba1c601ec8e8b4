"""Reads the text files that users bring."""

from pathlib import Path

from unspoken.launch.errors import InputError


def read_text(path: Path, limit: int) -> str:
    from charset_normalizer import from_bytes

    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
    if len(content) > limit:
        raise InputError(f"is larger than the limit of {limit // 2**20} MB")
    match = from_bytes(content, threshold=1, cp_isolation=["utf_8", "utf_16", "cp1252"], language_threshold=1).best()
    if match is None or "\0" in (text := str(match)):
        raise InputError("is not a text file. Save it as plain text in UTF-8")
    return text
