from playwright.sync_api import expect

from tests.servers import KEY
from tests.sounds import midi, studio_wav


def test_swagger_ui_authorises_and_uploads(page, site, tmp_path):
    (recording := tmp_path / "a.wav").write_bytes(studio_wav())
    (score := tmp_path / "a.mid").write_bytes(midi(count=10))
    page.goto(f"{site.url}/docs")
    page.locator(".auth-wrapper .authorize").click()
    page.locator(".modal-ux input").fill(KEY)
    page.locator(".modal-ux .authorize").click()
    page.locator(".modal-ux .btn-done").click()
    for operation, file, expected in [
        ("label_live_or_studio", recording, '"evidence"'),
        ("add_track", recording, '"pending"'),
        ("fuse", score, '"offset_s"'),
    ]:
        call = page.locator(f".opblock[id$='-{operation}']")
        call.locator(".opblock-summary-control").click()
        pickers = call.locator("input[type=file]")
        expect(pickers.first).to_be_visible()
        for picker in pickers.all():
            picker.set_input_files(file)
        call.locator(".execute").click()
        expect(call.locator(".live-responses-table")).to_contain_text(expected)
        call.locator(".opblock-summary-control").click()
