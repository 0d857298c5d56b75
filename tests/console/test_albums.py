from playwright.sync_api import expect

from tests.console.editor import MARKUP
from tests.sounds import CONCERT, midi, studio_wav


def test_an_album_shows_its_odd_track_out_and_is_labelled_in_one_go_and_back(editor, page, site):
    album = {"album": MARKUP, "artist": "The Testers"}
    for number in range(1, 8):
        fields = {"title": f"Song {number}", "track_number": number, "live_studio": "studio"}
        last = site.add(studio_wav(number), **fields, **album)
    site.analysed(site.add(CONCERT.read_bytes(), title="Bonus (Live)", track_number=8, **album))
    editor.open("albums")
    expect(page.get_by_role("row").last).to_contain_text("mixed")
    editor.follow(MARKUP)
    expect(page.get_by_role("row").filter(has_text="odd one out")).to_contain_text("Bonus (Live)")
    editor.fits_narrow_screens()

    editor.follow("Bonus (Live)")
    sources = page.locator(".sources")
    for said in ("Sound", "7 other tracks", "\u201clive\u201d"):
        expect(sources).to_contain_text(said)
    editor.follow(MARKUP)
    editor.button("Label all live").click()
    editor.confirm("Label live")
    verdicts = page.locator("td:last-child")
    expect(verdicts).to_contain_text(["live reviewed"] * 8)
    assert len(site.ok("GET", "/tracks", params={"label": "live"})["items"]) == 8
    assert page.locator("main img").count() == 0

    site.ok("PUT", f"/tracks/{last['id']}/labels/live-studio", json={"label": "studio"})
    editor.button("Undo").click()
    editor.sees("except on 1 track that someone has changed since")
    expect(verdicts).to_contain_text(
        [*["labelled studio, not reviewed"] * 6, "studio reviewed", "live"]
    )
    assert len(site.ok("GET", "/tracks", params={"labelled": False})["items"]) == 1


def test_a_long_album_is_listed_a_page_at_a_time(editor, page, site):
    for number in range(1, 4):
        track = site.add(midi(number, 10), title=f"No. {number}", track_number=number, album="Box")
    # The server is asked for two tracks at a time, so that three make a long album.
    page.route(
        "**/v1/albums/alb_*",
        lambda route: route.continue_(url=route.request.url.replace("limit=200", "limit=2")),
    )
    editor.open(f"albums/{track['album_id']}")
    expect(page.locator("tbody a")).to_have_text(["No. 1", "No. 2"])
    editor.button("Next").click()
    expect(page.locator("tbody a")).to_have_text(["No. 3"])
