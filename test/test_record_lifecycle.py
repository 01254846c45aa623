"""isolate record: what it does to the database and the command, however it ends."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import psycopg2
import pytest

from harness.database import Database
from harness.recorder import Recorder, scripted
from harness.session import TIMEOUT_SECONDS

EMPTY = 3  # the status of a recording in which nothing could race

STATE = """
    SELECT setdatabase, setrole, setconfig FROM pg_db_role_setting
    UNION ALL SELECT 0, oid, ARRAY[extname::text] FROM pg_extension
    UNION ALL SELECT 0, 0, ARRAY[nspname::text] FROM pg_namespace WHERE nspname = 'isolate'
    ORDER BY 1, 2, 3
"""


@pytest.fixture
def record(isolate, database):
    """The test fails unless the database ends as it was."""
    before = database.execute(STATE)
    yield Recorder(isolate, database)
    assert database.execute(STATE) == before


def eventually(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def preloaded(database, **options):
    with database.session(**options) as session:
        return session.value("SELECT current_setting('session_preload_libraries')")


def kill_with_janitor(process):
    for child in Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split():
        os.kill(int(child), signal.SIGKILL)
    process.kill()
    process.wait()


def test_every_kind_of_preload_list_is_extended_and_restored(isolate, make_server):
    server = make_server(session_preload_libraries="auto_explain")
    Database(server, "postgres").execute('''CREATE DATABASE "it's ""odd""" ''')
    database = Database(server, 'it\'s "odd"')
    database.execute('''
        CREATE ROLE "Any Where" LOGIN SUPERUSER;
        ALTER ROLE "Any Where" SET session_preload_libraries = '$libdir/plpgsql', auto_explain;
        CREATE ROLE here LOGIN SUPERUSER;
        ALTER ROLE here IN DATABASE "it's ""odd""" SET session_preload_libraries = plpgsql;
        CREATE ROLE ready LOGIN SUPERUSER;
        ALTER ROLE ready SET session_preload_libraries = '$libdir/isolate';
    ''')
    record = Recorder(isolate, database)

    def check(expected):
        before = database.execute(STATE)
        with record.running("--", "cat") as process:
            assert {user: preloaded(database, user=user) for user in expected} == expected
            process.communicate()
            assert process.returncode == EMPTY
        assert database.execute(STATE) == before

    check({"postgres": "auto_explain, isolate", "here": "plpgsql, isolate",
           "Any Where": '"$libdir/plpgsql", auto_explain, isolate', "ready": '"$libdir/isolate"'})
    database.execute("ALTER ROLE postgres SET session_preload_libraries = plpgsql;"
                     "CREATE ROLE plain LOGIN SUPERUSER")
    check({"postgres": "plpgsql, isolate", "plain": "auto_explain, isolate"})
    database.execute("ALTER ROLE ALL SET session_preload_libraries = auto_explain, plpgsql")
    check({"plain": "auto_explain, plpgsql, isolate"})
    database.execute('''ALTER DATABASE "it's ""odd""" SET session_preload_libraries = plpgsql''')
    check({"plain": "plpgsql, isolate"})


def test_a_list_that_is_changed_meanwhile_keeps_the_change(isolate, database):
    change = f"ALTER DATABASE {database.name} SET session_preload_libraries = isolate, plpgsql"
    assert Recorder(isolate, database)("--", *scripted(f"a: {change}")).returncode == EMPTY
    assert preloaded(database) == "plpgsql"


def test_an_extension_that_was_there_stays_and_its_recording_is_not_taken(isolate, database):
    database.execute("CREATE EXTENSION isolate")
    record = Recorder(isolate, database)
    assert record("--", "true").returncode == EMPTY
    session = database.session()
    session.execute("SELECT isolate.start()")
    result = record("--", "true")
    assert result.returncode == 2 and "already being recorded" in result.stderr
    assert session.value("SELECT recording FROM isolate.status")
    session.execute("SELECT isolate.reset()")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_with_no_command_a_signal_ends_the_recording(record, database, number):
    with record.running("--format=json") as process:
        database.execute("CREATE TABLE t (n int); INSERT INTO t VALUES (1)")
        process.send_signal(number)
        report = json.loads(process.stdout.read())
        assert (process.wait(), report["gaps"], report["committed"]) == (EMPTY, [], 1)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_is_passed_to_the_command(record, number):
    with record.running("--", "sh", "-c", "echo ready; exec cat") as process:
        process.stdout.readline()
        process.send_signal(number)
        assert f"the command was ended by signal {number.value}" in process.stdout.read()
        assert process.wait() == 4


def test_the_command_keeps_its_streams_its_options_and_its_failure(record):
    result = record("--", "sh", "-c", 'cat; echo "$@"; exit 7', "sh", "--", "-d", input="in\n")
    assert result.returncode == 4 and result.stdout.startswith("in\n-- -d\n")
    assert "FAILED   the command exited with status 7" in result.stdout
    assert "no transaction was recorded" in result.stdout and "\nok " not in result.stdout


def test_the_command_does_not_write_into_json(record):
    result = record("--format=json", "--", "sh", "-c", "echo noise; echo complaint >&2")
    assert json.loads(result.stdout)["status"] == EMPTY and "noise\ncomplaint" in result.stderr


def test_a_killed_recorder_is_cleaned_up_after_at_once(record, database):
    before = database.execute(STATE)
    with record.running() as process:
        assert database.execute(STATE) != before
        process.kill()
    eventually(lambda: database.execute(STATE) == before)


@pytest.mark.parametrize("arguments", [["--cleanup"], ["--", "true"]])
def test_the_next_run_cleans_up_if_nothing_else_could(record, database, arguments):
    with record.running() as process:
        kill_with_janitor(process)
    assert preloaded(database) == "isolate"
    eventually(lambda: database.execute("SELECT recording FROM isolate.status") == [(False,)])
    result = record(*arguments)
    assert result.returncode == (0 if "--cleanup" in arguments else EMPTY)
    assert "cleaned up after a recording" in result.stderr
    assert "nothing to clean up" in record("--cleanup").stderr


def test_cleanup_lets_everyone_in_again_after_the_library_is_gone(isolate, make_server):
    database = make_server().create_database()
    before = database.execute(STATE)
    record = Recorder(isolate, database)
    with record.running() as process:
        kill_with_janitor(process)
    [library] = Path(database.cluster.host).parent.glob("root/**/isolate.so")
    library.unlink()
    with pytest.raises(psycopg2.OperationalError, match="isolate"):
        database.session()
    assert record("--cleanup").returncode == 0
    assert database.execute(STATE) == before

    result = record("--", "true")
    assert result.returncode == 2 and "make install" in result.stderr
    assert database.execute(STATE) == before


def test_a_second_recorder_leaves_the_first_alone(record, database):
    with record.running("--", "cat") as process:
        result = record("--cleanup")
        assert result.returncode == 2 and "is recording this database" in result.stderr
        assert preloaded(database) == "isolate"
        process.communicate()
        assert process.returncode == EMPTY


def test_an_ordinary_role_cannot_keep_a_recorder_out_by_taking_its_lock(record, database):
    database.execute("CREATE ROLE squatter LOGIN")
    try:
        with database.session(user="squatter") as squatter:
            with record.running("--", "cat") as process:
                keys = squatter.execute(
                    "SELECT classid::int, objid::int FROM pg_locks JOIN pg_stat_activity"
                    " USING (pid) WHERE locktype = 'advisory' AND datname = current_database()")
                process.communicate()
            [(family, key)] = keys
            squatter.execute(f"SELECT pg_advisory_lock({family}, {key}),"
                             f" pg_advisory_lock({family}::bigint << 32 | {key})")
            assert record("--", "true").returncode == EMPTY
            assert record("--cleanup").returncode == 0
    finally:
        database.execute("DROP ROLE squatter")


def test_what_follows_the_commands_name_is_the_commands(isolate, record, database):
    done = subprocess.run([*isolate.command("record", f"-d{database.name}"), "echo", "-o", "-v"],
                          env=record.environment, capture_output=True, text=True)
    assert done.returncode == EMPTY and done.stdout.startswith("-o -v\n")


def test_a_session_without_the_library_is_named_and_its_work_is_a_gap(record, database):
    old = database.session(application_name="old-worker")
    idle = record("--", "true")
    assert idle.returncode == EMPTY and f'"old-worker", pid {old.pid}' in idle.stderr
    with record.running("--", "cat") as process:
        old.execute("SELECT 1")
        report, _ = process.communicate()
    assert process.returncode == 3 and "old-worker" in report and "is incomplete" in report
    assert "is incomplete" not in idle.stdout


def test_losing_the_connection_is_a_gap(record):
    report = record.json("--", *scripted(
        "a: SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity"
        " WHERE application_name = 'isolate record' AND datname = current_database()"))
    assert report["status"] == 3 and "ended without stopping" in report["gaps"][0]


def test_a_full_log_is_a_gap(record):
    report = record.json("--max-log-size=64kB", "--", *scripted(
        "a: CREATE TABLE t (n int)", "a: INSERT INTO t SELECT generate_series(1, 100000)"))
    assert report["status"] == 3 and "max_log_size" in report["gaps"][0]


def test_dropping_the_extension_gives_no_verdict(isolate, database):
    result = Recorder(isolate, database)("--", *scripted("a: DROP EXTENSION isolate"))
    assert result.returncode == 3 and "the recording is lost" in result.stderr
    assert preloaded(database) == ""


def test_an_extension_in_an_ordinary_roles_schema_is_not_trusted(isolate, database):
    database.execute("CREATE SCHEMA isolate AUTHORIZATION pg_monitor; CREATE EXTENSION isolate")
    result = Recorder(isolate, database)("--", "true")
    assert result.returncode == 2 and "must belong to a superuser" in result.stderr


@pytest.mark.parametrize("arguments, complaint", [
    (["--", "no-such-program"], "no-such-program: no such command"),
    (["--accept-all"], "needs --accepted"),
    (["--export=build", "--redact"], "cannot go with --redact"),
    (["--export=/dev/null/x"], "Not a directory"),
    (["--max-log-size=lots"], "--max-log-size: invalid value"),
    (["--format=dot"], "cannot be written as dot"),
    (["--unit=request"], "request"),
    (["--cleanup", "--", "true"], "takes no command"),
    (["--cleanup", "--redact"], "needs only -d"),
    (["--timeout=60"], "are for replaying"),
    (["-d", "user=plain"], "superuser")])
def test_misuse_is_refused(record, database, arguments, complaint):
    database.execute("CREATE ROLE plain LOGIN")
    try:
        result = record(*arguments)
    finally:
        database.execute("DROP ROLE plain")
    assert result.returncode == 2 and complaint in result.stderr
