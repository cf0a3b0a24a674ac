"""Polars only reads the files here: no fit that parses with it can take less time."""

import polars as pl

from benchmarks.measures import script


def read_several(problem):
    def call():
        pl.read_csv(problem.pattern)

    return call


def read_program(problem):
    code = f"import sys, polars; polars.read_{problem.path.suffix[1:]}(sys.argv[1])"
    return script(code, problem.path, read=lambda printed: None)
