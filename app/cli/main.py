"""The `greenroom` command. Each command imports what it needs, so that --help is quick."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from app.errors import GreenroomError
from app.vocabulary import Analysis, Engine, Experiment, Task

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
    list[Analysis] | None, typer.Option("--analysis", "-a", help="May be repeated.")
]
Where = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN=A,B", help="Keep only these rows.")
]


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
def analyze(
    paths: Annotated[list[Path], typer.Argument(exists=True, help="Files or folders.")],
    analyses: Analyses = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a file.")] = False,
    engine: Engine = Engine.NEURAL,
    midi_dir: Annotated[Path | None, typer.Option(help="Save each transcription here.")] = None,
) -> None:
    """Analyse files with the shipped models, without a server. All analyses, unless you choose."""
    from app.cli import analyzing

    raise typer.Exit(
        analyzing.analyze(paths, analyses or list(Analysis), engine, midi_dir, as_json=as_json)
    )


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
) -> None:
    """Have a running server import a catalogue, and show its progress."""
    from app.cli import importing

    raise typer.Exit(
        importing.run(source, analyses or [Analysis.LIVE_STUDIO], url, key, resume=resume)
    )


@cli.command()
def evaluate(
    experiment: Experiment,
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
    task: Annotated[Task, typer.Option(help="For cotraining.")] = Task.LIVE_STUDIO,
    engine: Engine = Engine.NEURAL,
    leave_out: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN", help="For composer: test on each value after training without it."
        ),
    ] = None,
    reencode: Annotated[
        bool, typer.Option(help="For live-studio: count labels that re-encoding flips.")
    ] = False,
    plot: Annotated[
        Path | None, typer.Option(help="Draw the ROC or learning curves to this picture.")
    ] = None,
) -> None:
    """Measure a model or a method, and print the figures as JSON."""
    from app.cli.experiments import Experiments
    from app.settings import load_settings

    run = Experiments(load_settings(), manifest, where or [], plot)
    figures = {
        Experiment.LIVE_STUDIO: lambda: run.live_studio(folds, reencode=reencode),
        Experiment.COMPOSER: lambda: run.composer(folds, leave_out),
        Experiment.TRANSCRIPTION: lambda: run.notes("transcription_scores", engine),
        Experiment.FUSION: lambda: run.notes("fusion_scores", engine),
        Experiment.COTRAINING: lambda: run.cotraining(task),
    }[experiment]()
    print(json.dumps(figures, indent=2))


@cli.command()
def train(
    task: Task,
    manifest: Manifest,
    where: Where = None,
    out: Annotated[
        Path | None, typer.Option(help="Write OUT.zip and OUT-pool.zip, and save no version.")
    ] = None,
) -> None:
    """Fit a model to labelled files alone, and save it as a version that an admin can activate."""
    from app.cli.experiments import Experiments
    from app.cli.saving import save
    from app.settings import load_settings

    settings = load_settings()
    print(save(settings, *Experiments(settings, manifest, where or []).train(task), out))


def main() -> None:
    try:
        cli()
    except GreenroomError as error:
        sys.exit(f"Error: {error}")
