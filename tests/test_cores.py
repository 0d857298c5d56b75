import math

import pytest

from app import cores

V1 = "cpu,cpuacct/cpu.cfs_"


@pytest.mark.parametrize(
    ("membership", "files", "quota"),
    [
        ("0::/", {"cpu.max": "50000 100000"}, 0.5),
        ("0::/", {"cpu.max": "max 100000"}, math.inf),
        ("0::/pod/app", {"pod/cpu.max": "150000 100000", "pod/app/cpu.max": "400000 100000"}, 1.5),
        ("3:cpu,cpuacct:/docker/a1", {f"{V1}quota_us": "200000", f"{V1}period_us": "100000"}, 2),
        ("3:cpu,cpuacct:/", {f"{V1}quota_us": "-1", f"{V1}period_us": "100000"}, math.inf),
    ],
)
def test_a_containers_cpu_quota_limits_the_cores(tmp_path, monkeypatch, membership, files, quota):
    for name, text in (files | {"memberships": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(cores, "MEMBERSHIPS", tmp_path / "memberships")
    monkeypatch.setattr(cores, "CGROUPS", tmp_path)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    assert cores.usable_cores() == math.ceil(min(quota, 64))
