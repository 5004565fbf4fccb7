"""The `surro` command. A command imports what it needs when it runs, so that `--help` is quick."""

import sys
from typing import Annotated

import typer

import surro
from surro_service.cli import jobs, models, predict, server, targets, train
from surro_service.cli.exits import exit_code

app = typer.Typer(
    rich_markup_mode=None, pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]}
)
app.command()(server.serve)
app.command()(train.train)
app.command()(train.fit)
app.command()(predict.predict)
app.command()(models.export)
app.add_typer(jobs.app, name="jobs")
app.add_typer(models.app, name="models")
app.add_typer(targets.app, name="targets")
app.command()(server.worker)
app.command()(server.backup)
app.command()(server.restore)
app.command("copy", short_help="The same as restore, for a move to PostgreSQL and S3.")(server.restore)


@app.callback(invoke_without_command=True)
def overview(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False
) -> None:
    """Turn a formula, a simulator or a table into a small, very accurate model, and serve it.

    \b
    Examples:
      surro serve
      surro train "force = 0.6 * area * v^2" -i v=0:50 -i area=0.5:3 --name drag
      surro train concrete.csv -o strength
      surro predict drag v=20 area=1.5
      surro predict drag < cases.csv > answers.csv
      surro fit "sin(x) / x" -i x=1:10 --save sinc.pt       (needs no server)

    \b
    SURRO_URL names the server, and SURRO_API_KEY holds its key.
    Exit codes: 0 done, 1 failed, 2 bad input, 3 goal missed,
                4 no server or wrong key, 130 interrupted.
    """
    if context.invoked_subcommand is None:
        print(f"surro {surro.__version__}" if version else context.get_help())


def main() -> None:
    sys.exit(exit_code(lambda: app(prog_name="surro", standalone_mode=False)))
