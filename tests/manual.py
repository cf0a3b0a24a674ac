"""Run the examples of the README and the manual, and check the output that they show.

A `text` block shows output if it starts with `$ lineal`, or if it is the next block after a
`python` block under the same heading. A line of `...` stands for any number of lines, and `...`
within a line for any text. Each page runs in an empty folder that holds `houses.csv`.

After changing what lineal prints, `python -m tests.manual [PAGE ...]` rewrites the stale output.
"""

import io
import re
import shlex
import sys
import tempfile
import warnings
from contextlib import chdir, redirect_stdout
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

import lineal
from lineal.cli.process import run

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ANYTHING = "..."

_BLOCK_OR_HEADING = re.compile(r"^```(\w*)\n((?s:.*?))^```|^#+ ", re.MULTILINE)
_COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


@dataclass(frozen=True)
class Output:
    span: tuple[int, int]  # where the page shows it
    shown: list[str]
    printed: list[str]

    def is_current(self):
        pattern = "".join(map(_pattern, self.shown))
        return bool(re.fullmatch(pattern, "".join(f"{line}\n" for line in self.printed)))

    def refreshed(self):
        """The printed lines, with the page's wildcards wherever they still fit."""
        lines = []
        for _, *ends in SequenceMatcher(None, self.shown, self.printed, False).get_opcodes():
            shown, printed = self.shown[slice(*ends[:2])], self.printed[slice(*ends[2:])]
            if ANYTHING in shown:
                before, after = shown.index(ANYTHING), shown[::-1].index(ANYTHING)
                rest = printed[before:]
                printed = [*printed[:before], ANYTHING, *rest[max(len(rest) - after, 0) :]]
            for line in printed:
                fitting = (old for old in shown if old != ANYTHING and _fits(old, line))
                lines.append(next(fitting, line))
        return lines


def outputs(page):
    """Run the examples in a page's text, in order, and give each output that it shows."""
    found, names, printed = [], {"__name__": "example"}, None
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        warnings.catch_warnings(action="ignore", category=lineal.LinealWarning),
    ):
        lineal.datasets.california_housing().write_csv("houses.csv")
        for block in _BLOCK_OR_HEADING.finditer(page):
            language, body = block.groups()
            if language == "text" and body.startswith("$ "):
                for command in _COMMAND.finditer(page, *block.span(2)):
                    found.append(_output(command, _printed_by(_run_command, command[1])))
            elif language == "text" and printed is not None:
                found.append(_output(block, printed))
            printed = _printed_by(exec, body, names) if language == "python" else None
    return found


def refreshed(page):
    for output in reversed(outputs(page)):
        if not output.is_current():
            start, end = output.span
            page = page[:start] + "".join(f"{line}\n" for line in output.refreshed()) + page[end:]
    return page


def _run_command(line):
    program, *arguments = shlex.split(line.replace("\\\n", ""), comments=True)
    assert program == "lineal", f"Only lineal's output can be checked: {line}"
    assert run(arguments) == 0, line


def _printed_by(function, *arguments):
    with redirect_stdout(io.StringIO()) as stream:
        function(*arguments)
    return stream.getvalue()


def _output(match, printed):
    return Output(match.span(2), _lines(match[2]), _lines(printed))


def _lines(text):
    return [line.rstrip() for line in text.rstrip().splitlines()]


def _pattern(line):
    if line == ANYTHING:
        return r"(?:.*\n)*?"
    return ".*".join(map(re.escape, line.split(ANYTHING))) + "\n"


def _fits(shown, printed):
    return re.fullmatch(_pattern(shown), printed + "\n")


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:] or PAGES):
        text = path.read_text("utf-8")
        if (current := refreshed(text)) != text:
            path.write_text(current, "utf-8")
            print(f"Refreshed {path}")
