"""Extractors, and a file as they see it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

from app.analysis.packing import Features, Packed, Stored
from app.errors import AudioDiscardedError
from app.media.kinds import Kind, kind_of
from app.media.limits import DEFAULT_LIMITS, Limits

if TYPE_CHECKING:
    from app.media.recording import Recording

Result = TypeVar("Result")


@dataclass(frozen=True)
class Extractor:
    """A way to compute features, which are stored under its name.

    A change to what it computes, a network's weights included, takes a new name. One with `inputs`
    reads only their features, so it still works when the file is gone.
    """

    name: str
    compute: Callable[[Source], Features] = field(compare=False)
    inputs: tuple[Extractor, ...] = field(default=(), compare=False)
    estimate: Callable[[Source], Features] | None = field(default=None, compare=False)
    """The same arrays from parts of the file, for an answer that is not stored."""


def with_inputs(extractors: Iterable[Extractor]) -> list[Extractor]:
    """The extractors and all that they read, each after its inputs."""
    found = (each for one in extractors for each in (*with_inputs(one.inputs), one))
    return list(dict.fromkeys(found))


class Source:
    """Computes each extractor's features once, unless they are among the `stored` ones.

    `path` is None where only stored features are left. While it is `quick`, a source takes an
    extractor's estimate where it has one.
    """

    def __init__(
        self,
        path: Path | None,
        limits: Limits = DEFAULT_LIMITS,
        stored: Stored | None = None,
        *,
        quick: bool = False,
    ) -> None:
        self.quick = quick
        self._path, self.limits, self._stored = path, limits, stored or {}
        self._computed: dict[str, Features] = {}
        self._estimated: dict[str, Features] = {}
        self._passes: dict[Callable[[Recording], Any], Any] = {}
        self._warnings: list[str] = []
        self._recording: Recording | None = None
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def path(self) -> Path:
        if self._path is None:
            raise AudioDiscardedError
        return self._path

    @cached_property
    def kind(self) -> Kind:
        return kind_of(self.path)

    @property
    def recording(self) -> Recording:
        """The audio, opened once for all extractors that take excerpts of it."""
        from app.media.recording import Recording

        if self._recording is None:
            self._recording = self._cleanup.enter_context(Recording(self.path, self.limits))
        return self._recording

    def heard_by(self, listen: Callable[[Recording], Result]) -> Result:
        """The result of a pass over the audio, which runs once for all extractors that read it."""
        if listen not in self._passes:
            self._passes[listen] = listen(self.recording)
        return cast(Result, self._passes[listen])

    @property
    def warnings(self) -> tuple[str, ...]:
        heard = self._recording.warnings if self._recording else ()
        return tuple(dict.fromkeys([*heard, *self._warnings]))

    def warn(self, warnings: Iterable[str]) -> None:
        self._warnings += warnings

    def features(self, *extractors: Extractor) -> Features:
        """The arrays of all these extractors, by name."""
        return {name: array for one in extractors for name, array in self._of(one).items()}

    def computed(self) -> Stored:
        """The features that were not stored before, without any estimates."""
        return {name: Packed.of(found, self.warnings) for name, found in self._computed.items()}

    def _of(self, extractor: Extractor) -> Features:
        if packed := self._stored.get(extractor.name):
            self.warn(packed.warnings)
            return packed.unpack()
        estimate = extractor.estimate if self.quick else None
        found = self._estimated if estimate else self._computed
        if extractor.name not in found:
            found[extractor.name] = (estimate or extractor.compute)(self)
        return found[extractor.name]
