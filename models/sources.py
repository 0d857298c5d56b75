"""Gather a model's open data from a committed list of sources.

    python -m models.sources models/composer/sources.toml build/data

A list is a TOML file with one table for each source. The files of `[NAME]` go to `OUT/NAME/`, under
the paths that they have in the source:

    [openewld]
    git = "https://github.com/00sapo/OpenEWLD"
    commit = "<40 hex digits>"
    paths = ["dataset/*.mxl"]
    licence = "Public domain"
    sha256 = "<64 hex digits>"

    [freedoom]
    debian = "freedoom"
    version = "0.12.1-2"
    paths = ["usr/share/games/doom/*.wad"]
    licence = "BSD-3-Clause"
    sha256 = "<64 hex digits>"

`paths`, and the optional `exclude`, are `fnmatch` patterns, so `*` also matches a slash. `sha256`
covers the names and contents of the chosen files. For a new source, leave it out and the error
gives the value. `npm` in place of `debian` names an npm package. Packages come from wherever
`apt-get` and `npm` are configured to look.
"""

import hashlib
import shutil
import subprocess
import tarfile
import tempfile
import tomllib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated

import typer


class SourceError(Exception):
    """A source cannot be had, or its files are not the listed ones."""


@dataclass(frozen=True, kw_only=True)
class Source:
    name: str
    licence: str
    paths: Sequence[str]
    exclude: Sequence[str] = ()
    sha256: str = ""

    def holds(self, path: str) -> bool:
        wanted = any(fnmatchcase(path, pattern) for pattern in self.paths)
        return wanted and not any(fnmatchcase(path, pattern) for pattern in self.exclude)

    def files_under(self, root: Path) -> Iterator[tuple[str, bytes]]:
        for file in root.rglob("*"):
            path = file.relative_to(root).as_posix()
            if file.is_file() and not file.is_symlink() and self.holds(path):
                yield path, file.read_bytes()


@dataclass(frozen=True, kw_only=True)
class Repository(Source):
    git: str
    commit: str

    def files(self, clones: Path) -> Iterator[tuple[str, bytes]]:
        """From the clone at `clones/OWNER+NAME/repo`, which is fetched if it lacks the commit."""
        clone = clones / "+".join(self.git.split("/")[-2:]) / "repo"
        if not clone.exists():
            _run("git", "init", "--bare", clone)
        try:
            tree = _run("git", "-C", clone, "ls-tree", "-rz", self.commit)
        except SourceError:
            _run("git", "-C", clone, "fetch", "--depth=1", self.git, self.commit)
            tree = _run("git", "-C", clone, "ls-tree", "-rz", self.commit)
        blobs = {}
        for entry in tree.decode(errors="surrogateescape").split("\0")[:-1]:
            details, path = entry.split("\t", 1)
            mode, _, blob = details.split()
            if mode.startswith("100") and self.holds(path):  # Not a link or a submodule.
                blobs[path] = blob
        command = ["git", "-C", str(clone), "cat-file", "--batch"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as git:
            assert git.stdin
            assert git.stdout
            for path, blob in blobs.items():
                git.stdin.write(f"{blob}\n".encode())
                git.stdin.flush()
                size = git.stdout.readline().split()[-1]
                if not size.isdigit():
                    raise SourceError(f"the clone lacks {path}")
                yield path, git.stdout.read(int(size) + 1)[:-1]


@dataclass(frozen=True, kw_only=True)
class Package(Source):
    debian: str
    version: str

    def files(self, clones: Path) -> Iterator[tuple[str, bytes]]:
        with tempfile.TemporaryDirectory() as scratch:
            root = Path(scratch, "root")
            _run("apt-get", "download", f"{self.debian}={self.version}", cwd=scratch)
            _run("dpkg-deb", "--extract", *Path(scratch).glob("*.deb"), root)
            yield from self.files_under(root)


@dataclass(frozen=True, kw_only=True)
class NpmPackage(Source):
    npm: str
    version: str

    def files(self, clones: Path) -> Iterator[tuple[str, bytes]]:
        with tempfile.TemporaryDirectory() as scratch:
            _run("npm", "pack", "--ignore-scripts", f"{self.npm}@{self.version}", cwd=scratch)
            with tarfile.open(next(Path(scratch).glob("*.tgz"))) as archive:
                archive.extractall(scratch, filter="data")
            yield from self.files_under(Path(scratch, "package"))


def _run(*command: str | Path, cwd: str | None = None) -> bytes:
    done = subprocess.run(command, cwd=cwd, capture_output=True, check=False)
    if done.returncode:
        raise SourceError(f"{command[0]} failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def read_sources(listing: Path) -> list[Repository | Package | NpmPackage]:
    tables = tomllib.loads(listing.read_text("utf-8"))
    return [
        (Repository if "git" in table else NpmPackage if "npm" in table else Package)(
            name=name, **table
        )
        for name, table in tables.items()
    ]


def folder_sha256(folder: Path) -> str:
    """Of each file's path and hash, in the order of the paths."""
    digest = hashlib.sha256()
    for file in sorted(path for path in folder.rglob("*") if path.is_file()):
        digest.update(bytes(file.relative_to(folder)) + b"\0")
        digest.update(hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()


def _collect(source: Repository | Package | NpmPackage, folder: Path, clones: Path) -> None:
    if folder.exists():
        if folder_sha256(folder) == source.sha256:
            return
        shutil.rmtree(folder)
    for path, content in source.files(clones):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    if not folder.exists():
        raise SourceError("no file matches its paths")
    if (found := folder_sha256(folder)) != source.sha256:
        raise SourceError(f'its files have sha256 = "{found}", which is not the listed value')


def gather(
    listing: Path, out: Path, clones: Path | None = None, only: Collection[str] = ()
) -> dict[str, Path]:
    """The folder of each listed source, or of `only` those, by name. Complete ones are kept.

    Raises `SourceError` naming every source that failed, after it has tried them all.
    """
    folders, failures = {}, []
    for source in read_sources(listing):
        if not only or source.name in only:
            folders[source.name] = out / source.name
            try:
                _collect(source, out / source.name, clones or out / ".clones")
            except SourceError as error:
                failures.append(f"{source.name}: {error}")
    if failures:
        raise SourceError("\n".join(failures))
    return folders


Clones = Annotated[Path | None, typer.Option(help="A folder of git clones, at OWNER+NAME/repo.")]


def main(listing: Path, out: Path, clones: Clones = None, only: list[str] | None = None) -> None:
    """Copy the files of each source in LISTING to a folder of OUT, and check their hashes."""
    try:
        gather(listing, out, clones, only or ())
    except SourceError as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    typer.run(main)
