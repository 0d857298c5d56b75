"""The web application."""

import asyncio
import gc
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from importlib.metadata import version
from importlib.resources import files

from anyio import to_thread
from fastapi import FastAPI, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

from app.access.keys import admin_key
from app.analyses import TASKS
from app.api import docs, load, problems
from app.api.observing import Observing
from app.api.routers import ROUTERS
from app.api.state import State
from app.api.sub_path import SubPath
from app.compute.prediction import warm_up
from app.compute.processes import Priority, Processes
from app.jobs.worker import Worker
from app.services import Services
from app.settings import Settings

DESCRIPTION = """\
Live/studio labels, transcriptions and composer predictions for music catalogues.

Press **Authorize** and paste your key, then open a call and choose a file.
Errors are RFC 9457 problem documents with a stable `code`.
"""
CONSOLE_POLICY = (
    "default-src 'self'; img-src 'self' blob: data:; media-src blob:; frame-ancestors 'none'"
)


def create_app(settings: Settings, on_ready: Callable[[], None] = lambda: None) -> FastAPI:
    # Before the server starts, so that a fault in the settings is a message and no traceback.
    services = Services(settings)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            await run_in_threadpool(services.prepare)
            versions = [services.registry.resolve(task) for task in TASKS.values()]
            warming = partial(warm_up, versions)
            state = app.state.greenroom = State(
                services,
                admin_key(settings),
                processes=Processes.at(Priority.REQUEST, settings, warming),
                transcribers=Processes.at(Priority.TRANSCRIBING_REQUEST, settings),
                encoders=Processes.at(Priority.PLAYBACK, settings),
            )
            for processes in (state.processes, state.transcribers, state.encoders):
                stack.callback(processes.close)
            warmed = asyncio.create_task(run_in_threadpool(state.processes.start, warming))
            if settings.embedded_worker:
                worker = Worker(services)
                await run_in_threadpool(worker.start)
                stack.push_async_callback(run_in_threadpool, worker.stop)
            await warmed
            to_thread.current_default_thread_limiter().total_tokens = load.threads_for(settings)
            gc.freeze()  # A full collection over the imported modules would stall every request.
            on_ready()
            yield

    app = FastAPI(
        title="Greenroom",
        version=version("greenroom"),
        description=DESCRIPTION,
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    for router in ROUTERS:
        app.include_router(router)
    problems.install(app)
    docs.install(app)
    _add_console(app)
    app.add_middleware(Observing)
    app.add_middleware(SubPath, root_path=settings.root_path)
    return app


class _Revalidated(StaticFiles):
    """Browsers ask before each use, or after an upgrade they would mix old and new modules."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "no-cache"
        return response


def _add_console(app: FastAPI) -> None:
    folder = str(files("app.console") / "static")
    app.mount("/console", _Revalidated(directory=folder))

    @app.get("/", include_in_schema=False)
    async def console() -> FileResponse:
        headers = {"Content-Security-Policy": CONSOLE_POLICY, "Cache-Control": "no-cache"}
        return FileResponse(f"{folder}/index.html", headers=headers)
