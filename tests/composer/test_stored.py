"""Credits and titles through the API."""

from app.composer.people import SHIPPED
from tests.sounds import midi


def test_a_stored_tracks_prediction_follows_its_title_and_credit(server):
    track = server.analysed(server.add(midi(4711), ("composer",), title="Toccata, BWV 565"))
    path = f"/tracks/{track['id']}"
    result = server.ok("GET", f"{path}/results/composer")
    assert (result["composer"], result["declined"]) == ("Bach", None)
    assert result["sources"]["title"] == {"composers": ["Bach"], "words": "BWV 565"}
    assert result["sources"]["notes"]["composer"] is None
    assert result["none_probability"] < 0.5

    stored = server.ok("PATCH", path, json={"composer": "Astor Piazzolla"})["predictions"]
    assert stored["composer"]["label"] is None
    assert stored["composer"]["sources"]["credit"]["composers"] == ["unknown"]
    result = server.ok("GET", f"{path}/results/composer")
    assert (result["composer"], result["none_probability"]) == (None, 1)
    assert result["declined"]


def test_the_task_lists_only_names(server):
    (task,) = (task for task in server.ok("GET", "/tasks")["items"] if task["name"] == "composer")
    assert sorted(task["labels"]) == sorted(person.surname for person in SHIPPED)
