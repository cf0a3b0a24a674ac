"""The `lineal` command. Each command imports its numerical libraries only when it runs."""

from lineal.cli.tuning import tune_process


def main() -> None:
    tune_process()  # This comes first, since it speeds up the imports too.

    from lineal.cli.process import run_and_exit

    run_and_exit()
