"""The `surro` command. A command imports what it needs when it runs, so that `--help` is quick."""

import typer

from surro_service.cli import server

app = typer.Typer(rich_markup_mode=None, pretty_exceptions_enable=False, no_args_is_help=True)
app.command()(server.serve)
app.command()(server.worker)


def main() -> None:
    app(prog_name="surro")
