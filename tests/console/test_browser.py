import pytest
from playwright.sync_api import expect, sync_playwright

from app.media.midi import read_midi, write_midi
from tests.servers import KEY, program
from tests.sounds import CONCERT, live_wav, studio_wav, tune

HTML_TITLE = '<img src=x onerror="document.title=1"> (Live)'
expect.set_options(timeout=90_000)


@pytest.fixture(scope="module")
def browser():
    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    """A page that must raise no error and load nothing from elsewhere."""
    page, faults = browser.new_page(), []
    page.on("pageerror", faults.append)
    page.on(
        "request",
        lambda r: r.url.startswith(("http://127.0.0.1", "blob:", "data:")) or faults.append(r.url),
    )
    yield page
    page.close()
    assert faults == []


def sign_in(page, server, where="try"):
    page.goto(f"{server.url}/#{where}")
    page.get_by_label("Key").fill(KEY)
    page.keyboard.press("Enter")
    expect(page.get_by_role("navigation")).to_be_visible()


def choose(page, **files):
    payloads = [
        {"name": name, "mimeType": "application/octet-stream", "buffer": data}
        for name, data in files.items()
    ]
    page.locator("input[type=file]").set_input_files(payloads)


def test_a_wrong_key_is_explained(page, server):
    page.goto(server.url)
    page.get_by_label("Key").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not known")


def test_trying_one_file_then_several_then_a_bad_one(page, server):
    sign_in(page, server)
    choose(page, concert=CONCERT.read_bytes())
    expect(page.locator(".verdict.live")).to_be_visible()
    expect(page.locator(".odds")).to_be_visible()
    page.get_by_role("button", name="Play").click()
    expect(page.get_by_role("button", name="Pause")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download MIDI").click()
    assert len(read_midi(download.value.path().read_bytes()).notes) > 50

    choose(page, first=write_midi(tune()), second=write_midi(tune().retimed(shift_s=2)))
    expect(page.get_by_role("cell", name="2.000 s")).to_be_visible()
    choose(page, letter=b"Dear all")
    expect(page.get_by_role("alert").first).to_contain_text("text, not audio")


def test_catalogue_review_and_models_at_phone_width(page, launch):
    def fits():
        return page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    server = launch().ready()
    page.set_viewport_size({"width": 360, "height": 740})
    sign_in(page, server, "catalogue")
    expect(page.get_by_text("No tracks yet")).to_be_visible()
    titled = server.analysed(server.add(studio_wav(), title=HTML_TITLE))
    choose(page, encore=live_wav())
    expect(page.locator(".tag.live")).to_be_visible()
    assert fits()
    page.get_by_label("Search").fill("img")
    expect(page.get_by_role("link", name="encore")).to_be_hidden()
    page.get_by_role("link", name=HTML_TITLE).click()
    expect(page.locator(".verdict.studio")).to_be_visible()
    assert (page.locator("main img").count(), fits()) == (0, True)

    page.get_by_role("link", name="Review").click()
    expect(page.get_by_text("the title contradicts the audio")).to_be_visible()
    page.keyboard.press("s")
    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    assert server.ok("GET", f"/tracks/{titled['id']}")["labels"] == {"live-studio": "studio"}

    page.get_by_role("link", name="Models").click()
    page.get_by_role("button", name="Start co-training").click()
    expect(page.get_by_text("Saved as a candidate.")).to_be_visible()
    page.get_by_role("button", name="Compare").click()
    expect(page.get_by_text("would change label")).to_be_visible()
    assert fits()
    for button in ("Promote", "Roll back"):
        page.get_by_role("button", name=button).click()
    expect(page.get_by_role("row").last).to_contain_text("active")


@pytest.mark.parametrize(
    ("operation", "files", "expected"),
    [
        ("label_live_or_studio", 1, '"live"'),
        ("add_track", 1, '"pending"'),
        ("fuse", 2, '"offset_s"'),
    ],
)
def test_swagger_ui_authorises_and_uploads(page, server, operation, files, expected):
    page.goto(f"{server.url}/docs")
    page.get_by_role("button", name="Authorize").click()
    page.locator(".modal-ux input").fill(KEY)
    page.get_by_role("button", name="Apply credentials").click()
    page.get_by_role("button", name="Close").click()
    call = page.locator(f".opblock[id$='-{operation}']")
    call.locator(".opblock-summary-control").click()
    expect(call.locator("input[type=file]")).to_have_count(files)
    for picker in call.locator("input[type=file]").all():
        picker.set_input_files(CONCERT)
    call.get_by_role("button", name="Execute").click()
    expect(call.locator(".live-responses-table")).to_contain_text(expected, timeout=30_000)
