"""Keys, their limits, and a connection that comes and goes."""

import pytest
from playwright.sync_api import expect

from tests.servers import KEY, until
from tests.sounds import studio_wav


def new_key(site, scopes, **options):
    return site.ok("POST", "/admin/keys", json={"name": "editor", "scopes": scopes, **options})


def test_a_wrong_key_is_explained_and_one_in_curly_quotes_works(editor, page):
    page.goto(editor.url)
    editor.enter_key("\u0142\u00f3d\u017a \u2026")
    expect(page.get_by_role("alert")).to_contain_text("not known")
    editor.enter_key(f" \u201c{KEY}\u200b\u201d ")
    expect(page.get_by_role("heading", name="Try it")).to_be_visible()


@pytest.mark.parametrize("reloads", [False, True])
def test_a_revoked_key_is_signed_out(editor, page, site, reloads):
    key = new_key(site, ["analyze", "read"])
    editor.open(key=key["key"])
    site.ok("DELETE", f"/admin/keys/{key['id']}")
    page.reload() if reloads else editor.follow("Catalogue")
    expect(page.get_by_role("alert")).to_contain_text("revoked")
    expect(page.get_by_role("navigation")).to_be_hidden()


def test_a_read_only_key_is_offered_only_what_it_may_do(editor, page, site):
    site.analysed(site.add(studio_wav(), title="Song", album="Songs"))
    editor.open(key=new_key(site, ["read"])["key"])
    editor.sees("read-only key")
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(
        ["Catalogue", "Albums", "Suppliers", "Blocks"]
    )
    expect(page.locator("input[type=file]")).to_have_count(0)
    editor.follow("Song")
    expect(page.get_by_text("has not been run")).to_have_count(2)
    expect(page.locator("main button:not(.stretch, .link)")).to_have_text(["Play"])
    page.goto(f"{editor.url}#models")
    editor.sees("needs a key with the scope")


def test_a_key_with_one_call_in_flight_gets_every_result(editor, page, site):
    editor.open(key=new_key(site, ["analyze"], max_in_flight=1)["key"])
    editor.choose({"song.wav": studio_wav(count=40)})
    expect(page.locator(".verdict")).to_have_count(2)
    expect(page.locator("canvas")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_work_goes_on_by_itself_after_a_network_cut(editor, page, site, proxy):
    editor.open("catalogue")
    editor.sees("No tracks yet")
    proxy.is_cut = True
    editor.choose({"Song.wav": studio_wav()})
    editor.sees("Trying again")
    proxy.is_cut = False
    expect(editor.link("Song")).to_be_visible()
    expect(page.get_by_text("Trying again")).to_be_hidden()
    assert len(site.ok("GET", "/tracks")["items"]) == 1


def test_the_next_key_sees_nothing_of_the_last_one_s_uploads(editor, page, site, proxy):
    editor.open("catalogue")
    editor.choose({"secret letter.mp3": b"Dear all"})
    editor.sees("secret letter.mp3: The file is text")
    with proxy.holding("^POST"):
        editor.choose({"secret a.mp3": b"a", "secret b.wav": studio_wav()})
        until(lambda: proxy.count("^POST") == 2)
        editor.button("Sign out").click()
        editor.enter_key(KEY)
        editor.sees("No tracks yet")
    expect(page.get_by_text("secret")).to_have_count(0)
    page.reload()
    editor.sees("No tracks yet")
    expect(page.get_by_text("secret")).to_have_count(0)
    assert proxy.count("^POST") == 2
