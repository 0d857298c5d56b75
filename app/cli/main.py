"""The `greenroom` command. Each command imports what it needs, so that --help is quick."""

import atexit
import gc
import json
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from app.analyses import ANALYSES, DEFAULT_TASK, TASKS, AnalysisName, TaskName, named
from app.cli.fusing import DEFAULT_ENGINE, fuse
from app.errors import GreenroomError
from app.evaluation.experiments import ExperimentName, run_experiment
from app.transcription.engines import ENGINES, EngineName

cli = typer.Typer(
    help="Live/studio labels, transcriptions and composer predictions for music catalogues.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
Manifest = Annotated[
    Path, typer.Argument(exists=True, dir_okay=False, help="CSV with file, label and group.")
]
Analyses = Annotated[
    list[AnalysisName] | None, typer.Option("--analysis", "-a", help="May be repeated.")
]
Where = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN=A,B", help="Keep only these rows.")
]


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"greenroom {version('greenroom')}")
        raise typer.Exit


@cli.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    pass


@cli.command()
def serve(host: str = "127.0.0.1", port: int = 8000) -> None:
    """Migrate, then run the API, the console and a worker."""
    from app.cli import serving

    serving.serve(host, port)


@cli.command()
def worker(
    metrics_port: Annotated[int | None, typer.Option(help="Serve Prometheus metrics here.")] = None,
    metrics_host: str = "127.0.0.1",
) -> None:
    """Run only jobs."""
    from app.cli import serving

    serving.work(metrics_host, metrics_port)


@cli.command()
def backup(
    folder: Annotated[Path, typer.Argument(file_okay=False, help="A new or empty folder.")],
    audio: Annotated[bool, typer.Option(help="Copy the stored files too.")] = True,
) -> None:
    """Copy the database, the stored files and the admin key, while the service runs."""
    from app.cli import backups
    from app.settings import load_settings

    print(backups.back_up(load_settings(), folder, audio=audio))


@cli.command()
def restore(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="A backup.")],
) -> None:
    """Put a backup into a new data folder or an empty database, with the service stopped."""
    from app.cli import backups
    from app.settings import load_settings

    print(backups.restore(load_settings(), folder))


@cli.command()
def analyze(
    paths: Annotated[list[Path], typer.Argument(exists=True, help="Files or folders.")],
    analyses: Analyses = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a file.")] = False,
    engine: EngineName = DEFAULT_ENGINE,
    midi_dir: Annotated[Path | None, typer.Option(help="Save each transcription here.")] = None,
) -> None:
    """Analyse files with the shipped models, without a server. All analyses, unless you choose."""
    from app.cli import analyzing

    raise typer.Exit(
        analyzing.analyze(
            paths, named(analyses or ANALYSES), ENGINES[engine], midi_dir, as_json=as_json
        )
    )


cli.command()(fuse)


@cli.command("import")
def import_(
    source: Annotated[
        str, typer.Argument(help="A folder or a .csv or .jsonl manifest; local or s3://.")
    ],
    analyses: Analyses = None,
    url: Annotated[str, typer.Option(envvar="GREENROOM_URL")] = "http://127.0.0.1:8000",
    key: Annotated[
        str | None, typer.Option(envvar="GREENROOM_KEY", help="By default the admin key.")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="SOURCE is the id of an ended import.")
    ] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace the audio of known tracks where it differs.")
    ] = False,
    in_place: Annotated[
        bool, typer.Option("--in-place", help="Keep no copy of the audio.")
    ] = False,
    id_tag: Annotated[
        str | None, typer.Option(help="The tag that holds each external_id, such as isrc.")
    ] = None,
    supplier: Annotated[str | None, typer.Option(help="Who delivered the files.")] = None,
    tag_encoding: Annotated[
        str | None, typer.Option(help="That of 8-bit tags, such as cp1251 or gbk.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Give the counts, and change nothing.")
    ] = False,
    reread: Annotated[
        bool, typer.Option("--reread", help="Read even the files that seem unchanged.")
    ] = False,
) -> None:
    """Have a running server import a catalogue, and show its progress."""
    from app.cli import importing

    options = {
        "analyses": analyses or [DEFAULT_TASK],
        "on_conflict": "replace" if replace else "error",
        "in_place": in_place,
        "external_id_tag": id_tag,
        "supplier": supplier,
        "tag_encoding": tag_encoding,
        "dry_run": dry_run,
        "reread": reread,
    }
    raise typer.Exit(importing.run(source, options, url, key, resume=resume))


@cli.command()
def evaluate(
    experiment: ExperimentName,
    manifest: Annotated[
        Path | None,
        typer.Argument(
            exists=True, dir_okay=False, help="CSV with file, label and group; or file and notes."
        ),
    ] = None,
    where: Where = None,
    folds: Annotated[
        int,
        typer.Option(
            min=0, help="Refit in this many folds by group, in place of the shipped model."
        ),
    ] = 0,
    task: Annotated[TaskName, typer.Option(help="For cotraining.")] = DEFAULT_TASK,
    engine: EngineName = DEFAULT_ENGINE,
    leave_out: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN", help="For composer: test on each value after training without it."
        ),
    ] = None,
    reencode: Annotated[
        bool, typer.Option(help="For live-studio: count labels that re-encoding flips.")
    ] = False,
    titled: Annotated[
        float | None,
        typer.Option(
            min=0, max=1, help="For catalogue and cotraining: title this share of live releases."
        ),
    ] = None,
    live_share: Annotated[
        float | None,
        typer.Option(min=0.001, max=0.999, help="Likewise: thin the live tracks to this share."),
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(help="Draw the ROC or learning curves to this picture.")
    ] = None,
) -> None:
    """Measure a model or a method, and print the figures as JSON."""
    from app.evaluation.setup import Setup
    from app.settings import load_settings

    setup = Setup(
        load_settings(),
        manifest,
        where or [],
        folds=folds,
        task=task,
        engine=ENGINES[engine],
        leave_out=leave_out,
        reencode=reencode,
        titled=titled,
        live_share=live_share,
        plot=plot,
    )
    print(json.dumps(run_experiment(experiment, setup), indent=2))


@cli.command()
def train(
    task: TaskName,
    manifest: Manifest,
    where: Where = None,
    out: Annotated[
        Path | None, typer.Option(help="Write OUT.zip and OUT-pool.zip, and save no version.")
    ] = None,
) -> None:
    """Fit a model to labelled files alone, and save it as a version that an admin can activate."""
    from app.cli.saving import save
    from app.evaluation.examples import read_examples
    from app.evaluation.setup import Setup
    from app.settings import load_settings

    settings = load_settings()
    examples = read_examples(Setup(settings, manifest, where or []), TASKS[task])
    print(save(settings, *examples.train(), out))


def main() -> None:
    os.environ["POT_BACKEND_DISABLE_PYTORCH"] = "1"  # POT would import it, if it is installed.
    atexit.register(gc.freeze)  # Collecting the libraries' objects takes a tenth of a short run.
    try:
        cli()
    except GreenroomError as error:
        sys.exit(f"Error: {error}")
