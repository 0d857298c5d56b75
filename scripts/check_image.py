"""`make image-check`: start the image's own command, run its health check, and label a recording.

The container shares this machine's network, so port 8000 must be free.
"""

import json
import os
import secrets
import shlex
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

BUILDAH = shlex.split(os.environ.get("BUILDAH", "buildah"))
PORT, START_S = 8000, 120
LABEL_THE_SAMPLE = f"""
import os, httpx
from app.weights import shipped
answer = httpx.post(
    "http://127.0.0.1:{PORT}/v1/live-studio",
    headers={{"Authorization": "Bearer " + os.environ["GREENROOM_ADMIN_KEY"]}},
    files={{"file": shipped("sample/concert.mp3").read_bytes()}},
    timeout=60,
    trust_env=False,
)
print(answer.raise_for_status().json()["label"])
"""


def buildah(*arguments: str) -> str:
    return subprocess.check_output([*BUILDAH, *arguments], text=True).strip()


def check(image: str, cleanup: ExitStack) -> None:
    socket.create_server(("127.0.0.1", PORT)).close()  # Or the check would ask another server.
    config = json.loads(buildah("inspect", "--type", "image", image))["Docker"]["config"]
    key = f"GREENROOM_ADMIN_KEY={secrets.token_hex()}"

    def new_container() -> list[str]:
        """The words that run a command in it. buildah runs one at a time in each container."""
        container = buildah("from", "--pull-never", image)
        cleanup.callback(buildah, "rm", container)
        return [*BUILDAH, "run", "--isolation", "chroot", "--env", key, container, "--"]

    in_server, in_client = new_container(), new_container()

    def is_healthy() -> bool:
        command = [*in_client, *config["Healthcheck"]["Test"][1:]]
        return subprocess.run(command, capture_output=True, check=False).returncode == 0

    if is_healthy():
        sys.exit("The health check passes without a server.")
    # The shell prints the server's own process id, which buildah does not.
    report_pid = ["sh", "-c", 'echo $$ && exec "$@"', "sh"]
    command = [*in_server, *report_pid, *config["Cmd"]]
    server = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
    assert server.stdout is not None
    pid = int(server.stdout.readline())
    try:
        deadline = time.monotonic() + START_S
        while not is_healthy():
            if server.poll() is not None or time.monotonic() > deadline:
                sys.exit("The server did not become healthy.")
            time.sleep(1)
        label = subprocess.check_output([*in_client, "python", "-c", LABEL_THE_SAMPLE], text=True)
    finally:
        if server.poll() is None:
            os.kill(pid, signal.SIGTERM)
    if server.wait(60) or label.strip() != "live":
        sys.exit(f"The sample was labelled {label!r}, and the exit code was {server.returncode}.")
    print(f"{image} starts, passes its health check, labels the sample and stops cleanly.")


if __name__ == "__main__":
    with ExitStack() as stack:
        check(sys.argv[1], stack)
