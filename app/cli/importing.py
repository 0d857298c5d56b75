"""`greenroom import`: a client of the import calls."""

import os
import sys
import time
from collections.abc import Mapping
from typing import Any

import httpx
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from app.errors import GreenroomError, UnauthorizedError, UnavailableError
from app.settings import load_settings

POLL_S = 0.3
MANIFEST_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson")
OUTCOMES = ("new", "unchanged", "retagged", "replaced", "moved", "missing")


def run(
    source: str, options: Mapping[str, object], url: str, key: str | None, *, resume: bool
) -> int:
    """`options` are fields of the request. Returns 1 if any file failed."""
    client = httpx.Client(
        base_url=url, headers={"Authorization": f"Bearer {key or _admin_key()}"}, timeout=60
    )

    def call(method: str, path: str, **options: Any) -> Any:
        try:
            response = client.request(method, f"/v1{path}", **options)
            answer = response.json()
        except (httpx.HTTPError, ValueError) as error:
            raise UnavailableError(f"No Greenroom server answers at {url}: {error}") from error
        if response.is_error:
            raise GreenroomError(answer["detail"])
        return answer

    if resume:
        job = call("POST", f"/imports/{source}/resume")
    else:
        location = source if "://" in source else os.path.abspath(source)  # noqa: PTH100
        field = "manifest" if source.lower().endswith(MANIFEST_SUFFIXES) else "prefix"
        job = call("POST", "/imports", json={field: location, **options})
    print(f"Import {job['id']} runs on the server, and goes on if you leave.", file=sys.stderr)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
        bar = progress.add_task("Importing", total=None)
        while job["status"] in ("queued", "running"):
            time.sleep(POLL_S)
            job = call("GET", f"/jobs/{job['id']}")
            progress.update(bar, completed=job["progress"]["done"], total=job["progress"]["total"])
    if job["status"] != "succeeded":
        raise GreenroomError(
            job["error"]["detail"] if job["error"] else "The import was cancelled."
        )
    for status in ("failed", "missing"):
        query: dict[str, object] = {"status": status, "cursor": "", "limit": 1000}
        while query["cursor"] is not None:
            found = call("GET", f"/imports/{job['id']}/items", params=query)
            for item in found["items"]:
                why = item["error"]["detail"] if item["error"] else "The file is missing."
                print(f"{item['source']}: {why}", file=sys.stderr)
            query["cursor"] = found["next_cursor"]
    _report(job["result"])
    return int(job["result"]["failed"] > 0)


def _report(result: Mapping[str, Any]) -> None:
    if unknown := result["unknown_columns"]:
        print(f"These columns were ignored: {', '.join(unknown)}.", file=sys.stderr)
    if skipped := result["skipped_by_reason"]:
        reasons = (f"{name.replace('_', ' ')} {count:,}" for name, count in skipped.items())
        print(f"Skipped: {', '.join(reasons)}.", file=sys.stderr)
    for note in result["notes"]:
        print(note, file=sys.stderr)
    if result["dry_run"]:
        print("This was a dry run, and nothing was changed.")
    print(", ".join(f"{result[name]:,} {name}" for name in OUTCOMES) + ".")
    print(f"{result['imported']:,} imported, {result['failed']:,} failed.")


def _admin_key() -> str:
    settings = load_settings()
    if settings.admin_key:
        return settings.admin_key.get_secret_value()
    if not settings.admin_key_path.exists():
        raise UnauthorizedError("Set GREENROOM_KEY, or run this where the server's data folder is.")
    return settings.admin_key_path.read_text().strip()
