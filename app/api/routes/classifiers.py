"""One call for each classifier, which answers for an upload and stores nothing."""

from collections.abc import Awaitable, Callable
from dataclasses import fields
from inspect import Parameter, Signature
from typing import Annotated, Any, get_type_hints

from fastapi import Depends, Query
from fastapi.concurrency import run_in_threadpool

from app import errors
from app.analyses import TASKS, Task
from app.analysis.answers import Classification
from app.analysis.protocol import Version
from app.analysis.source import with_inputs
from app.api.guard import guarded_router, needs
from app.api.state import AppState
from app.api.uploads import ONE_FILE, OneFile, path_of
from app.compute.prediction import explain_file
from app.metrics import count_prediction
from app.transcription.analysis import Transcriber
from app.vocabulary import Scope

REFUSALS = (errors.TooShortError, errors.SilentError, errors.NotFoundError)
Pinned = Annotated[str | None, Query(description="Use this version in place of the active one.")]
router = guarded_router("Analyse")


def _from_query(options: type[Any]) -> Callable[..., Awaitable[Any]]:
    """A dependency that fills an options dataclass from query parameters of its fields' names."""

    async def read(**values: Any) -> Any:
        return options(**values)

    hints = get_type_hints(options)
    read.__signature__ = Signature(  # type: ignore[attr-defined]
        [
            Parameter(
                option.name,
                Parameter.KEYWORD_ONLY,
                default=Query(option.default, **option.metadata),
                annotation=hints[option.name],
            )
            for option in fields(options)
        ]
    )
    return read


def _reads_notes(version: Version) -> bool:
    return not {*Transcriber.extractors, *Transcriber.earlier}.isdisjoint(
        with_inputs(version.extractors)
    )


def _add_route(task: Task) -> None:
    @router.post(
        f"/{task.name}",
        name=task.operation,
        description=task.__doc__,
        response_model=task.answer,
        dependencies=ONE_FILE,
        **needs(Scope.ANALYZE, *REFUSALS, files=True),
    )
    async def classify(
        state: AppState,
        form: OneFile,
        options: Annotated[Any, Depends(_from_query(task.options))],
        model_version: Pinned = None,
    ) -> Classification:
        services = state.services
        version = await run_in_threadpool(services.registry.resolve, task, model_version)
        path = path_of(form.file)
        processes = state.processes_for(path) if _reads_notes(version) else state.processes
        answer = await processes.call(explain_file, task, version, path, services.limits, options)
        count_prediction(task.name, answer.predicted, version.id)
        return answer


for each in TASKS.values():
    _add_route(each)
