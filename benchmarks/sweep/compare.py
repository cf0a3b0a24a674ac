"""Fits each table both ways, and names the kind of any difference."""

import hashlib
import json
import multiprocessing
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import lineal
from benchmarks import tables
from benchmarks.sweep import r_csv

MOST_ROWS, MOST_COLUMNS = 10_000, 100  # a larger table is cut to this, to keep the sweep short
SAME, BOTH_REFUSED, NO_TARGET = "same model", "both refused", "no numeric target"
AGREEING = (SAME, BOTH_REFUSED, NO_TARGET)


def run(workspace, is_chosen):
    """Results are kept as they come, so a sweep of the same code resumes where it stopped."""
    journal = workspace.folder / f"sweep-{_fingerprint()}.jsonl"
    journal.touch()
    done = {result["case"]: result for result in map(json.loads, journal.read_text().splitlines())}
    names = [name for name in tables.catalogue()["name"] if is_chosen(name)]
    names = names[:: max(1, round(1 / workspace.scale))]  # a quick check takes fewer tables
    yield from (done[name] for name in names if name in done)
    pool = ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn"))
    try:
        with journal.open("a") as file:
            for result in pool.map(_compare, [name for name in names if name not in done]):
                print(json.dumps(result), file=file, flush=True)
                yield result
    finally:
        pool.shutdown(cancel_futures=True)


def _fingerprint():
    folders = Path(lineal.__file__).parent, Path(__file__).parent
    paths = sorted(path for folder in folders for path in folder.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:12]


def _compare(name):
    frame = r_csv.rounded(tables.load(name).iloc[:MOST_ROWS, :MOST_COLUMNS])
    if (target := tables.choose_target(frame)) is None:
        return {"case": name, "kind": NO_TARGET, "detail": ""}
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        path = Path(folder, "table.csv")
        r_csv.write(frame, path)
        kind, detail = difference(_fit(frame, target), _fit(path, target))
    return {"case": name, "target": target, "kind": kind, "detail": detail}


def _fit(data, target):
    try:
        return lineal.fit(data, target)
    except Exception as error:
        return error


def difference(of_frame, of_file):
    """The kind and the detail. Each argument is a model, or the error that its fit raised."""
    fits = {"frame": of_frame, "CSV": of_file}
    errors = {side: fit for side, fit in fits.items() if isinstance(fit, Exception)}
    if errors:
        detail = "; ".join(f"{side}: {error!r:.200}" for side, error in errors.items())
        if not all(isinstance(error, lineal.LinealError) for error in errors.values()):
            return "crash", detail
        return BOTH_REFUSED if len(errors) == 2 else "one refused", detail
    if set(of_frame.terms) != set(of_file.terms):
        sides = ("frame", of_frame, of_file), ("CSV", of_file, of_frame)
        return "terms", "; ".join(_extra_terms(*side) for side in sides)
    if of_frame.stats["rows"] != of_file.stats["rows"]:
        return "rows", f"frame: {of_frame.stats['rows']}; CSV: {of_file.stats['rows']}"
    if list(of_frame.terms) != list(of_file.terms):
        return "order of terms", ""
    first, second = (np.array([fit.intercept, *fit.coef]) for fit in fits.values())
    apart = ~np.isclose(first, second, rtol=1e-9, atol=1e-12 * np.abs(first).max())
    if apart.any():
        at = apart.argmax()
        return "coefficients", f"{['(intercept)', *of_frame.terms][at]}: {first[at]}, {second[at]}"
    return SAME, ""


def _extra_terms(side, model, other):
    extra = sorted(set(model.terms) - set(other.terms))
    return f"{len(extra)} only in the {side} {extra[:3]}"
