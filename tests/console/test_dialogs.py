"""Cancel stops a request, or cannot be pressed."""

from playwright.sync_api import expect

from tests.servers import until
from tests.sounds import studio_wav

SLOW = {"offline": False, "latency": 0, "downloadThroughput": -1, "uploadThroughput": 50_000}


def test_cancel_stops_a_delete_that_waits_for_the_connection(editor, page, site, proxy):
    track = site.analysed(site.add(studio_wav(), title="Song"))
    editor.open(f"catalogue/{track['id']}")
    editor.button("Delete").click()
    proxy.is_cut = True
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    editor.sees("Trying again")
    editor.confirm("Cancel")
    proxy.is_cut = False
    expect(page.get_by_text("Trying again")).to_be_hidden()
    editor.follow("Catalogue")
    expect(editor.link("Song")).to_be_visible()
    assert site.api.get(f"/tracks/{track['id']}").status_code == 200


def test_a_replacement_shows_its_progress_and_is_stopped_by_cancel(editor, page, site, proxy):
    track = site.analysed(site.add(studio_wav()))
    editor.open(f"catalogue/{track['id']}")
    expect(page.locator(".verdict")).to_be_visible()
    page.context.new_cdp_session(page).send("Network.emulateNetworkConditions", SLOW)
    editor.choose({"master.wav": studio_wav(1) + bytes(5_000_000)})
    page.get_by_role("dialog").get_by_role("button", name="Replace").click()
    expect(page.get_by_role("progressbar")).not_to_have_attribute("value", "0")
    editor.sees("Uploading: ")
    editor.confirm("Cancel")
    until(lambda: proxy.abandoned)
    assert site.ok("GET", f"/tracks/{track['id']}")["sha256"] == track["sha256"]


def test_a_sent_takedown_cannot_be_cancelled_and_its_block_is_lifted(editor, page, site, proxy):
    track = site.add(data := studio_wav(77), title="Takedown")
    editor.open(f"catalogue/{track['id']}")
    editor.button("Delete").click()
    page.get_by_label("Block it").check()
    with proxy.holding("^DELETE"):
        page.get_by_role("dialog").get_by_role("button", name="Delete").click()
        expect(editor.button("Cancel")).to_be_disabled()
        for _ in range(2):  # A browser closes a dialog at the second press, if it gets it.
            page.keyboard.press("Escape")
        editor.sees("Waiting for the server")
    editor.sees("No tracks yet")
    editor.choose({"again.wav": data})
    editor.sees("Lift the block on the Blocks page")
    editor.follow("Blocks")
    expect(page.get_by_role("row").last).to_contain_text("Takedown")
    editor.button("Lift").click()
    editor.confirm("Lift")
    editor.sees("Nothing is blocked")
