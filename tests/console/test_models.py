import re
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from app.learning.files import dump_model, load_model
from app.learning.model import Calibration
from app.registry.bundle import Bundle
from tests.console.editor import Editor
from tests.servers import until
from tests.sounds import CONCERT, live_wav, studio_wav

LOST = {"passed": False, "reason": "Worse.", "tracks": 40, "active": 0.77, "candidate": 0.61}


@pytest.fixture
def shipped(site):
    """The active version's id. It is active again afterwards."""
    versions = site.ok("GET", "/admin/models", params={"task": "live-studio"})["items"]
    (active,) = (version["id"] for version in versions if version["active"])
    yield active
    site.ok("POST", f"/admin/models/{active}/activate")
    until(lambda: site.ok("GET", "/admin/operating-point")["settled"])


def always(label, exported):
    """The file of a version that gives one label to everything, and lost at the gate."""
    bundle = Bundle.unpacked(exported)
    model = load_model(bundle.model)
    bias = 9.0 * (np.array(model.classes) == label)
    model = replace(model, merger=replace(model.merger, calibration=Calibration(0.0, bias)))
    about = bundle.description | {"gate": LOST}
    return Bundle(f"always-{label}", bundle.id, about, dump_model(model), bundle.seed_set).packed()


def row_of(page, version_id):
    return page.get_by_role("row").filter(has=page.get_by_role("link", name=version_id, exact=True))


def test_versions_travel_and_are_compared_with_the_one_active_now(editor, page, site, shipped):
    data = CONCERT.read_bytes()
    for number in range(30):
        last = site.add(data, external_id=f"t{number}", live_studio="live")
    site.analysed(site.add(studio_wav(count=60), title="Single", live_studio="studio"))
    site.analysed(last)
    editor.open(f"models/{shipped}")
    exported = editor.download("Export")
    editor.follow("Models")
    editor.choose({"letter.zip": b"Dear all"})
    expect(page.get_by_role("alert")).to_contain_text("not a model version")
    for label in ("live", "studio"):
        editor.choose({"version.zip": always(label, exported)})
        expect(row_of(page, f"always-{label}")).to_contain_text("not passed")
    expect(editor.button("Roll back")).to_have_count(0)
    editor.fits_narrow_screens()

    row_of(page, "always-studio").get_by_role("button", name="Promote").click()
    expect(page.get_by_role("dialog")).to_contain_text("did not pass its test")
    expect(page.get_by_role("dialog")).to_contain_text("re-scored")
    assert not site.ok("GET", "/admin/models/always-studio")["active"]
    editor.confirm("Promote anyway")
    editor.sees("30 tracks changed label")

    row_of(page, "always-live").get_by_role("link", name="Compare").click()
    expect(page.get_by_text("Against the active version, always-studio")).to_be_in_viewport()
    editor.sees("scores 50% today, against 50% for the active version")
    editor.sees("31 tracks would change label")
    changes = page.locator(".job tbody tr")
    expect(changes).to_have_count(25)
    editor.fits_narrow_screens()
    editor.button("Next").click()
    expect(changes).to_have_count(6)
    expect(changes.last.get_by_role("cell").last).to_have_text("live")
    editor.button("Delete").click()
    editor.confirm("Delete")

    row_of(page, shipped).get_by_role("button", name="Roll back").click()
    expect(row_of(page, "always-live")).to_have_count(0)
    editor.confirm("Roll back")
    expect(row_of(page, shipped)).to_contain_text("active")


def test_the_operating_point_is_set_beside_precision_and_recall(editor, page, site):
    site.add(CONCERT.read_bytes(), title="Encore (Live)", live_studio="live")
    site.analysed(site.add(live_wav(), title="Single (Live)", live_studio="studio"))
    editor.open("models")
    expect(page.get_by_role("group", name="Right when").locator(".verdict")).to_have_text("50%")
    expect(page.get_by_role("group", name="Live tracks found").locator(".verdict")).to_have_text(
        "100%"
    )
    page.get_by_label("Per cent").fill("7")
    editor.button("Apply").click()
    expect(page.get_by_role("group", name="Assumed share").locator(".verdict")).to_have_text("7%")
    assert site.ok("GET", "/admin/operating-point")["live_share"] == 0.07
    page.reload()
    expect(page.get_by_label("Per cent")).to_have_value("7")
    page.get_by_label("How readily").select_option("precision")
    editor.button("Apply").click()
    editor.sees("Applied")
    now = site.ok("GET", "/admin/operating-point")
    assert (now["live_share"], now["precision"]) == (None, 0.9)


def test_cotraining_ends_in_a_candidate_that_a_reload_still_shows(editor, page, site):
    site.add(studio_wav())
    site.add(live_wav())
    editor.open("models")
    editor.button("Start co-training").click()
    editor.sees("Saved as a candidate.")
    page.reload()
    editor.sees("Saved as a candidate.")
    editor.follow("See what it would change")
    editor.sees("would change label")
    assert not re.search("AUC|resample|balanced accuracy|gate", page.locator("main").inner_text())


def test_a_tested_run_shows_both_versions_side_by_side(editor, page, site):
    tallies = {"active": (59, 24), "candidate": (72, 27)}
    decisions = {name: {"found": a, "false_alarms": b} for name, (a, b) in tallies.items()}
    gate = LOST | {"reason": "Better.", "decisions": decisions | {"targets": 88}}
    curve = [{"pseudo_labels": 0}] * 3
    job = {"id": "job_1", "kind": "cotraining", "status": "succeeded", "progress": {}}
    job |= {"parameters": {"task": "live-studio"}, "created_at": "2027-01-01T12:00:00Z"}
    job |= {"result": {"outcome": "promoted", "detail": "Better.", "gate": gate, "curve": curve}}
    page.route("**/v1/jobs?kind=cotraining*", lambda route: route.fulfill(json={"items": [job]}))
    page.route("**/v1/jobs/job_1?*", lambda route: route.fulfill(json=job))
    editor.open("models")
    run = page.locator(".job").filter(has_text="was made active")
    cells = ["The new version", "72 of 88", "27", "61%", "active then", "59 of 88", "24", "77%"]
    expect(run.get_by_role("cell")).to_contain_text(cells)
    expect(run).to_contain_text("the one that was active then")
    expect(run.get_by_role("img")).to_have_count(0)  # A flat curve says nothing.


def test_an_admin_s_own_word_makes_a_track_live(editor, page, site):
    track = site.analysed(site.add(studio_wav(), title="Laulu (keikka)"))
    editor.open("models")
    page.get_by_label("Words for live").fill("k")
    editor.button("Save words").click()
    expect(page.get_by_role("alert")).to_contain_text("Line 1 of \u201cWords for live\u201d")
    page.get_by_label("Words for live").fill("keikka\n\n")
    editor.button("Save words").click()
    until(lambda: site.ok("GET", "/tracks", params={"verdict": "live"})["items"])
    assert track["verdicts"]["live-studio"]["label"] == "studio"
    site.ok("PUT", "/admin/words", json={})


def test_each_run_names_its_task_and_outlives_a_reload_and_another_s_end(page, launch):
    editor = Editor(page, f"{launch(embedded_worker=False).ready().url}/")  # So runs stay open.
    editor.open("models")
    editor.button("Start co-training").click()
    first, second = (
        page.locator(".job").filter(has_text=f"Co-training: {task}")
        for task in ("Live or studio", "Composer")
    )
    expect(first).to_contain_text("queued")
    page.reload()
    editor.follow("Composer")
    expect(page.get_by_label("How readily")).to_have_count(0)
    editor.button("Start co-training").click()
    second.get_by_role("button", name="Cancel").click()
    expect(second).to_contain_text("cancelled")
    expect(first).to_contain_text("queued")
