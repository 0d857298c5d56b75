"""Deployments that earlier releases made, by running those releases from the project's history."""

import compileall
import io
import subprocess
import tarfile
from pathlib import Path

import pytest

from tests.servers import missing


def released(commit, tmp_path_factory):
    """The settings under which `python -m app` is that release."""
    command = ["git", "archive", commit, "app", "migrations", "models"]
    archive = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True)
    if archive.returncode:
        missing(f"this copy's history lacks {commit}")
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    (folder / "models").rename(folder / "app/shipped")
    (folder / "migrations").rename(folder / "app/migrations")
    compileall.compile_dir(folder / "app", quiet=1)
    return {"PYTHONPATH": folder}


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    return released("b5ab662", tmp_path_factory)


@pytest.fixture(scope="session")
def second_release(tmp_path_factory):
    return released("925c985", tmp_path_factory)
