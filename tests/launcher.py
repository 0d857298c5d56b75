"""Starts `greenroom` by forking a process that has already imported it.

Imports are four fifths of a server's start, and the suite starts about a hundred. The result is
still a process of its own, with its own environment, children, signals and exit code.
"""

import json
import multiprocessing.util
import os
import signal
import subprocess
import sys
import threading
import time
from functools import cache
from pathlib import Path

_turn = threading.Lock()


class Forked:
    """The part of `subprocess.Popen` that the tests use."""

    def __init__(self, arguments, env, cwd, log):
        self.returncode = None
        self.pid = _ask({"arguments": arguments, "env": env, "cwd": str(cwd), "log": str(log)})

    def poll(self):
        if self.returncode is None:
            self.returncode = _ask({"poll": self.pid})
        return self.returncode

    def wait(self, timeout=60):
        deadline = time.monotonic() + timeout
        while self.poll() is None:
            if time.monotonic() > deadline:
                raise subprocess.TimeoutExpired("greenroom", timeout)
            time.sleep(0.01)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


@cache
def _launcher():
    return subprocess.Popen(
        [sys.executable, "-m", __name__],
        cwd=Path(__file__).parents[1],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def _ask(request):
    with _turn:
        print(json.dumps(request), file=_launcher().stdin, flush=True)
        return json.loads(_launcher().stdout.readline())


def _fork_python(_, command, kept):
    """Stands in for the `python -c` that starts the server's fork server, to keep the imports."""
    if pid := os.fork():
        return pid
    try:
        for descriptor in set(range(3, 256)) - set(kept):
            os.closerange(descriptor, descriptor + 1)
        exec(command[-1], {})
    finally:
        os._exit(0)


def _become_greenroom(arguments, env, cwd, log):
    from app.cli.main import main

    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for stream in (1, 2):
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), stream)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = ["greenroom", *arguments]
    sys.modules["__main__"].__spec__ = None  # Or each of its children would import this file.
    del sys.modules["__main__"].__file__
    spawn = multiprocessing.util.spawnv_passfds

    def spawn_quickly(path, command, kept):
        # A fork is safe only before the server has threads; a replacement starts as usual.
        quickly = "forkserver" in command[-1] and threading.active_count() == 1
        return (_fork_python if quickly else spawn)(path, command, kept)

    multiprocessing.util.spawnv_passfds = spawn_quickly
    main()


def _serve():
    import uvicorn  # noqa: F401

    import app.cli.main
    import app.compute.template
    import app.main
    import app.store.bucket  # noqa: F401

    for line in sys.stdin:
        request = json.loads(line)
        if "poll" in request:
            ended, status = os.waitpid(request["poll"], os.WNOHANG)
            answer = os.waitstatus_to_exitcode(status) if ended else None
        elif not (answer := os.fork()):
            return _become_greenroom(**request)
        print(json.dumps(answer), flush=True)
    return None


if __name__ == "__main__":
    _serve()
