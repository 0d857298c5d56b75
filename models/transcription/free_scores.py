"""The free scores of `scores.txt`, as MIDI with their time signatures.

The list leaves out every work that has a performance in ASAP or at piano-midi.de, whose pieces are
those of the measuring recordings.
"""

from pathlib import Path

from models.composer.notation import engraved_midi
from models.sources import gather

HERE = Path(__file__).parent
LISTING = HERE.parent / "composer/sources.toml"


def free_scores(build: Path, clones: Path | None) -> list[Path]:
    """Gather and convert them under `build`, where the results are kept."""
    names = (HERE / "scores.txt").read_text("utf-8").splitlines()
    gather(LISTING, build / "sources", clones, {name.partition("/")[0] for name in names})
    for name in names:
        if not (folder := build / "scores" / name).exists():
            files = engraved_midi(build / "sources" / name)
            folder.mkdir(parents=True)
            for number, data in enumerate(files):
                (folder / f"{number}.mid").write_bytes(data)
    return [path for name in names for path in sorted((build / "scores" / name).glob("*.mid"))]
