"""What the upgrades from every release do alike."""

from tests.servers import until
from tests.sounds import live_wav, studio_wav


def sound(seed):
    return (studio_wav, live_wav)[seed % 2](seed)


def label(server, version=None):
    pinned = {"model_version": version} if version else {}
    return server.ok("POST", "/live-studio", files={"file": live_wav(50)}, params=pinned)


def prediction(server, track, task="live-studio"):
    return server.ok("GET", f"/tracks/{track['id']}")["predictions"][task]


def idle(server):
    """Wait for every job, those that jobs start included, and return them."""

    def all_ended():
        jobs = server.ok("GET", "/jobs?limit=1000")["items"]
        return all(job["finished_at"] for job in jobs) and jobs

    jobs = until(all_ended, 400)
    assert {job["status"] for job in jobs} == {"succeeded"}, (jobs, server.log)
    return jobs
