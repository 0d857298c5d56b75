import pytest
from playwright.sync_api import expect

from tests.console.editor import MARKUP
from tests.sounds import studio_wav


@pytest.fixture
def folder(site, request):
    (path := site.inbox / request.node.name[:40]).mkdir()
    return path


def test_a_mistyped_import_is_corrected_and_its_failed_files_tried_again(editor, page, folder):
    (folder / "a.wav").write_bytes(b"Not yet delivered")
    (folder / "list.csv").write_text("file,title,titel\na.wav,First,x\n")
    editor.open("imports")
    source = page.get_by_label("A folder")
    source.fill(str(folder.parents[1] / "elsewhere"))
    editor.button("Start import").click()
    expect(page.get_by_role("alert")).to_contain_text("not inside a folder that the server may")
    editor.fits_narrow_screens()
    source.fill(f"{folder}x")
    editor.button("Start import").click()
    editor.sees("does not exist")
    expect(source).to_have_value(f"{folder}x")
    source.fill(str(folder / "list.csv"))
    editor.button("Start import").click()
    expect(page.locator(".tag.is-failed")).to_have_text("all files failed")
    editor.sees("columns that were ignored: titel")
    expect(page.get_by_role("row").last).to_contain_text("a.wav")
    editor.fits_narrow_screens()

    (folder / "a.wav").write_bytes(studio_wav(2))
    editor.button("Try the failed files again").click()
    editor.sees("1 file imported, 0 failed")
    editor.follow("Imports")
    expect(page.get_by_role("row").nth(1)).to_contain_text("1 new")


def test_a_second_delivery_is_previewed_and_then_imported(editor, page, site, folder):
    (folder / "kept.wav").write_bytes(studio_wav(1))
    (folder / "gone.wav").write_bytes(studio_wav(2))
    first = {"prefix": str(folder), "supplier": MARKUP}
    site.ended(site.ok("POST", "/imports", json=first)["id"])
    (folder / "gone.wav").unlink()
    (folder / "added.wav").write_bytes(studio_wav(3))
    editor.open("imports")
    page.get_by_label("A folder").fill(str(folder))
    page.get_by_label("Supplier").fill(MARKUP)
    page.get_by_label("Older tags").select_option(label="Cyrillic")
    editor.button("Preview").click()
    editor.sees("Nothing was changed. 2 files would be imported")
    counts = page.locator(".counts button:enabled")
    expect(counts).to_have_text(["1 Missing", "1 New", "1 Unchanged"])
    expect(page.locator("tbody tr")).to_contain_text(["gone.wav"])
    editor.button("1 New").click()
    expect(page.locator("tbody tr")).to_contain_text(["added.wav"])
    assert len(site.ok("GET", "/tracks")["items"]) == 2

    editor.button("Import for real").click()
    editor.sees("2 files imported, 0 failed")
    assert site.ok("GET", "/imports")["items"][0]["parameters"]["tag_encoding"] == "cp1251"
    editor.follow("Suppliers")
    editor.follow(MARKUP)
    expect(page.locator("tbody a")).to_have_count(3)
    page.get_by_label("Filter").select_option("missing")
    expect(page.locator("tbody tr")).to_contain_text(["missing from its source"])
    assert page.locator("main img").count() == 0
