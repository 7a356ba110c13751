"""The commands of the web applications: `serve`, `export` and `release`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from experiments.cli import defaults
from experiments.cli.options import GROUP_HELP, Overwrite
from experiments.cli.output_files import validate_output_files

ConfigPath = Annotated[Path, typer.Argument(metavar="FILE", help="The experiment's TOML file.")]

_NEXT_COMMANDS = {
    "moves.csv": "fit {} --prior humans --out study",
    "paired_moves.csv": "fit {} --prior humans --out paired_study",
    "single_moves.csv": "fit {} --prior published --out short_test",
    "turing_judgements.csv": "turing {} --out turing",
}


def run_server(
    config_path: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="An experiment's TOML file.  [default: the workbench]")
    ] = None,
    agent_specs: Annotated[
        list[str] | None,
        typer.Option(
            "--agent", metavar="AGENT", help=f"An additional agent. May be repeated, or be a group: {GROUP_HELP}"
        ),
    ] = None,
    games_path: Annotated[
        Path | None, typer.Option("--games", metavar="FILE", help="Games or moves to replay in the workbench.")
    ] = None,
    host: Annotated[str, typer.Option("--host", metavar="ADDRESS", help="The address to listen on.")] = defaults.HOST,
    port: Annotated[
        int, typer.Option("--port", min=0, max=65535, metavar="N", help="The port to listen on. 0 selects a free port.")
    ] = defaults.PORT,
    url: Annotated[
        str | None, typer.Option("--url", metavar="ADDRESS", help="The URL at which other computers reach the server.")
    ] = None,
    open_browser: Annotated[
        bool, typer.Option("--browser/--no-browser", help="Open the workbench in your browser.")
    ] = True,
) -> None:
    """Serve an experiment, or the workbench for playing and inspecting agents in a browser."""
    from experiments import web

    web.serve(
        config_path,
        agents=agent_specs or (),
        games=games_path,
        host=host,
        port=port,
        url=url,
        browser=open_browser and sys.stdout.isatty(),
    )


def export_responses(
    config_path: ConfigPath,
    output_directory: Annotated[Path, typer.Option("--out", metavar="DIR", help="Directory for the tables.")],
    finished_only: Annotated[
        bool, typer.Option("--finished", help="Exclude participants who have not finished.")
    ] = False,
    practice_only: Annotated[
        bool, typer.Option("--practice", help="Export the games and trials of the practice blocks instead.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Write an experiment's responses as CSV tables."""
    from experiments import web
    from fitting.storage import create_directory

    tables = web.export(config_path, finished=finished_only, practice=practice_only)
    tables_by_filename = tables.get_tables_by_filename()
    create_directory(output_directory)
    validate_output_files(output_directory, tables_by_filename, overwrite=overwrite)
    tables.save(output_directory)
    for filename, table in tables_by_filename.items():
        if len(table):
            print(f"Saved {len(table):,} rows in {output_directory / filename}")
    print(f"{tables.participants.finished.sum():,} of {len(tables.participants):,} participants have finished.")
    for filename, command in _NEXT_COMMANDS.items():
        if len(tables_by_filename[filename]) and not practice_only:
            print(f"Next: fourinarow {command.format(output_directory / filename)}")


def release_participant(
    config_path: ConfigPath, participant_id: Annotated[str, typer.Argument(metavar="ID", help="The participant id.")]
) -> None:
    """Let a participant in an experiment continue in another browser."""
    from experiments import web

    web.release_participant(config_path, participant_id)
    print(f"The next browser to open the link of {participant_id} resumes the session. The previous one is blocked.")
