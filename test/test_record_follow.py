"""isolate record -d PATTERN: databases that are created, cloned and dropped meanwhile."""

import json

import psycopg2
import pytest

from harness.database import Database
from harness.recorder import Recorder, scripted
from test_record_lifecycle import STATE, eventually, kill_with_janitor, preloaded

TABLE = "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0)"
SPILL = "CREATE TABLE big AS SELECT 0 n; INSERT INTO big SELECT generate_series(1, 5000)"


def race(name):
    """A lost update in that database, after which both sessions leave it."""
    return [f"a@ {name}", f"b@ {name}", "a: BEGIN", "b: BEGIN", "a: SELECT n FROM t",
            "b: SELECT n FROM t", "a: UPDATE t SET n = 1 + floor(random() * 1e9)", "a: COMMIT",
            "b: UPDATE t SET n = -1 - floor(random() * 1e9)", "b: COMMIT",
            "a@ postgres", "b@ postgres"]


def create(name):
    return ["a@ postgres", f'a: CREATE DATABASE "{name}"', f"a@ {name}", f"a: {TABLE}",
            "a@ postgres"]


def counts(report):
    return [(anomaly["code"], anomaly["count"]) for anomaly in report["anomalies"]]


@pytest.fixture
def home(server):
    """The test fails unless the server's settings end as they were, with no recording's file."""
    home = Database(server, "postgres")
    before = home.execute(STATE)
    yield home
    for (name,) in home.execute("SELECT datname FROM pg_database WHERE datname LIKE 'run%'"):
        assert not Database(server, name).execute("SELECT FROM pg_extension WHERE oid > 16383")
        Database(server, name).drop()
    assert home.execute(STATE) == before
    server.check_log()


@pytest.fixture
def record(isolate, home):
    return Recorder(isolate, home, "run_*")


def test_databases_that_are_made_cloned_and_dropped_give_one_report(record, home, tmp_path):
    home.execute("CREATE DATABASE run_old")
    Database(home.cluster, "run_old").execute(TABLE)
    files = home.cluster.log_files()
    report = record.json(f"--export={tmp_path}", "--table=t", "--", *scripted(
        *race("run_old"), *create("run_é 1"), *race("run_é 1"), *create("runs"), *race("runs"),
        'a: CREATE DATABASE run_clone TEMPLATE "run_é 1"', *race("run_clone"),
        "c@ run_clone", f"c: {SPILL}", "c@ postgres",
        "a: DROP DATABASE run_clone", "a: CREATE DATABASE run_clone", "c@ run_clone", "c@ postgres",
        'a: ALTER DATABASE "run_é 1" RENAME TO elsewhere',
        "a@ run_old", "a: DROP DATABASE elsewhere"))
    assert (report["status"], report["complete"], counts(report)) == (1, True, [("P4", 3)])
    assert report["anomalies"][0]["export"]["replays"]
    assert home.cluster.log_files() == files


def test_a_drop_that_fails_loses_nothing_and_counts_nothing_twice(record):
    report = record.json("--", *scripted(
        *create("run_1"), *race("run_1"), "a: ALTER DATABASE run_1 IS_TEMPLATE true",
        "a! DROP DATABASE run_1", *race("run_1"),
        "a: ALTER DATABASE run_1 IS_TEMPLATE false ALLOW_CONNECTIONS false",
        "a: DROP DATABASE run_1"))
    assert (report["complete"], counts(report)) == (True, [("P4", 2)])


def test_an_ordinary_role_forces_a_drop(record, home):
    home.execute("CREATE ROLE runner LOGIN CREATEDB")
    try:
        report = record.json("--", "env", "PGUSER=runner", *scripted(
            *create("run_1"), *race("run_1"), "c@ run_1", "a: DROP DATABASE run_1 (FORCE)"))
    finally:
        home.execute("DROP ROLE runner")
    assert (report["complete"], counts(report)) == (True, [("P4", 1)])


def test_a_plain_name_is_followed_if_the_command_creates_it(isolate, home):
    report = Recorder(isolate, home, "run_1").json("--", *scripted(
        *create("run_1"), *race("run_1"), "a: DROP DATABASE run_1"))
    assert counts(report) == [("P4", 1)]


@pytest.mark.parametrize("company, gaps", [([], 0), (["b@ run_1", "b: SELECT n FROM t"], 1)])
def test_a_migration_may_rewrite_a_table_that_nobody_else_is_using(record, company, gaps):
    report = record.json("--", *scripted(
        "a: CREATE DATABASE run_1", "a@ run_1", f"a: {TABLE}", *company,
        "a: ALTER TABLE t ALTER n TYPE bigint", *race("run_1")))
    assert (counts(report), len(report["gaps"])) == ([("P4", 1)], gaps)


def test_a_drop_by_a_session_without_the_library_is_a_gap(record, home):
    home.execute("CREATE DATABASE run_1")
    with home.session() as old, record.running("--format=json", "--", "cat") as process:
        Database(home.cluster, "run_1").execute(SPILL)
        old.execute("DROP DATABASE run_1")
        report = json.loads(process.communicate()[0])
    assert report["status"] == 3 and "dropped before it could be analysed" in report["gaps"][0]


def test_a_pool_without_the_library_is_a_gap(record, home):
    home.execute("CREATE DATABASE run_1")
    with Database(home.cluster, "run_1").session(application_name="pool") as old:
        with record.running("--", "cat") as process:
            old.execute(TABLE)
            report = process.communicate()[0]
    assert process.returncode == 3 and '"pool"' in report and "without the library" in report


def test_the_application_cannot_replace_the_recording(record):
    report = record.json("--", *scripted(
        *create("run_1"), *race("run_1"), "a@ run_1", "a: CREATE EXTENSION isolate",
        "a! SELECT isolate.start()", "a! SELECT isolate.reset()", "a: DROP EXTENSION isolate"))
    assert (report["complete"], counts(report)) == (True, [("P4", 1)])


def test_recorders_share_a_server_and_may_leave_in_any_order(isolate, home, record, database):
    with record.running("--", "cat") as first:
        with Recorder(isolate, home, "other_*").running("--", "cat") as second:
            with Recorder(isolate, database).running("--", "cat") as plain:
                first.communicate()
                assert preloaded(home) == "isolate"
                second.communicate()
                assert (preloaded(home), preloaded(database)) == ("", "isolate")
                plain.communicate()


def test_every_list_on_the_server_is_extended_and_restored(record, home, database):
    home.execute(f"ALTER DATABASE {database.name} SET session_preload_libraries = plpgsql;"
                 "CREATE ROLE listed LOGIN SUPERUSER;"
                 "ALTER ROLE listed SET session_preload_libraries = auto_explain")
    try:
        before = home.execute(STATE)
        with record.running("--", "cat") as process:
            assert preloaded(database) == "plpgsql, isolate"
            assert preloaded(home, user="listed") == "auto_explain, isolate"
            process.communicate()
        assert home.execute(STATE) == before
    finally:
        home.execute(f"DROP ROLE listed; ALTER DATABASE {database.name} RESET ALL")


@pytest.mark.parametrize("janitor", [True, False])
def test_a_killed_recorder_leaves_nothing_and_holds_up_no_drop(record, home, janitor):
    before, files = home.execute(STATE), home.cluster.log_files()
    with record.running() as process:
        home.execute("CREATE DATABASE run_1")
        Database(home.cluster, "run_1").execute(SPILL)
        assert home.cluster.log_files() != files
        process.kill() if janitor else kill_with_janitor(process)
    eventually(lambda: home.cluster.log_files() == files)
    if not janitor:
        home.execute("DROP DATABASE run_1")
        assert "cleaned up" in record("--cleanup").stderr
    eventually(lambda: home.execute(STATE) == before)


def test_any_drop_takes_a_recordings_files(home):
    files = home.cluster.log_files()
    home.execute("CREATE DATABASE run_1")
    with Database(home.cluster, "run_1").session() as session:
        session.execute("CREATE EXTENSION isolate; SELECT isolate.start()")
        session.execute(SPILL)
    assert home.cluster.log_files() != files
    home.execute("DROP DATABASE run_1")
    assert home.cluster.log_files() == files


@pytest.mark.parametrize("follows", [True, False])
def test_an_ordinary_roles_schema_is_neither_trusted_nor_in_the_way(isolate, database, follows):
    database.execute(f"""{TABLE}; CREATE SCHEMA isolate AUTHORIZATION pg_monitor;
        CREATE TABLE isolate.status (n int);
        CREATE FUNCTION isolate.stop() RETURNS int RETURN 1 / (SELECT 0 FROM t LIMIT 1)""")
    state = "SELECT oid, nspowner FROM pg_namespace WHERE nspname LIKE 'isolate%'"
    before = database.execute(state)
    record = Recorder(isolate, database, database.name + "*" * follows)
    report = record.json("--", *scripted(*race(database.name), "c: TABLE isolate.status"))
    assert (report["complete"], counts(report)) == (True, [("P4", 1)])
    assert database.execute(state) == before
    with pytest.raises(psycopg2.errors.DivisionByZero):
        database.execute("SELECT isolate.stop()")


@pytest.mark.parametrize("encoding, value, shown", [
    ("SQL_ASCII", r"'a' || repeat(E'\xc3\xa9', 99)", "éé..."),
    ("SQL_ASCII", r"repeat(E'\xc3\xa9', 99)", "éé..."),
    ("SQL_ASCII", r"E'\xe9'", "xe9"), ("WIN1252", "chr(129)", "x81")])
def test_a_value_that_is_not_utf8_costs_no_report(record, encoding, value, shown):
    report = record.json("--", *scripted(
        f"a: CREATE DATABASE run_1 TEMPLATE template0 ENCODING {encoding} LOCALE 'C'",
        "a@ run_1", "b@ run_1", "a: CREATE TABLE t (n text); INSERT INTO t VALUES ('')",
        "a: BEGIN; SELECT n FROM t", f"b: UPDATE t SET n = {value}",
        "a: UPDATE t SET n = 'x'; COMMIT"))
    [anomaly] = report["anomalies"]
    assert shown in json.dumps(anomaly, ensure_ascii=False)


@pytest.mark.parametrize("follows", [True, False])
def test_the_servers_timeouts_do_not_apply_to_the_analysis(isolate, database, follows):
    """The trigger sees the recorder's settings when it creates the extension."""
    timeouts = "FROM pg_settings WHERE name ~ '^(statement|lock|transaction|.*session)_timeout$'"
    for (name,) in database.execute(f"SELECT name {timeouts}"):
        database.execute(f"ALTER DATABASE {database.name} SET {name} = '1h'")
    database.execute(f"""{TABLE}; CREATE TABLE seen (setting text);
        CREATE FUNCTION look() RETURNS event_trigger LANGUAGE plpgsql
            AS $$BEGIN INSERT INTO public.seen SELECT setting {timeouts}; END$$;
        CREATE EVENT TRIGGER look ON ddl_command_start WHEN TAG IN ('CREATE EXTENSION')
            EXECUTE FUNCTION look()""")
    record = Recorder(isolate, database, database.name + "*" * follows)
    assert record("--", *scripted(*race(database.name))).returncode == 1
    assert database.execute("SELECT DISTINCT setting FROM seen") == [("0",)]


def test_it_follows_where_the_library_is_loaded_everywhere(isolate, make_server):
    home = Database(make_server(shared_preload_libraries="isolate"), "postgres")
    report = Recorder(isolate, home, "run_*").json("--", *scripted(
        *create("run_1"), *race("run_1"), "a: DROP DATABASE run_1"))
    assert (report["complete"], counts(report)) == (True, [("P4", 1)])
