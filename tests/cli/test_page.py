"""docs/command.md stays true."""

import os
import re
from pathlib import Path

import click
import pytest

from lineal.cli.group import commands

PAGE = (Path(__file__).parents[2] / "docs" / "command.md").read_text(encoding="utf-8")
SECTIONS = dict(re.findall(r"^## ([^\n]+)\n(.*?)(?=^## |\Z)", PAGE, re.MULTILINE | re.DOTALL))


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", text))


def flags_of(command):
    options = [option for option in command.params if isinstance(option, click.Option)]
    return {flag for option in options for flag in option.opts + option.secondary_opts}


@pytest.mark.parametrize("name", commands.commands)
def test_every_option_is_in_its_section(name):
    borrowed = SECTIONS["Data"] + (SECTIONS["fit"] if name in ("compare", "rolling") else "")
    assert flags_of(commands.commands[name]) <= flags_in(SECTIONS[name] + borrowed)


def test_every_option_on_the_page_exists():
    known = flags_of(commands).union(*map(flags_of, commands.commands.values()))
    assert flags_in(PAGE.replace("python -m", "")) - known == {"--help"}


@pytest.mark.parametrize("name", commands.commands)
def test_help_has_an_example(shell, name):
    assert f"lineal {name}" in shell(f"{name} --help").out.partition("Example")[2]


def test_the_examples_run(shell):
    lines = re.findall(r"^\$ (\w+) (.*)", PAGE, re.MULTILINE)
    assert len(lines) >= len(commands.commands)
    for program, rest in lines:
        if program == "cd":
            os.chdir(rest)
        else:
            outcome = shell(rest)
            assert (program, outcome.status) == ("lineal", 0), f"{rest}: {outcome.err}"
    assert {"report.html", "losses.png", "curves.svg", "second.html"} <= set(os.listdir())
