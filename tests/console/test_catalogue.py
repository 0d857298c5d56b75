import csv
import io
import re

import pytest
from playwright.sync_api import expect

from tests.console.editor import MARKUP, Editor
from tests.servers import until
from tests.sounds import live_wav, midi, studio_wav


def correct_a_track(editor, server):
    page, track = editor.page, server.add(studio_wav(701), title="Draft", isrc="USS1Z9900001")
    editor.open(f"catalogue/{track['id']}")
    sound, notes = page.get_by_label("Live or studio"), page.get_by_label("Notes", exact=True)
    expect(sound.locator(".verdict")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)

    editor.button("Edit").click()
    page.get_by_label("Title").fill(MARKUP)
    page.get_by_label("ISRC").fill("nonsense")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("\u201cISRC\u201d is not valid: an ISRC has")
    page.get_by_label("ISRC").fill("")
    page.get_by_label("Year").fill("1981")
    editor.confirm("Save")
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    sound.get_by_role("button", name="Live", exact=True).click()
    expect(sound.get_by_role("button", pressed=True)).to_have_text("Live")
    notes.get_by_role("button", name="Run it").click()
    expect(notes.locator("canvas")).to_be_visible()

    editor.choose({"master.wav": (master := live_wav(701))})
    editor.confirm("Replace")
    expect(page.locator(".verdict.is-live")).to_be_visible()
    editor.button("Play").click()
    editor.hears_it()
    page.get_by_label("Composer's name").fill("Satie")
    page.keyboard.press("Enter")
    expect(page.locator(".footer .tag")).to_have_text(["live", "Satie"])
    editor.fits_narrow_screens()
    now = server.ok("GET", f"/tracks/{track['id']}")
    assert (now["title"], now["isrc"], now["bytes"]) == (MARKUP, None, len(master))
    assert now["year"] == 1981
    assert now["labels"] == {"live-studio": "live", "composer": "Satie"}
    assert page.locator("main img").count() == 0

    editor.button("Delete").click()
    editor.confirm("Delete")
    expect(page.get_by_role("heading", name="Catalogue")).to_be_visible()
    assert server.api.get(f"/tracks/{track['id']}").status_code == 404


def test_a_track_is_corrected_on_its_page(editor, site):
    correct_a_track(editor, site)


@pytest.mark.parametrize("stored", ["postgresql"], indirect=True)
def test_a_track_is_corrected_on_postgresql_with_s3(page, stored):
    correct_a_track(Editor(page, f"{stored.url}/"), stored)


def test_filters_survive_back_and_choose_what_is_exported(editor, page, site):
    site.add(studio_wav(), title="Single")
    site.add(live_wav(), title="Encore", live_studio="live")
    site.analysed(site.add(midi(), ["composer"], title="Study", composer="Satie"))
    titles = page.locator("tbody a")
    editor.open("catalogue")
    expect(titles).to_have_text(["Study", "Encore", "Single"])
    editor.fits_narrow_screens()
    page.get_by_label("Filter").select_option(label="Labelled composer…")
    expect(titles).to_have_text(["Study"])
    page.get_by_label("Name", exact=True).fill("bach")
    editor.sees("No track matches")
    page.get_by_label("Name", exact=True).fill("")
    page.get_by_label("Filter").select_option(label="Predicted composer…")
    editor.sees("Type a name")
    page.get_by_label("Filter").select_option(label="Verdict: studio")
    expect(titles).to_have_text(["Single"])
    page.get_by_label("Filter").select_option(label="Labelled live")
    editor.sees("labelled live, not reviewed")
    for go_back in (page.go_back, editor.link("← Catalogue").click):
        expect(titles).to_have_text(["Encore"])
        titles.click()
        editor.sees("by the model")
        go_back()
    expect(page.get_by_label("Filter")).to_have_value("labelled-live")
    exported = csv.DictReader(io.StringIO(editor.download("Export CSV").decode("utf-8-sig")))
    assert [row["title"] for row in exported] == ["Encore"]


def test_back_returns_to_the_same_page_of_a_list(editor, page, site):
    data = midi(count=10)
    for number in range(26):
        site.add(data, external_id=f"t{number}", title=f"Song {number}")
    editor.open("catalogue")
    editor.button("Next").click()
    for go_back in (page.go_back, editor.link("← Catalogue").click):
        editor.follow("Song 0")
        expect(editor.button("Edit")).to_be_visible()
        go_back()
        expect(page.locator("tbody a")).to_have_text(["Song 0"])


def test_a_table_keeps_its_focus_and_a_click_while_tracks_are_analysed(editor, page, site, proxy):
    track = site.analysed(site.add(studio_wav(), title="Song"))
    pending = {"items": [track | {"status": "pending", "predictions": {}, "verdicts": {}}]}
    page.route("**/v1/tracks?*", lambda route: route.fulfill(json=pending), times=1)
    with proxy.holding("^GET v1/tracks"):
        editor.open("catalogue")
        expect(page.locator("tbody .tag")).to_have_text("being analysed")
        editor.link("Song").hover()
        page.mouse.down()
    expect(page.locator("tbody .tag")).to_have_text("studio")
    expect(editor.link("Song")).to_be_focused()
    page.mouse.up()
    expect(page.get_by_role("heading", name="Song")).to_be_visible()


def test_a_live_track_leads_to_its_song_s_studio_version(editor, page, site):
    song = {"title": "Harbour Lights", "artist": "The Testers"}
    site.analysed(site.add(studio_wav(), album="Debut", **song))
    site.analysed(site.add(live_wav(), version="Live at Leeds", album="On Tour", **song))
    editor.open("catalogue?show=has-studio-version")
    editor.follow("Harbour Lights (Live at Leeds)")
    expect(page.locator(".sources")).to_contain_text("in the version")
    expect(page.locator("tbody tr")).to_contain_text([re.compile("Debut.*studio")])


def test_uploads_go_on_and_report_on_another_page(editor, site, proxy):
    editor.open("catalogue")
    with proxy.holding("^POST"):
        editor.choose({"a.wav": studio_wav(), "letter.mp3": b"Dear all", "copy.wav": studio_wav()})
        editor.follow("Albums")
        editor.sees("Uploading 1 of 3")
    editor.sees("Added 1 track.")
    editor.sees("letter.mp3: The file is text")
    editor.sees("copy.wav is already in the catalogue")
    assert len(site.ok("GET", "/tracks")["items"]) == 1


def test_a_reload_during_an_upload_asks_first_and_names_what_was_left(editor, page, proxy):
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.accept()))
    editor.open("catalogue")
    with proxy.holding("^POST"):
        editor.choose({"a.mp3": b"a", "b.mp3": b"b"})
        until(lambda: proxy.count("^POST"))
        page.reload()
        editor.sees("The page was reloaded with 2 files left: a.mp3, b.mp3.")
    assert asked == ["beforeunload"]


def test_a_dropped_folder_adds_its_music_and_nothing_else(editor, page, tmp_path):
    (disc := tmp_path / "Album" / "CD1").mkdir(parents=True)
    (disc / "...Tune.wav").write_bytes(studio_wav())
    for name in ("cover.jpg", "._Tune.wav", ".DS_Store"):
        (disc.parent / name).write_bytes(b"Not music")
    editor.open("catalogue")
    editor.drop(disc.parent)
    editor.sees("Added 1 track.")
    expect(page.locator("tbody a")).to_have_text(["...Tune"])
    expect(page.get_by_role("alert")).to_have_count(0)
