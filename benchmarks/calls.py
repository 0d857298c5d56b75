"""Every call of the API and every command, at three sizes, to show what grows and how fast.

It fails if a call or a command is left out.
"""

import compileall
import os
import re
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Annotated, Any

import httpx
import typer

import app
from app.cli.main import cli
from app.evaluation.experiments import EXPERIMENTS
from app.media.tables import csv_lines
from benchmarks import inputs
from benchmarks.measuring import backend, cpu_s, heading, memory_mb, peak_mb, row, running
from benchmarks.scale import fill, fill_features
from tests.servers import GREENROOM, KEY, environment, mock_server

REPEAT_FOR_S, SLOW_S, POLL_S = 0.2, 3, 0.5
SIZES = ("Small", "Usual", "Tenfold")
TRACKS, FILES, NOTES = (1000, 10_000, 100_000), (12, 20, 200), (300, 3000, 30_000)


@dataclass(frozen=True)
class Size:
    tracks: int  # Made up, in the catalogue.
    audio: Path
    midi: Path
    songs: list[Path]  # For imports and manifests.
    pieces: list[Path]


class Timer:
    """Collects rows by name: wall time for calls, and CPU time and memory for what runs long."""

    def __init__(self) -> None:
        self.server: Any = None
        self.ids: dict[str, str] = {}  # For the names in braces in a path.
        self.ms: dict[str, list[float]] = defaultdict(list)
        self.cpu_s: dict[str, list[float]] = defaultdict(list)
        self.mb: dict[str, list[float]] = defaultdict(list)

    def call(self, call: str, *, once: bool = False, **options: Any) -> httpx.Response:
        """The median of as many calls as fit in a moment. A quick first one only warms up."""
        method, path = call.partition(",")[0].format(**self.ids).split()
        walls: list[float] = []
        while not walls or (not once and (sum(walls[1:]) < REPEAT_FOR_S and walls[0] < SLOW_S)):
            began = time.perf_counter()
            response: httpx.Response = self.server.api.request(
                method, self.server.url + path, **options
            )
            walls.append(time.perf_counter() - began)
            if response.is_error:
                raise RuntimeError(f"{call}: {response.text}")
        self.ms[call].append(1000 * median(walls[1:] or walls))
        return response

    def upload(self, call: str, *paths: Path, once: bool = False, **data: str) -> httpx.Response:
        files = [("file", path.open("rb")) for path in paths]
        try:
            return self.call(call, once=once, files=files, data=data)
        finally:
            for _, file in files:
                file.close()

    def job(self, call: str, send: Callable[..., httpx.Response] | None = None, **more: Any) -> Any:
        """Time a call, and the jobs that it sets off."""
        answer = (send or self.call)(call, once=True, **more).json()
        before_s = cpu_s(self.server)
        self.mb[f"{call}, its jobs"].append(peak_mb(self.server, self.settle))
        self.cpu_s[f"{call}, its jobs"].append(cpu_s(self.server) - before_s)
        return answer

    def settle(self) -> None:
        def any_job(status: str) -> bool:
            return bool(self.server.ok("GET", f"/jobs?status={status}&limit=1")["items"])

        while any_job("queued") or any_job("running"):
            time.sleep(POLL_S)
        if any_job("failed"):
            raise RuntimeError(self.server.log)

    def command(self, name: str, *arguments: object, **settings: object) -> None:
        """Nobody waits for a pool's children, so their time is read while they run."""
        line = [*GREENROOM, *name.partition(",")[0].split(), *map(str, arguments)]
        env = environment(self.server.folder, **self.server.settings | settings)
        before_s, seen_s, seen_mb = sum(os.times()[2:4]), 0.0, 0.0
        started = SimpleNamespace(
            process=subprocess.Popen(line, env=env, stdout=subprocess.DEVNULL)
        )
        while started.process.poll() is None:
            seen_s, seen_mb = max(seen_s, cpu_s(started)), max(seen_mb, memory_mb(started))
            time.sleep(POLL_S / 5)
        if started.process.returncode:
            raise RuntimeError(f"{name} failed.")
        self.cpu_s[f"greenroom {name}"].append(max(seen_s, sum(os.times()[2:4]) - before_s))
        self.mb[f"greenroom {name}"].append(seen_mb)


def analyses(timer: Timer, size: Size) -> None:
    for call in ("live-studio", "transcriptions", "transcriptions/file", "segments", "audio"):
        timer.upload(f"POST /v1/{call}", size.audio)
    for call in ("composer", "notes"):
        timer.upload(f"POST /v1/{call}", size.midi)
    for call in ("fusions", "fusions/file"):
        timer.upload(f"POST /v1/{call}", *[size.midi] * 3)
    with size.audio.open("rb") as file:
        later: dict[str, Any] = {"files": {"file": file}, "headers": {"Prefer": "respond-async"}}
        timer.ids["job_id"] = timer.job("POST /v1/transcriptions?format=json", **later)["id"]
    for end in ("", "/notes", "/notes/file"):
        timer.call("GET /v1/jobs/{job_id}" + end)


def tracks(timer: Timer, size: Size) -> None:
    def upload(call: str, *, once: bool) -> httpx.Response:
        return timer.upload(call, size.audio, once=once, album="Album", album_artist="Artist")

    track = timer.job("POST /v1/tracks", upload)
    timer.ids |= {"track_id": track["id"], "album_id": track["album_id"]}
    at = "/v1/tracks/{track_id}"
    for end in (
        "",
        "/file",
        "/audio",
        "/notes",
        "/notes/file",
        "/results/{task}",
        "/segments",
        "/versions",
    ):
        timer.call(f"GET {at}{end}")
    timer.call(f"GET {at}/results/composer")
    timer.call(f"PATCH {at}", json={"title": "Title"})
    timer.upload(f"PUT {at}/file", size.audio)
    timer.job(f"POST {at}/analyses", json={"analyses": ["live-studio"]})
    for owner in (at, "/v1/albums/{album_id}"):
        timer.call(f"PUT {owner}/labels/{{task}}", json={"label": "live"})
    lists = ("tracks", "albums", "albums/{album_id}", "review", "changes", "blocks", "jobs")
    for path in (*lists, "suppliers", "tasks", "export", "export?format=csv"):
        timer.call(f"GET /v1/{path}")
    timer.call(f"DELETE {at}", once=True)
    timer.call("DELETE /v1/tracks?external_id=e7&block=true", once=True)
    timer.call("DELETE /v1/blocks?external_id=e7", once=True)
    timer.ids["block_id"] = timer.server.ok("GET", "/blocks")["items"][0]["id"]
    timer.call("DELETE /v1/blocks/{block_id}", once=True)


def imports(timer: Timer, size: Size, inbox: Path) -> None:
    for at, name in enumerate(("call", "command", "cancelled")):
        (inbox / name).mkdir()
        for number, song in enumerate(size.songs):  # Copies of one audio are analysed only once.
            cut = 2000 * (3 * (number // len(set(size.songs))) + at + 1)
            (inbox / name / f"{number}.mp3").write_bytes(song.read_bytes()[:-cut])
    timer.ids["job_id"] = timer.job("POST /v1/imports", json={"prefix": str(inbox / "call")})["id"]
    for end in ("", "/{job_id}", "/{job_id}/items"):
        timer.call(f"GET /v1/imports{end}")
    timer.job("POST /v1/imports, unchanged", json={"prefix": str(inbox / "call")})
    timer.command("import", inbox / "command", "--url", timer.server.url, "--key", KEY)
    cancelled = timer.server.ok("POST", "/imports", json={"prefix": str(inbox / "cancelled")})
    timer.ids["job_id"] = cancelled["id"]
    timer.call("POST /v1/jobs/{job_id}/cancel", once=True)
    timer.job("POST /v1/imports/{job_id}/resume")
    timer.job("POST /v1/admin/tagging")


def models(timer: Timer, folder: Path) -> None:
    run = timer.job("POST /v1/admin/cotraining", json={"task": "live-studio", "promote": False})
    version = timer.server.ended(run["id"])["result"]["model_version"]
    timer.ids["version_id"], at = version, "/v1/admin/models/{version_id}"
    timer.job(f"POST {at}/preview")
    for path in ("/v1/admin/models", at, f"{at}/tracks", f"{at}/preview"):
        timer.call(f"GET {path}")
    (folder / "version.zip").write_bytes(timer.call(f"GET {at}/file").content)
    timer.call(f"DELETE {at}", once=True)
    timer.upload("POST /v1/admin/models", folder / "version.zip", once=True)
    timer.job(f"POST {at}/activate")
    timer.job("PUT /v1/admin/operating-point", json={"live_share": 0.02})
    timer.call("GET /v1/admin/operating-point")
    timer.job("PUT /v1/admin/words", json={"live": ["keikka"]})
    timer.call("GET /v1/admin/words")


def administration(timer: Timer) -> None:
    key = timer.call("POST /v1/admin/keys", json={"name": "Backend", "scopes": ["read"]})
    timer.ids["key_id"] = key.json()["id"]
    with mock_server(lambda request: request.reply(204)) as url:
        hook = timer.call("POST /v1/admin/webhooks", once=True, json={"url": url})
        timer.ids["webhook_id"], at = hook.json()["id"], "/v1/admin/webhooks/{webhook_id}"
        timer.call(f"POST {at}/enable")
        for path in ("admin/keys", "admin/audit", "admin/webhooks", "me"):
            timer.call(f"GET /v1/{path}")
        for path in (f"{at}/deliveries", "/healthz", "/readyz", "/metrics"):
            timer.call(f"GET {path}")
        timer.call(f"DELETE {at}", once=True)
    timer.call("DELETE /v1/admin/keys/{key_id}", once=True)


def upkeep(timer: Timer, folder: Path, empty: dict[str, str]) -> None:
    timer.command("backup", folder / "backup")
    timer.command("restore", folder / "backup", data_dir=folder / "restored", **empty)
    for command in ("serve", "worker"):
        with running(command, **timer.server.settings) as started:
            timer.cpu_s[f"greenroom {command}, until ready"].append(cpu_s(started))


def commands(timer: Timer, size: Size, clip: Path, folder: Path) -> None:
    """The manifests' labels are made up, and the clip's true notes are its transcription."""

    def manifest(name: str, column: str, files: Sequence[Path], *values: object) -> Path:
        rows = zip(files, cycle(values), range(len(files)))
        (folder / name).write_text(csv_lines([("file", column, "group"), *rows]))
        return folder / name

    notes = timer.server.api.post("/transcriptions?format=csv", files={"file": clip.read_bytes()})
    (folder / "true.csv").write_bytes(notes.content)
    songs = manifest("songs.csv", "label", size.songs, "live", "studio")
    pieces = manifest("pieces.csv", "label", size.pieces, "Bach", "Chopin")
    clips = manifest("clips.csv", "notes", [clip] * (len(size.songs) // 10), "true.csv")
    timer.command("--help")
    timer.command("analyze", size.audio)
    timer.command("analyze -a live-studio", size.audio)
    timer.command("analyze -a live-studio, many songs", *size.songs)
    timer.command("analyze, MIDI", size.midi)
    timer.command("fuse", size.midi, size.midi)
    given = {"composer": pieces, "transcription": clips, "fusion": clips}
    for experiment in EXPERIMENTS:
        timer.command(f"evaluate {experiment}", given.get(experiment, songs))
    for task in ("live-studio", "composer"):
        timer.command(f"train {task}", given.get(task, songs), "--out", folder / task)


def left_out(timed: Sequence[str], document: dict[str, Any]) -> set[str]:
    wanted = {f"{verb.upper()} {path}" for path, on in document["paths"].items() for verb in on}
    wanted |= {f"greenroom {name}" for name in typer.main.get_group(cli).commands}
    return wanted - {" ".join(re.split(r"[?, ]", name)[:2]) for name in timed}


def main(
    songs: Annotated[Path, typer.Argument(help="A folder with over 30 minutes of MP3s.")],
    pieces: Annotated[Path, typer.Argument(help="A folder of MIDI files.")],
    size: Annotated[list[str] | None, typer.Option(help=f"Some of {', '.join(SIZES)}.")] = None,
    postgres: bool = False,
    offline: Annotated[bool, typer.Option(help="Time analyze, evaluate and train too.")] = True,
    keep_inputs_in: Path | None = None,
) -> None:
    compileall.compile_dir(Path(app.__file__).parent, quiet=1)  # As an installed copy is.
    timer, music, scores = Timer(), inputs.music(songs.resolve()), inputs.music(pieces.resolve())
    with TemporaryDirectory() as temporary:
        made = (keep_inputs_in or Path(temporary)).resolve()
        audio, midi = inputs.recordings(music, made), inputs.scores(scores, made)
        files = [next(iter(group.values()))[0] for group in (audio.small, audio.usual, audio.large)]
        for name in (names := size or SIZES):
            at = SIZES.index(name)
            many = [[some[n % len(some)] for n in range(FILES[at])] for some in (music, scores)]
            chosen = Size(TRACKS[at], files[at], midi[NOTES[at]], *many)
            document = measure(timer, chosen, files[0] if offline else None, postgres=postgres)
    for unit, rows in (("Wall ms", timer.ms), ("CPU s", timer.cpu_s), ("Peak MB", timer.mb)):
        heading(unit, *names)
        for name, values in rows.items():
            typed, comma, remark = name.partition(",")
            row(f"`{typed}`{comma}{remark}", *values)
    if offline and (missing := left_out([*timer.ms, *timer.cpu_s], document)):
        raise SystemExit(f"Not timed: {', '.join(sorted(missing))}")


def measure(timer: Timer, size: Size, clip: Path | None, *, postgres: bool) -> Any:
    """Returns the server's OpenAPI document."""
    with TemporaryDirectory() as temporary, backend(postgres) as new:
        folder = Path(temporary)
        settings = new() | {"import_roots": temporary, "webhook_hosts": "127.0.0.1"}
        with running(**settings) as timer.server:
            fill(settings["database_url"], size.tracks)
            fill_features(settings["database_url"], size.tracks)
            timer.ids = {"task": "live-studio"}
            steps = (
                partial(models, timer, folder),
                partial(analyses, timer, size),
                partial(tracks, timer, size),
                partial(imports, timer, size, folder),
                partial(administration, timer),
                partial(upkeep, timer, folder, new()),
                *([partial(commands, timer, size, clip, folder)] if clip else []),
            )
            for step in steps:
                timer.settle()
                step()
            return timer.server.ok("GET", f"{timer.server.url}/openapi.json")


if __name__ == "__main__":
    typer.run(main)
