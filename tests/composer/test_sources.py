"""The gatherer that every model's recipe shares."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

import models
from models.sources import Repository, SourceError, gather, read_sources

FILES = {"midi/a.mid": b"a", "midi/é/b.mid": b"b", "midi/draft.mid": b"c", "README": b"d"}


@pytest.fixture
def listing(tmp_path):
    origin = tmp_path / "owner" / "tunes"
    for name, content in FILES.items():
        (origin / name).parent.mkdir(parents=True, exist_ok=True)
        (origin / name).write_bytes(content)
    git = ["git", "-C", origin, "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for command in (["init"], ["add", "."], ["commit", "-m", "Tunes"]):
        subprocess.run([*git, *command], check=True, capture_output=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    path = tmp_path / "sources.toml"
    path.write_text(
        f'[tunes]\ngit = "{origin.as_uri()}"\ncommit = "{commit}"\nlicence = "CC0"\n'
        'paths = ["midi/*.mid"]\nexclude = ["*draft*"]\n'
    )
    with pytest.raises(SourceError, match="tunes: its files have") as refusal:
        gather(path, tmp_path / "first")
    path.write_text(path.read_text() + re.search('sha256 = ".*"', str(refusal.value))[0])
    return path


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_the_listed_files_are_gathered_and_a_damaged_folder_is_restored(listing, tmp_path):
    folder = gather(listing, tmp_path / "out")["tunes"]
    assert contents(folder) == {"midi/a.mid": b"a", "midi/é/b.mid": b"b"}
    (folder / "midi/a.mid").write_bytes(b"damaged")
    (folder / "stray").touch()
    gather(listing, tmp_path / "out")
    assert contents(folder) == {"midi/a.mid": b"a", "midi/é/b.mid": b"b"}


def test_a_local_clone_serves_when_the_origin_is_gone(listing, tmp_path):
    shutil.rmtree(tmp_path / "owner")
    with pytest.raises(SourceError, match="tunes: git failed"):
        gather(listing, tmp_path / "out")
    assert contents(gather(listing, tmp_path / "out", tmp_path / "first/.clones")["tunes"])


def test_other_files_than_the_listed_ones_are_refused(listing, tmp_path):
    listing.write_text(listing.read_text().replace("*draft*", "nothing"))
    with pytest.raises(SourceError, match="not the listed value"):
        gather(listing, tmp_path / "out")


def test_every_committed_source_has_a_hash_and_a_licence(listing):
    for path in [listing, *Path(models.__file__).parent.glob("*/sources.toml")]:
        for source in read_sources(path):
            assert source.licence, source.name
            assert re.fullmatch("[0-9a-f]{64}", source.sha256), source.name
            assert not isinstance(source, Repository) or len(source.commit) == 40, source.name
