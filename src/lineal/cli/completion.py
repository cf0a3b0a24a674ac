"""`lineal completion`"""

import click


@click.command("completion", short_help="Print a shell's completion script.")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script that makes the Tab key complete lineal's commands and options.

    \b
    Examples, for the shell's start-up file:
      eval "$(lineal completion bash)"
      eval "$(lineal completion zsh)"
      lineal completion fish | source
    """
    from click.shell_completion import shell_complete

    shell_complete(context.find_root().command, {}, "lineal", "_LINEAL_COMPLETE", f"{shell}_source")
