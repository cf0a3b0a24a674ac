"""From the names that the user gives, which may be folders or patterns, to the files to read."""

import glob
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePath

from lineal.data.readers.formats import ARROW, PARQUET, identify
from lineal.data.readers.stream import File
from lineal.errors import LinealError, listed

# What Spark, Hive and their kin leave beside a table's files.
_BOOKKEEPING = re.compile(
    r"_SUCCESS|_(common_)?metadata|_(committed|started)_\w+|_temporary|.*\.crc|.*_\$folder\$"
)
# These formats keep deleted rows in their files, and say in a log which rows are current.
_LOGS = {
    "_delta_log": ("a Delta Lake", "Pass polars.scan_delta({!r}) in Python"),
    "metadata/*.metadata.json": ("an Iceberg", "Pass a polars.scan_iceberg query in Python"),
    ".hoodie": ("a Hudi", "Load it with a Hudi reader and pass the data frame"),
}


@dataclass(frozen=True, slots=True)
class Found:
    """Paths as the user would write them. Subfolders of a path's root may be partition keys."""

    paths: list[str]
    roots: list[str]
    notes: list[str]


def find_files(names: Sequence[str]) -> Found:
    found = Found([], [], [])
    if len(names) > 1:  # A shell may have made these from a pattern.
        names = _without_bookkeeping(names, _common_folder(names))
    for name in names:
        matches, root = _matches(name)
        for match in matches:
            paths = _in_folder(match, found.notes) if os.path.isdir(match) else [match]
            found.paths.extend(paths)
            found.roots.extend([root] * len(paths))
    if not found.paths:
        raise LinealError("No files were given.")
    if len(names) > 1:
        found.roots[:] = [_common_folder(found.roots)] * len(found.roots)
        counts = Counter(map(os.path.abspath, found.paths))
        if repeated := [path for path, count in counts.items() if count > 1]:
            found.notes.append(f"{listed(repeated)} came more than once, and each time counts.")
    if len(names) > 1 or found.paths[0] != names[0]:
        _refuse_logged({os.path.dirname(path) for path in found.paths})
    return found


def _matches(name: str) -> tuple[list[str], str]:
    """What a name stands for, and the deepest folder that it spells out."""
    if re.match(r"[A-Za-z][\w+.-]+://", name):
        raise LinealError(f"{name!r} is a URL. lineal reads local files only: download it first.")
    if name == "-":
        return [name], ""
    path = name if os.path.exists(name) else os.path.expanduser(name)
    if os.path.exists(path):
        return [path], path if os.path.isdir(path) else os.path.dirname(path)
    root = os.path.dirname(re.split(r"[*?[]", path)[0])
    paths = _without_bookkeeping(sorted(glob.glob(path, recursive=True)), root)
    if not paths:
        raise LinealError(f"There is no file {'that matches ' * glob.has_magic(name)}{name!r}.")
    # A pattern such as ** matches folders as well as the files in them.
    return [path for path in paths if not os.path.isdir(path)] or paths, root


def _common_folder(paths: Iterable[str]) -> str:
    try:
        return os.path.commonpath(set(paths))
    except ValueError:  # There are none, or they have no common start.
        return ""


def _without_bookkeeping(paths: Sequence[str], root: str) -> list[str]:
    below = ((path, path.removeprefix(root).split(os.sep)) for path in paths)
    return [path for path, parts in below if not any(map(_BOOKKEEPING.fullmatch, parts))]


def _in_folder(folder: str, notes: list[str]) -> list[str]:
    """The Parquet files under it, whatever their names, or failing those its Arrow files."""
    _refuse_logged([folder])
    names = _without_bookkeeping(sorted(glob.glob("**", root_dir=folder, recursive=True)), "")
    paths = {name: os.path.join(folder, name) for name in names}
    paths = {name: path for name, path in paths.items() if os.path.isfile(path)}
    formats = {
        path: PARQUET if name.endswith(".parquet") else identify(File(path, path))
        for name, path in paths.items()
        if not any(part.startswith("_") and "=" not in part for part in name.split(os.sep))
    }
    wanted = PARQUET if PARQUET in formats.values() else ARROW
    chosen = [path for path, known in formats.items() if known is wanted]
    if not chosen:
        pattern = os.path.join(folder, "*.csv")
        raise LinealError(
            f"The folder {folder!r} has no Parquet files. For others, use a glob: {pattern!r}."
        )
    if others := [name for name, path in paths.items() if formats.get(path) is not wanted]:
        notes.append(f"Read the {wanted.name}s in {folder!r}, and skipped {listed(others)}.")
    return chosen


def _refuse_logged(folders: Iterable[str]) -> None:
    """Refuse a folder that is, or lies inside, a table whose files are not all current."""
    inner = [PurePath(os.path.abspath(folder)) for folder in folders]
    for folder in sorted({str(outer) for path in inner for outer in (path, *path.parents)}):
        for log, (kind, way) in _LOGS.items():
            if glob.glob(log, root_dir=folder):
                raise LinealError(
                    f"{folder!r} is {kind} table, whose files may hold deleted rows. "
                    f"{way.format(folder)}, or export its current rows."
                )
