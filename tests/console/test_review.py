import numpy as np
import pytest
from playwright.sync_api import expect

from tests.servers import until
from tests.sounds import CONCERT, RATE_HZ, concert, render, studio_wav, tune, wav


@pytest.fixture
def mislabelled(site):
    """Stores live tracks that came labelled studio, and returns them in the queue's order."""

    def store(count):
        for number in range(count):
            fields = {
                "external_id": f"t{number}",
                "title": f"Song {number}",
                "live_studio": "studio",
            }
            site.analysed(site.add(CONCERT.read_bytes(), **fields))
        queue = site.ok("GET", "/review")["items"]
        assert len(queue) == count
        return queue

    return store


def asks_about(page, track):
    expect(page.locator(".stage:not([inert]) h3")).to_have_text(track["title"])


def label_of(site, track, task="live-studio"):
    return site.ok("GET", f"/tracks/{track['id']}")["labels"].get(task)


def test_undo_goes_back_step_by_step_even_after_a_reload_and_leaves_the_queue_as_it_was(
    editor, page, site, mislabelled
):
    queue = mislabelled(3)
    editor.open("review")
    for track, key in zip(queue, "lns", strict=True):
        asks_about(page, track)
        page.keyboard.press(key)
    editor.sees("You have skipped all that is left: 1 track")
    assert label_of(site, queue[0]) == "live"
    page.reload()
    editor.sees("You have skipped all that is left: 1 track")
    undone = ["the label live on", "skipping", "the label studio on"]
    for track, step in reversed(list(zip(queue, undone, strict=True))):
        page.keyboard.press("u")
        editor.sees(f"Undid {step} \u201c{track['title']}\u201d")
        asks_about(page, track)
    editor.sees("3 waiting")
    expect(editor.button("Undo")).to_be_disabled()
    after = site.ok("GET", "/review")["items"]
    assert [(t["id"], t["labels"], t["labels_reviewed"]) for t in after] == [
        (t["id"], t["labels"], t["labels_reviewed"]) for t in queue
    ]
    editor.fits_narrow_screens()


def test_undo_during_a_save_takes_back_that_save(editor, page, site, proxy, mislabelled):
    first, second, third = mislabelled(3)
    editor.open("review")
    asks_about(page, first)
    page.keyboard.press("l")
    asks_about(page, second)
    with proxy.holding("^PUT"):
        page.keyboard.type("llu")  # The second L has no track in view to answer for.
    editor.sees(f"Undid the label live on \u201c{second['title']}\u201d")
    asks_about(page, second)
    assert [label_of(site, track) for track in (first, second, third)] == [
        "live",
        "studio",
        "studio",
    ]


def test_undo_behind_a_save_that_fails_takes_back_nothing(editor, page, site, proxy, mislabelled):
    first, second = mislabelled(2)
    editor.open("review")
    asks_about(page, first)
    page.keyboard.press("l")
    asks_about(page, second)
    site.ok("DELETE", f"/tracks/{second['id']}")
    with proxy.holding("^PUT"):
        page.keyboard.type("su")
    expect(page.get_by_role("alert")).to_contain_text("has been deleted, so your answer was not")
    editor.sees("Nothing needs a label")
    assert label_of(site, first) == "live"


def test_no_step_overwrites_what_a_colleague_did_meanwhile(editor, page, site, mislabelled):
    first, second, third = mislabelled(3)
    editor.open("review")
    asks_about(page, first)
    page.keyboard.press("l")
    asks_about(page, second)
    for track in (first, second):
        site.ok("PUT", f"/tracks/{track['id']}/labels/live-studio", json={"label": "studio"})
    page.keyboard.press("l")
    editor.sees("labelled by someone else, so your answer was not saved")
    asks_about(page, third)
    page.keyboard.press("u")
    editor.sees("labelled by someone else, so that step was not undone")
    site.ok("PUT", f"/tracks/{third['id']}/file", files={"file": studio_wav()})
    page.keyboard.press("l")
    editor.sees("has a new file")
    asks_about(page, third)
    assert [label_of(site, track) for track in (first, second, third)] == ["studio"] * 3


def test_play_waits_for_the_telling_part_and_r_returns_to_it(editor, page, site, proxy):
    samples = np.append(render(tune(30)), concert()[-7 * RATE_HZ :])
    track = site.analysed(site.add(wav(samples), title="Encore", live_studio="studio"))
    music_s = track["duration_s"] - 7
    with proxy.holding("/results/"):
        editor.open("review")
        asks_about(page, track)
        page.keyboard.press("p")
        until(lambda: proxy.count("/file"))
        expect(editor.button("Loading…")).to_be_visible()
    editor.hears_it()
    assert editor.position_s() > music_s - 3
    page.keyboard.press("p")
    page.get_by_label("Position").press("Home")
    page.keyboard.press("r")
    editor.hears_it()
    assert editor.position_s() > music_s - 3


def test_skipped_tracks_can_be_gone_through_again(editor, page, mislabelled):
    (track,) = mislabelled(1)
    editor.open("review?task=composer")
    editor.sees("Nothing needs a label")
    editor.follow("Live or studio")
    asks_about(page, track)
    page.keyboard.press("p")
    editor.hears_it()
    page.keyboard.press("n")
    editor.button("Go through them again").click()
    asks_about(page, track)


def test_composer_review_has_sound_and_notes_and_takes_any_name(editor, page, site):
    from music21 import corpus, midi

    chorale = midi.translate.streamToMidiFile(
        corpus.parse("bach/bwv66.6", forceSource=True)
    ).writestr()
    track = site.analysed(site.add(chorale, ["composer"], title="Study"))
    assert track["predictions"]["composer"]["review_reasons"]
    editor.open("review")
    editor.follow("Composer")
    asks_about(page, track)
    expect(page.locator("canvas")).to_be_visible()
    expect(page.locator("ul.soft")).to_contain_text("in Bach and")
    page.keyboard.press("p")
    editor.hears_it()
    offered = page.locator("datalist option").evaluate_all("(all) => all.map((one) => one.value)")
    assert set(track["predictions"]["composer"]["probabilities"]) <= set(offered)
    editor.fits_narrow_screens()
    page.keyboard.type("tPoulenc\n")  # Its letters are also the keys for Play, Undo and Skip.
    editor.sees("Labelled \u201cStudy\u201d Poulenc")
    assert label_of(site, track, "composer") == "Poulenc"

    site.ok("PATCH", f"/tracks/{track['id']}", json={"title": "Chorale, BWV 66"})
    page.goto(f"{editor.url}#catalogue/{track['id']}")
    said = ["Bach", "says nothing", "Bach \u201cBWV 66"]
    expect(page.locator(".sources dd")).to_contain_text(said, ignore_case=True)
