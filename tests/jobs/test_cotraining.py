import pytest

from app.composer.analysis import Composer
from app.media.midi import write_midi
from tests.servers import until
from tests.sounds import dense, live_wav, midi, studio_wav


def cotrain(server, task="live-studio", **options):
    response = server.api.post("/admin/cotraining", json={"task": task, **options})
    assert response.status_code == 202
    job = server.ended(response.json()["id"])
    assert job["status"] == "succeeded", (job, server.log)
    return job["result"]


def active(server, task="live-studio"):
    (version,) = [
        item for item in server.ok("GET", f"/admin/models?task={task}")["items"] if item["active"]
    ]
    return version


def test_upload_cotrain_restart_and_predict_with_the_new_version(launch, backend):
    server = launch(**backend).ready()
    shipped = active(server)["id"]
    assert cotrain(server)["outcome"] == "nothing_new"
    tracks = [server.add((studio_wav, live_wav)[seed % 2](seed)) for seed in range(10)]
    result = cotrain(server)  # It waits for those ten.
    version = server.ok("GET", f"/admin/models/{result['model_version']}")
    assert (result["outcome"], version["active"], version["parent_id"]) == (
        "candidate",
        False,
        shipped,
    )
    assert "Label about" in result["detail"]
    assert (version["trained_on"]["stored_unlabelled"], len(version["curve"])) == (10, 9)
    used = {
        item["track_id"]: item["label"]
        for item in server.ok("GET", f"/admin/models/{version['id']}/tracks")["items"]
    }
    assert used
    assert (
        used.items()
        <= {track["id"]: ("studio", "live")[n % 2] for n, track in enumerate(tracks)}.items()
    )
    assert cotrain(server)["outcome"] == "nothing_new"

    other = launch(embedded_worker=False, **backend).ready()
    server.ok("POST", f"/admin/models/{version['id']}/activate")
    assert (
        other.ok("POST", "/live-studio", files={"file": live_wav(99)})["model_version"]
        == version["id"]
    )
    until(
        lambda: (
            {
                t["predictions"]["live-studio"]["model_version"]
                for t in server.ok("GET", "/tracks")["items"]
            }
            == {version["id"]}
        )
    )

    assert server.stop() == 0
    for cached in (server.folder / "models").iterdir():
        cached.unlink()  # The database alone holds the version.
    server.start()
    answer = server.ready().ok("POST", "/live-studio", files={"file": live_wav(99)})
    assert (answer["model_version"], answer["label"]) == (version["id"], "live")
    assert (
        server.ok("POST", f"/live-studio?model_version={shipped}", files={"file": live_wav(99)})[
            "model_version"
        ]
        == shipped
    )
    server.ok("POST", f"/admin/models/{shipped}/activate")
    assert active(server)["id"] == shipped


@pytest.mark.parametrize("strategy", ["feature-views", "classifier-views"])
def test_the_papers_variants_give_versions_that_predict(server, strategy):
    server.add(live_wav(30))
    result = cotrain(server, strategy=strategy, rounds=3)
    assert [point["threshold"] for point in result["curve"]][:2] == [None, 1]
    answer = server.ok(
        "POST", f"/live-studio?model_version={result['model_version']}", files={"file": live_wav()}
    )
    assert set(answer["votes"]) == (
        {"mfcc", "beat"} if strategy == "feature-views" else {"svm", "tree", "bayes"}
    )


def test_a_platform_adds_composers_previews_and_the_gate_promotes(launch):
    server = launch().ready()
    server.ok("POST", f"/admin/models/{Composer.shipped[1].id}/activate")  # It refits faster.
    for seed in range(30):
        server.add(
            midi(seed, 120),
            composer="Tunesmith" if seed == 0 else " tunesmith",
            artist=f"Singer {seed}",
        )
        server.add(write_midi(dense(150, seed)), composer="Dice", artist=f"Player {seed}")
    unlabelled = server.add(midi(99, 120))
    result = cotrain(server, "composer", promote=False)
    assert (result["gate"]["passed"], result["promoted"]) == (True, False)
    path = f"/admin/models/{result['model_version']}/preview"
    assert server.ended(server.ok("POST", path)["id"])["result"]["changed"] == 61
    assert {"track_id": unlabelled["id"], "after": "Tunesmith"}.items() <= server.ok("GET", path)[
        "items"
    ][0].items()

    again = cotrain(server, "composer")  # The same run, now free to promote.
    assert (again["outcome"], again["model_version"]) == ("promoted", result["model_version"])
    assert cotrain(server, "composer")["outcome"] == "nothing_new"
    assert server.ok("POST", "/composer", files={"file": midi(100, 120)})["composer"] == "Tunesmith"


def test_a_run_can_be_cancelled_and_saves_nothing(launch):
    server = launch().ready()
    server.add(midi())
    job_id = server.ok("POST", "/admin/cotraining", json={"task": "composer"})["id"]
    until(lambda: server.ok("GET", f"/jobs/{job_id}")["progress"]["stage"] == "fitting the model")
    assert server.ok("POST", "/composer", files={"file": midi()})["probabilities"]
    assert server.ok("POST", f"/jobs/{job_id}/cancel")["status"] == "cancelled"
    assert cotrain(server)["outcome"] == "nothing_new"  # The queue is free again.
    assert {item["origin"] for item in server.ok("GET", "/admin/models")["items"]} == {"shipped"}
