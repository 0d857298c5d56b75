"""A version is accepted only if it can answer."""

import json
from dataclasses import replace

import pytest

from app.analyses import TASKS
from app.errors import DamagedFileError
from app.learning.archive import ARRAYS, describe_model, document_name, read_part, write_archive
from app.registry.bundle import Bundle, read_bundle


def exported(task, **changes):
    shipped, name = TASKS[task].shipped[-1], document_name("model")
    model = shipped.path.read_bytes()
    bundle = Bundle("copy", None, describe_model(model), model, shipped.seed_set_path.read_bytes())
    if changes:
        document = json.dumps(json.loads(read_part(model, name, "model")) | changes)
        parts = {name: document.encode(), ARRAYS: read_part(model, ARRAYS, "model")}
        bundle = replace(bundle, model=write_archive(parts))
    return bundle.packed()


@pytest.mark.parametrize("task", TASKS)
def test_a_sound_version_is_accepted(task, tmp_path):
    (path := tmp_path / "version.zip").write_bytes(exported(task))
    assert read_bundle(path).id == "copy"


@pytest.mark.parametrize(
    ("task", "changes", "cause"),
    [
        ("live-studio", {"classes": ["cat", "dog"]}, "live or studio"),
        ("live-studio", {"classes": ["Live", "Studio"]}, "damaged"),
        ("live-studio", {"classes": ["live", "live"]}, "repeated"),
        ("live-studio", {"words": {"tour": "1.5"}}, "damaged"),
        ("composer", {"threshold": "high"}, "damaged"),
        ("composer", {"classes": ["Bach", "Grieg"]}, "do not match"),
    ],
)
def test_a_version_that_would_fail_every_upload_is_refused(task, changes, cause, tmp_path):
    (path := tmp_path / "version.zip").write_bytes(exported(task, **changes))
    with pytest.raises(DamagedFileError, match=cause):
        read_bundle(path)


@pytest.mark.parametrize("name", [document_name("model"), ARRAYS])
def test_a_small_file_that_unpacks_to_a_large_one_is_refused_unread(name):
    bundle = Bundle.unpacked(exported("live-studio"))
    swollen = replace(bundle, model=write_archive({name: b"{}," * 4_000_000}), seed_set=b"")
    with pytest.raises(DamagedFileError, match="unpacks to over"):
        Bundle.unpacked(swollen.packed())
