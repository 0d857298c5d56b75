"""The analyses. Routes, options, jobs and exports all follow this list."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeAlias

from app.analysis.protocol import Analysis, Classifier
from app.composer.analysis import Composer
from app.live_studio.analysis import LiveStudio
from app.segments.analysis import Segmenter
from app.transcription.analysis import Transcriber
from app.vocabulary import choices

Task: TypeAlias = Classifier[Any]

ANALYSES: dict[str, Analysis] = {
    one.name: one for one in (LiveStudio(), Composer(), Transcriber(), Segmenter())
}
TASKS: dict[str, Task] = {
    name: one for name, one in ANALYSES.items() if isinstance(one, Classifier)
}

if TYPE_CHECKING:
    AnalysisName = str
    TaskName = str
else:
    AnalysisName, TaskName = choices("Analysis", ANALYSES), choices("Task", TASKS)
DEFAULT_TASK = TaskName(LiveStudio.name)


def named(names: Iterable[str]) -> list[Analysis]:
    return [ANALYSES[name] for name in names]
