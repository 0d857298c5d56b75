"""Database URLs as operators write them, and a failover between the hosts of one."""

import subprocess
from contextlib import closing, suppress

import psutil
import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from app.cli.backups import back_up
from app.errors import InvalidRequestError
from app.settings import Settings
from app.store import urls
from app.store.database import Database
from tests.servers import Postgres, program, until
from tests.sounds import midi


@pytest.mark.parametrize(
    ("rest", "host", "port"),
    [
        ("a:1/db", "a", "1"),
        ("a,b/db", "a,b", "5432,5432"),
        ("a:1,b:2/db", "a,b", "1,2"),
        ("[::1]:1,b/db", "::1,b", "1,5432"),
        ("/db?host=a,b&port=1", "a,b", "1,1"),
        ("/db?host=a,b&port=1,2", "a,b", "1,2"),
        ("/db?host=a:1,b:2", "a,b", "1,2"),
        ("/db?host=a:1&host=b:2", "a,b", "1,2"),
    ],
)
def test_hosts_may_be_listed_in_any_usual_form(rest, host, port):
    public, password = urls.for_libpq(urls.parse(f"postgresql://user:pa,ss%20x@{rest}"))
    found = conninfo_to_dict(public)
    assert (found["host"], found["port"], found["dbname"]) == (host, port, "db")
    assert (password, "password" in found) == ("pa,ss x", False)
    assert found.get("target_session_attrs") == ("read-write" if "," in host else None)


@pytest.mark.parametrize(
    "url",
    ["secret", "postgresql://u:secret@a:b/db", "postgresql://u:secret@/db?host=a,b,c&port=1,2"],
)
def test_a_wrong_url_is_named_without_its_password(url):
    with pytest.raises(InvalidRequestError, match="GREENROOM_DATABASE_URL") as refusal:
        urls.parse(url)
    assert "secret" not in str(refusal.value)


def test_a_urls_own_parameters_reach_the_server_and_pg_dump(postgres, tmp_path):
    program("pg_dump")
    url = f"{postgres.new_database()}?connect_timeout=33&options=-c%20work_mem%3D7MB"
    with closing(Database(url)) as database:
        database.migrate()
        with database.read() as connection:
            assert connection.exec_driver_sql("SHOW work_mem").scalar() == "7MB"
            parameters = connection.connection.driver_connection.info.get_parameters()
    assert parameters["connect_timeout"] == "33"
    settings = Settings(data_dir=tmp_path / "data", database_url=url)
    assert "Backed up" in back_up(settings, tmp_path / "backup", audio=True)


def test_reads_and_jobs_move_to_the_next_host_when_the_primary_freezes(postgres, launch):
    with closing(Postgres()) as primary:
        name = (copy := postgres.new_database()).rpartition("/")[2]
        with psycopg.connect(primary.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
            main = psutil.Process(connection.info.backend_pid).parent()
        hosts = f"127.0.0.1:{primary.port},127.0.0.1:{postgres.port}"
        url = f"postgresql://greenroom@{hosts}/{name}?connect_timeout=2"
        server = launch(database_url=url, database_timeout_s=1).ready()
        track = server.analysed(server.add(midi()))
        dump = subprocess.check_output([program("pg_dump"), "-Fc", primary.url(name)])
        subprocess.run([program("pg_restore"), "-d", copy], input=dump, check=True)
        frozen = [main, *main.children()]
        try:
            for process in frozen:
                with suppress(psutil.NoSuchProcess):
                    process.suspend()
            until(lambda: server.api.get(f"/tracks/{track['id']}").is_success)
            added = until(
                lambda: server.api.post("/tracks", files={"file": midi(1)}).json().get("job_id")
            )
            assert server.ended(added)["status"] == "succeeded"
        finally:
            for process in frozen:
                with suppress(psutil.NoSuchProcess):
                    process.resume()
