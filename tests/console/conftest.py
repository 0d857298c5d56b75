"""One server and one browser for these tests, which reach the console under a sub-path."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.editor import MAX_UPLOAD_BYTES, Editor
from tests.console.proxy import Proxy
from tests.servers import Process, program

PATIENCE_MS = 90_000
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="package")
def browser():
    """One profile, for its cache. A tab's key and steps are its own."""
    path = program("chromium-headless-shell")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--mute-audio"]).new_context()


@pytest.fixture(scope="package")
def console_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("console")
    (inbox := folder / "inbox").mkdir()
    process = Process(folder / "data", import_roots=inbox, max_upload_bytes=MAX_UPLOAD_BYTES)
    process.inbox = inbox
    yield process.ready()
    process.kill()


@pytest.fixture
def site(console_server):
    """The server, with an empty catalogue and even odds of live."""
    for track in console_server.ok("GET", "/tracks", params={"limit": 1000})["items"]:
        console_server.ok("DELETE", f"/tracks/{track['id']}")
    if console_server.ok("GET", "/admin/operating-point")["live_share"] != 0.5:
        console_server.ok("PUT", "/admin/operating-point", json={"live_share": 0.5})
    return console_server


@pytest.fixture(scope="package")
def console_proxy(console_server):
    proxy = Proxy(console_server.url)
    yield proxy
    proxy.close()


@pytest.fixture
def proxy(site, console_proxy):
    console_proxy.reset()
    yield console_proxy
    assert console_proxy.strays == []


@pytest.fixture
def page(browser):
    """A page that must raise no error, keep to its policy and load nothing from elsewhere."""
    page, faults = browser.new_page(), []
    page.set_default_timeout(PATIENCE_MS)
    page.on("pageerror", faults.append)
    page.on(
        "request",
        lambda r: r.url.startswith(("http://127.0.0.1", "blob:", "data:")) or faults.append(r.url),
    )
    page.on("console", lambda m: "Content Security Policy" in m.text and faults.append(m.text))
    yield page
    page.close()
    assert faults == []


@pytest.fixture
def editor(page, proxy):
    return Editor(page, proxy.url)
