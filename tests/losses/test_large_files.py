"""A file too large for memory is parsed once, however many passes its fit takes."""

import gc
import os
import shutil
import tempfile
from functools import partial
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import lineal
from lineal.data import cached, source
from lineal.data.encoding import TableSource
from lineal.data.readers import common
from lineal.data.spool import Spool
from lineal.solvers.passes import rows


@pytest.fixture
def table(rng):
    x, g = rng.normal(size=6000), np.arange(6000) % 7
    return pl.DataFrame({"x": x, "g": [f"g{k}" for k in g], "y": x + g + rng.standard_t(2, 6000)})


@pytest.fixture
def large(table, tmp_path, monkeypatch):
    """Files that count as too large to keep, with their passes and the temporary files made."""
    seen = SimpleNamespace(paths=[], passes=0, temporary=[])
    for index, part in enumerate(table.iter_slices(1500)):
        seen.paths.append(tmp_path / f"{index}.parquet")
        part.write_parquet(seen.paths[-1])
    reduce, temporary_file = TableSource.reduce, tempfile.TemporaryFile

    def counted(self, work, merge):
        seen.passes += 1
        return reduce(self, work, merge)

    def listed():
        seen.temporary.append(temporary_file())
        return seen.temporary[-1]

    monkeypatch.setattr(TableSource, "reduce", counted)
    monkeypatch.setattr(tempfile, "TemporaryFile", listed)
    monkeypatch.setattr(common, "_FRAME_CELLS", 600)
    monkeypatch.setattr(source, "_SMALL_BYTES", 0)
    monkeypatch.setattr(cached, "MOST_CELLS", 100)
    monkeypatch.setattr(rows, "KEPT_CELLS", 0)
    return seen


@pytest.mark.parametrize("loss", ["mae", "huber"])
def test_one_parse_and_no_file_left(table, large, loss):
    model = lineal.fit(large.paths, "y", loss=loss, cv=2)
    assert large.passes == 1
    assert [file.closed for file in large.temporary] == [True]
    assert_allclose(model.coef, lineal.fit(table, "y", loss=loss).coef, rtol=1e-9)


@pytest.mark.parametrize("trouble", ["full", "missing"])
def test_without_a_disk_the_files_are_read_again(table, large, monkeypatch, tmp_path, trouble):
    if trouble == "full":
        monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1))
    else:
        monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "nowhere"))
    model = lineal.fit(large.paths, "y", loss="huber")
    assert large.passes > 3
    assert_allclose(model.coef, lineal.fit(table, "y", loss="huber").coef, rtol=1e-9)


def test_least_squares_writes_nothing(large):
    lineal.fit(large.paths, "y")
    assert not large.temporary


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.filterwarnings("error")
def test_a_spool_that_could_not_be_written_is_closed_quietly(monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", partial(open, "/dev/full", "r+b"))
    spool = Spool()
    with pytest.raises(OSError, match="No space"):
        spool.put("rows")
    del spool
    gc.collect()
