from playwright.sync_api import expect

from app.media.midi import read_midi, write_midi
from tests.console.editor import MAX_UPLOAD_BYTES
from tests.sounds import CONCERT, live_wav, midi, studio_wav, tune

DRUMS = b"MThd\0\0\0\6\0\0\0\1\0\x60MTrk\0\0\0\x0c\0\x99\x24\x50\x60\x89\x24\0\0\xff\x2f\0"


def test_a_recording_gets_every_result_and_back_returns_to_it(editor, page):
    editor.open()
    editor.choose({"concert.mp3": CONCERT.read_bytes()})
    expect(page.locator(".verdict.is-live")).to_be_visible()
    expect(page.locator(".odds")).to_be_visible()
    expect(page.locator(".reason")).to_contain_text("There is applause or a crowd, at")
    expect(page.locator(".strip .is-applause").first).to_be_visible()
    editor.sees(" bpm")
    assert len(read_midi(editor.download("Download MIDI")).notes) > 20
    editor.fits_narrow_screens()

    editor.choose({"tune.mid": midi()})
    editor.sees("250 notes")
    editor.follow("Catalogue")
    page.go_back()
    editor.sees("250 notes")
    page.go_back()
    expect(page.locator(".verdict.is-live")).to_be_visible()


def test_takes_of_one_piece_are_fused_without_the_cover_among_them(editor, page):
    takes = {"first": tune(), "second": tune(), "third": tune()[:-1].retimed(shift_s=2)}
    files = {name: write_midi(notes) for name, notes in takes.items()}
    editor.open()
    editor.choose({"cover.jpg": b"\xff\xd8\xff\xe0" + bytes(99)} | files)
    expect(page.get_by_role("alert")).to_have_text("The file is an image, not audio.")
    expect(page.locator("tbody tr")).to_contain_text(list(takes))
    expect(page.get_by_role("cell", name="2.00 s later")).to_be_visible()
    expect(page.get_by_role("img", name="Time in each file").locator("polyline")).to_have_count(3)


def test_different_songs_are_each_labelled(editor, page):
    editor.open()
    editor.choose({"encore.wav": live_wav(1), "single.wav": studio_wav(2, count=30)})
    expect(page.locator("summary .tag")).to_have_count(2)
    editor.sees("nothing is fused")
    page.get_by_text("encore.wav").click()
    expect(page.locator(".verdict.is-live")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_too_many_files_to_fuse_are_still_read(editor, page):
    editor.open()
    editor.choose({f"{seed}.mid": midi(seed, 3) for seed in range(17)})
    editor.sees("At most 16 files are fused")
    expect(page.locator(".loading")).to_have_count(0)
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_bad_file_is_refused_once_in_plain_words(editor, page):
    editor.open()
    for name, data, cause in [
        ("letter.mp3", b"Dear all", "text, not audio"),
        ("letter.txt", b"Dear all", "text, but not a table of notes"),
        ("drums.mid", DRUMS, "0 pitched notes"),
    ]:
        editor.choose({name: data})
        expect(page.get_by_role("alert")).to_contain_text(cause)
        expect(page.get_by_role("alert")).not_to_contain_text(name)


def test_a_file_past_the_limit_is_refused_without_being_sent(editor, page, proxy, tmp_path):
    with (tmp_path / "huge.wav").open("wb") as file:
        file.truncate(MAX_UPLOAD_BYTES + 2000)
    editor.open()
    page.locator("input[type=file]").set_input_files(file.name)
    expect(page.get_by_role("alert")).to_have_text(
        "The file is 2 kB over the server's limit of 12 MB."
    )
    assert proxy.count("^POST") == 0


def test_a_drop_beside_the_box_is_taken_and_never_opened(editor, page, tmp_path):
    (path := tmp_path / "note.mid").write_bytes(write_midi(tune()[:1]))
    editor.open()
    editor.drop(path)
    expect(page.get_by_text("1 note", exact=True)).to_be_visible()
    editor.follow("Albums")
    editor.sees("No albums yet")
    editor.drop(path)
    editor.sees("This page takes no files")
    assert page.context.pages == [page]
