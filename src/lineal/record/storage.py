"""Model files: versioned JSON that round-trips to the bit. docs/model-format.md describes it."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from lineal.checking import damage_to
from lineal.data.atomic import PathLike, atomic_output
from lineal.errors import LinealError, option
from lineal.record import document
from lineal.record.migrations import VERSION, migrate
from lineal.record.record import Record

FORMAT = "lineal-model"


def write(record: Record, path: PathLike, updatable: bool) -> None:
    if updatable:
        record.require_summary()
    content = {"format": FORMAT, "version": VERSION, **document.write(record, updatable)}
    with atomic_output(path, record.inputs) as file:
        file.write((_text(_plain(content)) + "\n").encode("utf-8", "backslashreplace"))


def read(path: PathLike) -> Record:
    name = repr(os.fspath(path))
    try:
        with open(path, "rb") as file:
            start = file.read(4096)
            # A data file given by mistake may be huge, so it is not read to the end.
            recognised = FORMAT.encode() in start.replace(b"\0", b"") or b"{" in start[:8]
            content = json.loads(start + file.read()) if recognised else None
    except OSError as error:
        raise LinealError(f"Cannot read the model {name}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise LinealError(f"{name} is damaged, or is no lineal model: {error}.") from error
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise LinealError(f"{name} is no lineal model. One is written by {option('save')}.")
    version = content.get("version")
    if type(version) is int and version > VERSION:
        raise LinealError(
            f"{name} has model format {version}, and this lineal reads up to {VERSION}. "
            "Upgrade lineal to open it."
        )
    with damage_to(f"The model {name}"):
        if type(version) is not int or version < 1:
            raise ValueError("it has no valid version")
        return document.read(migrate(content, version))


def _plain(value: Any) -> Any:
    """Strict JSON has no NaN or infinity: they become null, "inf" and "-inf"."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist() if np.isfinite(value).all() else _plain(value.tolist())
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def _text(value: Any, indent: str = "") -> str:
    """One entry a line, except that a list of numbers or a term's row stays on one."""
    inner = indent + " "
    if isinstance(value, dict) and value and "term" not in value:
        entries = (f"{inner}{_text(key)}: {_text(item, inner)}" for key, item in value.items())
        return "{\n" + ",\n".join(entries) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], list | dict | str):
        return "[\n" + ",\n".join(inner + _text(item, inner) for item in value) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False, allow_nan=False)
