"""The encoding of a text file."""

import io
import re
from dataclasses import replace

from lineal.data.readers.stream import File
from lineal.errors import LinealError, option

SAMPLE_BYTES = 2**16
# With more candidates, chardet takes most small tables in Windows-1252 for something else.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_FOREIGN_WORD = re.compile(r"[A-Za-z]{0,20}[^\x00-\x7f][A-Za-z\x80-\uffff]{0,20}")
_GARBLED = re.compile(r"[ÂÃ][\xa0-\xbf]|[À-ÿ]{4}")  # No Western European word has these.


def detect_encoding(data: bytes, name: str) -> str:
    import chardet

    found = chardet.detect(
        data,
        max_bytes=len(data),
        include_encodings=_ENCODINGS,
        compat_names=False,
        no_match_encoding=None,
    )
    if found["encoding"] is None:
        raise LinealError(
            f"{name} is not text in UTF-8, UTF-16 or Windows-1252, nor another format that lineal "
            f"reads. If it is text, give its encoding with {option('encoding')}."
        )
    return found["encoding"].removesuffix("-sig")


def as_text(file: File, given: str | None) -> File:
    """The file with its encoding, and recoded if it could not otherwise be cut at line feeds."""
    if given is not None:
        try:
            io.TextIOWrapper(io.BytesIO(), given)
        except LookupError:
            raise LinealError(f"{option('encoding', given)} is not a known encoding.") from None
        return replace(file, encoding=given, recoded=True)
    start = file.start(SAMPLE_BYTES)
    plain = start.isascii() and b"\0" not in start[:64]  # This spares loading chardet's models.
    encoding = None if plain else detect_encoding(start, file.name)
    wide = encoding not in (None, "utf-8", "cp1252")
    return replace(file, encoding=encoding, recoded=wide or bool(re.search(rb"\r[^\n]", start)))


def windows_note(text: str, name: str) -> str:
    """Bytes cannot tell Windows-1252 from its kin, so the user is shown what came of them."""
    words = _FOREIGN_WORD.findall(text)
    if garbled := next(filter(_GARBLED.search, words), None):
        raise LinealError(
            f"{name} is not in UTF-8 throughout, and Windows-1252 gives {garbled!r}. "
            f"Name its encoding with {option('encoding')}, such as cp1250 (Central Europe), "
            "cp1251 (Cyrillic), cp932 (Japanese), gbk (Chinese) or cp949 (Korean)."
        )
    return (
        f"Read as Windows-1252, which gives {words[0] if words else ''!r}. "
        f"If that is misspelled, set {option('encoding')}."
    )
