"""The encoding of a text file."""

import io
import re
from dataclasses import replace

from lineal.data.readers.stream import File, Recoding
from lineal.data.reading import Reading
from lineal.errors import LinealError, option

SAMPLE_BYTES = 2**16
# With more candidates, chardet takes most small tables in Windows-1252 for something else.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_FOREIGN_WORD = re.compile(r"[A-Za-z]{0,20}[^\x00-\x7f][A-Za-z\x80-\uffff]{0,20}")
# What other alphabets, and UTF-8, turn into when they are read as Windows-1252.
_GARBLED = re.compile(
    r"""
    (?!(.)\1\1) [^\x00-\x7f\xa0]{4}                    # four in a row, which draw no line
    | ^(?!(.)\2+$) [^\x00-\x7f\xa0«»‘’“”„–—…€£°²³]{2,}$  # a word without one plain letter
    | [ƒ†‡ˆ‰‹˜‚¤¥¦¨¬¯¸¶] [^\x00-@\xa0]                   # a rare sign that runs into a word
    | [^\W\d] [ƒˆ‰˜‚¤¦¨¬¯¸¶¡¿] | Ÿ
    | [a-z] [³¹¼½¾£§±º] [a-z]{2} | [a-z] [ŽŠÀ-ÖØ-Þ]      # a sign or capital among small letters
    | [ÂÃ] [\xa0-\xbf] | â€                              # UTF-8
    """,
    re.VERBOSE,
)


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


def as_text(file: File, reading: Reading) -> File:
    """The file with its encoding, and without the lines that the user asks to skip."""
    if (given := reading.encoding) is not None:
        try:
            io.TextIOWrapper(io.BytesIO(), given)
        except LookupError:
            raise LinealError(f"{option('encoding', given)} is not a known encoding.") from None
    start = file.start(SAMPLE_BYTES + 3)  # A character that starts in the sample is then whole.
    # ASCII needs no decoding, which spares 55 ms of loading chardet's models.
    plain = start[:SAMPLE_BYTES].isascii() and b"\0" not in start[:64]
    encoding = given or (None if plain else detect_encoding(start, file.name))
    if encoding and (given or encoding not in ("utf-8", "cp1252")):
        return replace(
            file, encoding="utf-8", recoding=Recoding(encoding, "utf-8", reading.skipped)
        )
    if reading.skipped or re.search(rb"\r[^\n]", start):  # Latin-1 leaves every byte as it is.
        file = replace(file, recoding=Recoding("latin-1", "latin-1", reading.skipped))
    return replace(file, encoding=encoding)


def windows_note(text: str, name: str) -> str:
    """Refuse text that is garbled. Latin alphabets can pass unseen, so a word is shown to check."""
    words = list(dict.fromkeys(_FOREIGN_WORD.findall(text)))
    if garbled := next(filter(_GARBLED.search, words), None):
        raise LinealError(
            f"{name} is not in UTF-8 throughout, and Windows-1252 gives {garbled!r}. "
            f"Name its encoding with {option('encoding')}, such as cp1250 (Central Europe), "
            "cp1251 (Cyrillic), cp932 (Japanese), gbk (Chinese), cp949 (Korean), or cp1252 if "
            "that is spelled rightly."
        )
    return (
        f"Read as Windows-1252, which gives {words[0] if words else ''!r}. "
        f"If that is misspelled, set {option('encoding')}."
    )
