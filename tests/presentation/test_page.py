import base64
import io
import json
import os
import re
import shutil
import subprocess
from html import escape, unescape
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

import lineal

pytestmark = pytest.mark.filterwarnings(
    "error::UserWarning", "error::RuntimeWarning", "ignore::lineal.LinealWarning"
)


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.links = set(), [], []
        self.feed(html.replace("<wbr>", ""))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture
def report(tmp_path):
    def write(model, *data):
        model.report(tmp_path / "report.html", *data)
        return (tmp_path / "report.html").read_text("utf-8")

    return write


def test_names_stay_text_and_nothing_is_fetched(awkward, report):
    model = lineal.fit(awkward, "$y$ & 価")
    page, fragment = Parsed(report(model, awkward)), Parsed(model._repr_html_())
    for parsed in (page, fragment):
        assert "script" not in parsed.tags
        assert {"<script>alert(1)</script>", "town[</td><img src=x>]"} <= set(parsed.texts)
    assert not fragment.links and len(page.links) == 5
    prefix = "data:image/svg+xml;base64,"
    assert all(link.startswith(prefix) for link in page.links)
    pictures = [
        ElementTree.fromstring(base64.b64decode(link[len(prefix) :])) for link in page.links
    ]
    assert "<script>alert(1)</script>" in pictures[0].itertext()
    assert "Actual $y$ & 価" in pictures[1].itertext()


def test_a_large_table_gives_a_small_page_that_finds_the_bad_row(rng, report):
    X = rng.normal(size=(400_000, 2))
    y = X[:, 0] + rng.standard_t(5, len(X))
    X[123_456], y[123_456] = 30, -500
    model = lineal.fit(X, y)
    page = report(model, X, y)
    assert len(page) < 1_000_000
    assert re.findall(r">(row [\d,]+)<", page)[0] == "row 123,457"
    assert report(model, X, y) == page


def test_held_out_rows_lead_and_are_owned_up_to(shops, report):
    model = lineal.fit(shops, "sales", test_size=0.3)
    page = report(model, shops)
    assert f"<dd>{model.stats['test']['r2']:.4f}</dd>" in page
    assert f"describe 300 rows, whereas the model was fitted on {model.stats['rows']}" in page


@pytest.mark.parametrize(
    ("rows", "target", "formula"),
    [
        (300, pl.col("sales"), "sales ~ 1"),
        (300, pl.lit(7.0), "sales ~ area"),
        (300, pl.col("area") * 2, "sales ~ area + age"),
        (2, pl.col("sales"), "sales ~ area"),
    ],
)
def test_degenerate_fits_get_a_page(shops, report, rows, target, formula):
    table = shops.head(rows).with_columns(sales=target)
    texts = Parsed(report(lineal.fit(table, formula=formula), table)).texts
    assert "(intercept)" in texts and "nan" not in texts


def test_a_stream_is_read_once(shops, report):
    stream = io.BytesIO(shops.write_csv().encode())
    assert 'id="leverage"' in report(lineal.fit(shops, "sales"), stream)


def test_inputs_and_earlier_pages_survive(shops, tmp_path):
    data, page = tmp_path / "shops.csv", tmp_path / "report.html"
    shops.write_csv(data)
    page.write_text("earlier")
    model, before = lineal.fit(data, "sales"), data.read_bytes()
    with pytest.raises(lineal.LinealError, match="never overwritten"):
        model.report(data, data)
    with pytest.raises(lineal.LinealError):
        model.report(page, shops.with_columns(area=np.nan))
    assert (data.read_bytes(), page.read_text()) == (before, "earlier")


_MEASURE = """<script>onload = () => document.body.textContent = JSON.stringify(
  [...document.querySelectorAll("iframe")].map(({contentDocument: page}) => ({
    spill: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    drawn: [...page.images].filter(image => image.naturalWidth).length,
    columns: new Set([...page.images].map(image => image.x)).size,
  })))</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_the_page_fits_a_phone_and_a_desk(awkward, report, tmp_path):
    page = escape(report(lineal.fit(awkward, "$y$ & 価"), awkward))
    frames = "".join(f'<iframe srcdoc="{page}" width="{w}"></iframe>' for w in (360, 1200))
    (tmp_path / "frames.html").write_text(f'<meta charset="utf-8">{frames}{_MEASURE}', "utf-8")
    command = ["chromium", "--headless", "--disable-gpu", "--no-first-run", "--dump-dom"]
    command += ["--disable-background-networking", "--disable-component-update"]
    command += [f"--user-data-dir={tmp_path / 'profile'}"]
    command += ["--no-sandbox"] if os.name == "posix" and os.geteuid() == 0 else []
    command.append((tmp_path / "frames.html").as_uri())
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    assert json.loads(unescape(re.search(r"<body>(.*)</body>", dom, re.S)[1])) == [
        {"spill": 0, "drawn": 5, "columns": 1},
        {"spill": 0, "drawn": 5, "columns": 2},
    ]
