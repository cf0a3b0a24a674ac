import inspect
import re

import pytest

import lineal
from tests import manual
from tests.manual import PAGES, ROOT


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_print_what_the_page_shows(page):
    for output in manual.outputs(page.read_text("utf-8")):
        if not output.is_current():
            assert output.shown == output.printed, "To refresh it: python -m tests.manual"


def test_stale_output_is_found_and_refreshed():
    example = '```python\nprint(*range(5), "took 3 s", sep="\\n")\n```\n\n```text\n{}```\n'
    example += "\n```text\n$ lineal --version\nlineal {}\n```\n"
    stale = example.format("7\n1\n...\n4\ntook ... s\n", "0.0")
    current = example.format("0\n1\n...\n4\ntook ... s\n", lineal.__version__)
    assert [output.is_current() for output in manual.outputs(stale)] == [False, False]
    assert [output.is_current() for output in manual.outputs(current)] == [True, True]
    assert manual.refreshed(stale) == current


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([\w./-]+\.\w+)(?:#[\w-]+)?\)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_the_reference_names_every_option_and_member():
    reference = (ROOT / "docs" / "python.md").read_text("utf-8")
    members = [name for name in dir(lineal.Model) if not name.startswith("_")]
    names = [*inspect.signature(lineal.fit).parameters, *members]
    assert [name for name in names if f"`{name}" not in reference] == []
