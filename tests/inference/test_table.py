import re
from html.parser import HTMLParser

import pytest

import lineal
from lineal import LinealError
from tests.inference.support import study

pytestmark = pytest.mark.filterwarnings("ignore::lineal.LinealWarning")
NAME = "[R&D_1] 5% <b>|*x* \\ $#{~^}\x1b"
SHOWN = NAME[:-1] + "\\x1b"


@pytest.fixture
def models(rng):
    table = study(rng).rename(columns={"z": NAME})
    return {
        "Plain": lineal.fit(table, "y", features=["x", NAME]),
        NAME: lineal.fit(table, formula="y ~ x + a", cluster=["firm", "year"], weights="w"),
    }


class Cells(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.rows, self.tags = [], set()
        self.feed(page.replace("\n", ""))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")

    def handle_data(self, text):
        self.rows[-1][-1] += text


def test_each_error_stands_beneath_its_estimate(models):
    page = Cells(lineal.table(models, "html", stars=True, digits=5))
    rows, labels = page.rows, [row[0] for row in page.rows]
    assert "b" not in page.tags
    assert rows[:2] == [["", "Plain", SHOWN], ["Target", "y", "y"]]
    for column, model in enumerate(models.values(), 1):
        for term, estimate, error, _, p_value, *_ in model.coefficients().rows():
            at = labels.index(term.replace(NAME, SHOWN))
            assert float(rows[at][column].rstrip("*")) == pytest.approx(estimate, rel=1e-4)
            assert rows[at][column].count("*") == sum(p_value < own for own in (0.1, 0.05, 0.01))
            assert float(rows[at + 1][column].strip("()")) == pytest.approx(error, rel=1e-4)
    assert rows[labels.index("a[q]")][1] == ""
    assert ["Standard errors", "classical", "clustered by firm, year"] in rows
    assert ["Weights", "", "w"] in rows
    assert ["n", "240", "240"] in rows
    assert ["R²", *(f"{model.stats['r2']:.4f}" for model in models.values())] in rows


def test_names_stay_text_in_every_format(models):
    assert lineal.table(models).count(SHOWN) == 2
    markdown = lineal.table(models, "markdown", stars=True).splitlines()[:-2]
    assert {len(re.findall(r"\|", re.sub(r"\\.", "", line))) for line in markdown} == {4}
    assert r"\[R&amp;D\_1\] 5% &lt;b&gt;\|\*x\* \\ \$#{\~\^}\\x1b" in markdown[0]
    latex = lineal.table(models, "latex", stars=True).splitlines()
    assert (
        r"{[}R\&D\_1{]} 5\% \textless{}b\textgreater{}\textbar{}{*}x{*} \textbackslash{} "
        r"\$\#\{\textasciitilde{}\textasciicircum{}\}\textbackslash{}x1b"
    ) in latex[2]
    rows = [line for line in latex[2:-2] if line != r"\hline"]
    assert {len(re.findall(r"(?<!\\)&", line)) for line in rows} == {2}


def test_other_methods_and_chosen_terms(rng):
    table = study(rng)
    ridge = lineal.fit(table, formula="y ~ x + a", penalty="ridge", alpha=1)
    instrumented = lineal.fit(table, formula="y ~ a | x ~ z")
    text = lineal.table([ridge, instrumented], terms=["x", "a"])
    assert re.findall(r"^(x|a\[\w\]|\(intercept\))", text, re.MULTILINE) == [
        "x",
        *ridge.terms[1:],
    ]
    assert "*" not in text
    assert re.search(r"Instrumented +x\n", text)
    assert "First-stage F" in text
    assert "parentheses" not in lineal.table(ridge)


@pytest.mark.parametrize(
    "options", [{"format": "pdf"}, {"stars": [5]}, {"stars": "yes"}, {"digits": 0}, {"terms": "q"}]
)
def test_refusals(models, options):
    with pytest.raises(LinealError):
        lineal.table(models, **options)
    with pytest.raises(LinealError, match="one or more models"):
        lineal.table(["model.json"])
