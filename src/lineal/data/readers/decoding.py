"""The encoding of a text file, as chardet finds it."""

import io
import re
from dataclasses import replace

from lineal.data.readers.stream import File, Recoding
from lineal.data.reading import Reading
from lineal.errors import LinealError, option

SAMPLE_BYTES = 2**16
# With more candidates, chardet takes most small tables in Windows-1252 for something else.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
# Almost any bytes pass for Windows-1252. Words that might be in one of these are checked again.
_RIVALS = ["utf-8", "cp949", "cp932", "euc-jp", "gb18030", "big5"]
_RIVALS += ["cp1251", "koi8-r", "cp1253", "cp1255", "cp1256", "cp874"]
# The confidence of chardet in a rival is below this for Western words such as PRODUÇÃO.
_LEAST_CONFIDENCE = 0.01
_WORD = re.compile(rb"[@-\xff]+")  # Double-byte encodings use all of these bytes.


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


def check_windows_1252(data: bytes, name: str) -> str:
    """Refuse text that chardet finds to be in another alphabet, or else return a note.

    It is asked about words alone, since the digits and commas of a table mislead it. It cannot tell
    one Latin alphabet from another in so little text, so the note shows a word to check.
    """
    import chardet

    words = [word for word in dict.fromkeys(_WORD.findall(data)) if not word.isascii()]
    # One accent, or one sign repeated as in £££, is no evidence of another alphabet.
    varied = (word for word in words if len(set(word)) > 1)
    doubtful = [word for word in varied if sum(byte > 127 for byte in word) > 1]
    found = chardet.detect(
        b" ".join(doubtful), include_encodings=["cp1252", *_RIVALS], compat_names=False
    )
    example = (doubtful or words)[0].decode("cp1252", "replace")[:40]
    if doubtful and found["encoding"] != "cp1252" and found["confidence"] > _LEAST_CONFIDENCE:
        raise LinealError(
            f"{name} is not in UTF-8 throughout, and Windows-1252 gives {example!r}. Name its "
            f"encoding with {option('encoding')}: its words look like {found['encoding']}."
        )
    return (
        f"Read as Windows-1252, which gives {example!r}. "
        f"If that is misspelled, set {option('encoding')}."
    )
