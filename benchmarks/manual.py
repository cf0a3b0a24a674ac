"""Writes results into the tables of docs/benchmarks.md."""

import json
import re
from pathlib import Path

import click

from benchmarks import markdown


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--page", type=Path, default="docs/benchmarks.md", help="The page to rewrite.")
def main(files, page):
    """Put the figures of FILES, which --json wrote, under the page's <!-- suite --> comments.

    A whole suite replaces its table. A run with --only replaces or adds just its own rows.
    Where files hold the same case, the last one counts.
    """
    suites, whole, text = {}, set(), page.read_text("utf-8")
    for run in (json.loads(file.read_text()) for file in files):
        if run["scale"] != 1:
            raise click.UsageError("Figures from a run with --scale do not belong in the manual.")
        for result in run["results"]:
            suites.setdefault(result["suite"], {})[result["case"]] = result
        whole |= set(run["whole_suites"])
        text = re.sub(r"(?<=<!-- setting -->\n).*", run["setting"], text)
    for suite, results in suites.items():
        text = _rewrite(text, suite, list(results.values()), suite in whole)
    page.write_text(text, "utf-8")


def _rewrite(text, suite, results, whole):
    found = re.search(rf"<!-- {suite} -->\n((?:\|.*\n)*)", text)
    if not found:
        raise click.UsageError(f"The page has no line <!-- {suite} -->.")
    layout = markdown.layout(suite)
    if not whole and not isinstance(layout, markdown.Timed):
        raise click.UsageError(f"The table of {suite} sums up the whole suite: give that run too.")
    header, rows = layout.manual(results)
    kept = [] if whole else [line[2:-2].split(" | ") for line in found[1].splitlines()[2:]]
    by_case = {row[0]: row for row in (*kept, *rows)}
    table = markdown.table(header, by_case.values())
    return f"{text[: found.start(1)]}{table}\n{text[found.end(1) :]}"


if __name__ == "__main__":
    main()
