"""The file formats, each known by its first bytes. A stream has no name, and names can be wrong."""

import re
from dataclasses import dataclass
from importlib import import_module

from lineal.data.readers.common import refuse_options
from lineal.data.readers.stream import File
from lineal.data.reading import Reading
from lineal.data.table import Table
from lineal.errors import LinealError


@dataclass(frozen=True, slots=True)
class Format:
    name: str  # for messages
    mark: bytes  # a pattern that the file's first bytes match, once unpacked
    reader: str  # `module.function` in this folder, which is imported only when needed
    options: tuple[str, ...] = ()  # the options about a file's layout that apply to it
    seeks: bool = False  # whether the reader needs the unpacked bytes as a file on disk

    def check(self, file: File, reading: Reading) -> None:
        refuse_options(reading, f"the {self.name} {file.name}", self.options)

    def open(self, file: File, reading: Reading) -> Table:
        self.check(file, reading)
        module, function = self.reader.split(".")
        table: Table = getattr(import_module(f"{__package__}.{module}"), function)(file, reading)
        return table


# JSON may begin with a byte order mark, and in UTF-16 it has a zero beside each character.
_BOM, _GAP = rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?", rb"[\s\0]*+"
_OBJECT = rb'%b\{%b(?:"[^"]*"%b:|\})' % (_GAP, _GAP, _GAP)
_STATA = rb"<stata_dta>|[h-s][\x01\x02]\x01"
_SAS = rb"\0{12}\xc2\xea\x81\x60"

PARQUET = Format("Parquet file", rb"PAR1(?![\w,;|\s])", "columnar.parquet_table", seeks=True)
ARROW = Format("Arrow file", rb"ARROW1\0|\xff\xff\xff\xff", "columnar.arrow_table", seeks=True)
TEXT = Format("text file", b"", "text.DelimitedTable", ("separator", "encoding", "header"))

FORMATS = (
    PARQUET,
    ARROW,
    Format("workbook", rb"PK\x03\x04|\xd0\xcf\x11\xe0", "excel.excel_table", ("sheet", "header")),
    Format("JSON file", _BOM + _OBJECT, "json_files.JsonLinesTable", ("encoding",)),
    Format("JSON file", _BOM + _GAP + rb"\[" + _OBJECT, "json_files.array_table", ("encoding",)),
    Format("Stata file", _STATA, "statistical.stata_table", ("encoding",), True),
    Format("SPSS file", rb"\$FL[23].*\0", "statistical.spss_table", ("encoding",), True),
    Format("SPSS file", rb".{,200}ASCII SPSS PORT FILE", "statistical.portable_table", (), True),
    Format("SAS file", _SAS, "statistical.sas_table", ("encoding",), True),
    Format("SAS file", rb"HEADER RECORD\*{7}LIB", "statistical.xport_table", ("encoding",), True),
)

# What else people take for a table. Each would otherwise end in a complaint about its encoding.
_UNREADABLE = {
    "an R data file": rb"RD[ABX][23]\n[ABX]\n|X\n\0\0\0[\x02\x03]|A\n[23]\n\d{6}\n197888\n",
    "an SQLite database": rb"SQLite format 3\0",
    "a DuckDB database": rb".{8}DUCK.\0",
    "an Access database": rb"\0\x01\0\0Standard (?:Jet|ACE)",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "a NumPy array": rb"\x93NUMPY",
    "an archive of NumPy arrays": rb"PK\x03\x04.{26}[^\0]{1,200}?\.npy",
    "a MATLAB file": rb"MATLAB \d\.\d MAT-file",
    "an HDF5 file": rb"\x89HDF\r\n",
    "a NetCDF file": rb"CDF[\x01\x02\x05]",
    "an ORC file": rb"ORC[^\w,; ].*\0",
    "an Avro file": rb"Obj\x01",
    "a file in the first version of Feather": rb"FEA1\0",
    "an encrypted Parquet file": rb"PARE\W.*\0",
    "a PDF document": rb"%PDF-",
    "a web page or XML": _BOM + rb"\s*<(?i:!doctype html|html[\s>]|\?xml)",
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a",
    "an archive of files": rb"7z\xbc\xaf|Rar!\x1a|.{257}ustar(?:\0|  \0)",
}
_REMARK_ABOVE_JSON = rb'(?:```|//|#)[^\n]*\s+(?:\[\s*)?\{\s*"'

# One search tries them all, which matters when there are thousands of files.
_CHOICES: tuple[Format | str, ...] = (*_UNREADABLE, *FORMATS, TEXT)
_MARKS = (*_UNREADABLE.values(), *(known.mark for known in FORMATS), TEXT.mark)
_ANY_MARK = re.compile(b"|".join(b"(%b)" % mark for mark in _MARKS), re.DOTALL)


def identify(file: File) -> Format | str:
    """The file's format, or what it is if lineal cannot read it."""
    found = _ANY_MARK.match(file.start())
    assert found and found.lastindex  # Text's mark matches anything.
    return _CHOICES[found.lastindex - 1]


def format_of(file: File) -> Format:
    found = identify(file)
    if isinstance(found, str):
        raise LinealError(
            f"{file.name} is {found}, which lineal does not read. Save its table as CSV or "
            "Parquet, or load it in Python and pass the data frame."
        )
    if found is TEXT and re.match(_REMARK_ABOVE_JSON, file.start()):
        raise LinealError(f"{file.name}, line 1 is not JSON, as the lines after it are. Remove it.")
    return found
