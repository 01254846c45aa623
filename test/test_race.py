"""isolate race on commands: its verdicts, and that it loses no data however it ends."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from harness import ROOT
from harness.session import TIMEOUT_SECONDS

SCHEMA = """
    CREATE TABLE wallet (id int PRIMARY KEY, balance int);
    INSERT INTO wallet VALUES (1, 100), (2, 100);
    CREATE TABLE entry (id serial PRIMARY KEY, note text, at timestamptz DEFAULT now());
    CREATE TABLE name (name text UNIQUE);
    CREATE TABLE beat (id serial);
    CREATE TABLE document (id int PRIMARY KEY, body text);
    INSERT INTO document VALUES (1, 'x:0');
"""

STATE = """
    SELECT query_to_xml(format('SELECT t::text FROM %s t ORDER BY 1', oid::regclass),
                        false, false, '')::text
    FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind = 'r'
        AND relname <> 'beat'
    UNION ALL SELECT concat(sequencename, last_value) FROM pg_sequences WHERE sequencename !~ 'beat'
    UNION ALL SELECT nspname FROM pg_namespace WHERE nspname !~ '^pg_'
    UNION ALL SELECT setconfig::text FROM pg_db_role_setting
        WHERE setdatabase = (SELECT oid FROM pg_database WHERE datname = current_database())
    ORDER BY 1
"""


class Application:
    def __init__(self, isolate, database, processes):
        self.isolate, self.database, self.processes = isolate, database, processes
        self.port = None

    def serve(self, *habits, preloaded=True):
        if preloaded:
            self.database.execute(
                f"ALTER DATABASE {self.database.name} SET session_preload_libraries = isolate")
        process = self.processes.enter_context(subprocess.Popen(
            [sys.executable, ROOT / "test/applications/wallet.py", self.database.conninfo, *habits],
            stdout=subprocess.PIPE, stderr=subprocess.DEVNULL))
        self.processes.callback(process.kill)
        self.port = int(process.stdout.readline())

    def get(self, route):
        return f"curl -s --noproxy '*' -w ' %{{http_code}}' http://127.0.0.1:{self.port}/{route}"

    def psql(self, *statements):
        return shlex.join([str(self.database.cluster.bindir / "psql"), "-XAtq",
                           self.database.conninfo, *(f"-c{each}" for each in statements)])

    def state(self):
        return self.database.execute(STATE)

    def race(self, *arguments, restores=True):
        before = self.state()
        done = self.isolate("race", "-d", self.database.conninfo, "--format=json", *arguments)
        assert done.stdout, done.stderr
        report = json.loads(done.stdout)
        assert report["status"] == done.returncode
        assert (self.state() == before) == restores, report
        return report

    def start(self, *arguments):
        process = self.processes.enter_context(subprocess.Popen(
            self.isolate.command("race", "-d", self.database.conninfo, *arguments),
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
        self.processes.callback(process.kill)
        return process


@pytest.fixture
def app(isolate, database):
    database.execute(SCHEMA)
    with contextlib.ExitStack() as processes:
        yield Application(isolate, database, processes)


def verdict(report):
    """The kind of its race; or else why it has no verdict; or else "safe"."""
    return report["races"][0]["kind"] if report["races"] else " ".join(report["gaps"]) or "safe"


def eventually(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.mark.parametrize("routes, habit, expected", [
    ("lose", "", "outcome"),
    ("locked", "", "safe"),
    ("lose add", "", "outcome"),
    ("volatile", "", "safe"),
    ("handled", "", "safe"),
    ("unhandled", "", "outcome"),
    ("forth back", "", "deadlock"),
    ("signed", "", "cycle"),
    ("retry", "", "safe"),
    ("parallel-lose", "", "outcome"),
    ("parallel-add", "", "safe"),
    ("late-lose", "", "outcome"),
    ("late-add", "", "safe"),
    ("lose", "poller", "outcome"),
    ("locked", "poller", "safe"),
    ("handled", "pool-of-one", "could not overlap"),
    ("lose", "single-threaded", "could not overlap"),
    ("cached", "", "as a cache does"),
    ("counter", "", "as a cache does"),
    ("expiring", "", "may have expired"),
    ("refused", "", "neither request wrote"),
])
def test_verdict(app, routes, habit, expected):
    app.serve(habit)
    assert expected in verdict(app.race(*map(app.get, routes.split())))


def test_orders_that_cannot_differ_are_skipped(app):
    report = app.race(*(app.psql("SELECT FROM name", "SELECT FROM document",
                                 f"UPDATE wallet SET balance = 0 WHERE id = {key}")
                        for key in (1, 2)))
    assert verdict(report) == "safe" and report["runs"] == 1


def test_a_spin_lock_is_no_race_and_spends_the_budget(app):
    app.serve()
    assert "--max-runs" in verdict(app.race("--max-runs=10", app.get("spin")))


@pytest.mark.parametrize("statement, expected", [
    ("INSERT INTO entry (note) SELECT 'x' WHERE NOT EXISTS (SELECT FROM entry)", "outcome"),
    ("DO 'DECLARE b int; BEGIN SELECT balance INTO b FROM wallet WHERE id = 1;"
     " UPDATE wallet SET balance = b + 1 WHERE id = 1; END'", "outcome"),
    ("SELECT set_config('a.b', balance::text, false) IS NULL FROM wallet WHERE id = 1;"
     " UPDATE wallet SET balance = current_setting('a.b')::int + 1 WHERE id = 1", "outcome"),
    ("UPDATE wallet SET balance = balance + 1", "safe"),
    ("CREATE FUNCTION pg_temp.f() RETURNS void LANGUAGE sql AS 'INSERT INTO name VALUES (NULL)';"
     " SELECT pg_temp.f(); DROP FUNCTION pg_temp.f; CREATE TEMP TABLE t (); DROP TABLE t", "safe"),
    ("DROP TABLE wallet", "could not be undone"),
    ("SELECT lo_create(0) FROM wallet", "could not be undone"),
    ("TRUNCATE wallet", "could not be undone"),
    ("ALTER TABLE wallet DROP balance", "could not be undone"),
    ("SELECT 1", "touched no table"),
])
def test_one_message(app, statement, expected):
    assert expected in verdict(app.race(app.psql(statement)))


@pytest.mark.parametrize("lock", ["LOCK wallet", "SELECT pg_advisory_xact_lock(1)"])
def test_a_lock_makes_it_safe(app, lock):
    assert verdict(app.race(app.psql(
        "BEGIN", lock, "INSERT INTO entry (note) SELECT 'x' WHERE NOT EXISTS (SELECT FROM entry)",
        "COMMIT"))) == "safe"


def test_the_report_explains_and_its_order_repeats(app):
    app.serve()
    text = app.isolate("race", "-d", app.database.conninfo, app.get("lose")).stdout
    assert "id=1, balance=100 → balance=102" in text and "balance=100 → balance=101" in text
    assert "read wallet" in text and "*   3  UPDATE wallet" in text
    order = text.split("--order ")[1].split()[0]
    again = app.race("--order", order, app.get("lose"))
    assert [race["order"] for race in again["races"]] == [order]
    assert verdict(app.race("--order", order, app.get("locked"))) == "safe"


def test_what_is_masked_is_listed(app):
    app.serve()
    assert {"entry.note", 'the reply to A, after "token"'} <= set(
        app.race(app.get("volatile"))["masked"])


def test_a_check_sees_each_outcome_and_its_writes_are_undone(app):
    app.serve()
    check = app.psql("INSERT INTO name VALUES ('check')",
                     "SELECT 1 / (balance - 101) FROM wallet WHERE id = 1")
    assert app.race("--check", check, app.get("lose"))["races"][0]["run"]["check_failure"]
    assert "check fails even" in verdict(app.race("--check", "false", app.get("add")))


def test_the_set_up_stays(app):
    report = app.race("--setup", app.psql("INSERT INTO entry (note) VALUES ('seed')"),
                      app.psql("DELETE FROM entry RETURNING note"), restores=False)
    assert verdict(report) == "safe"
    assert app.database.execute("SELECT id, note FROM entry") == [(1, "seed")]


def test_every_kind_of_write_is_undone(app):
    app.database.execute("""
        CREATE TABLE big (id int PRIMARY KEY, gone int, body text, twice int
            GENERATED ALWAYS AS (id * 2) STORED, rank int UNIQUE DEFERRABLE);
        INSERT INTO big (id, body, rank) SELECT i, string_agg(md5(j::text), ''), i
            FROM generate_series(1, 2) i, generate_series(1, 500) j GROUP BY i;
        ALTER TABLE big DROP gone, ADD late int DEFAULT 7;
        CREATE TABLE child (big int REFERENCES big ON DELETE CASCADE, doc json);
        INSERT INTO child VALUES (1, '{}'), (1, '{}'), (2, NULL);
        CREATE TABLE part (k int) PARTITION BY LIST (k);
        CREATE TABLE part1 PARTITION OF part FOR VALUES IN (1);
        CREATE TABLE part2 PARTITION OF part DEFAULT;
        INSERT INTO part VALUES (1);
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS
            'BEGIN INSERT INTO public.entry (note) VALUES (TG_OP); RETURN NULL; END';
        CREATE TRIGGER note AFTER INSERT OR DELETE ON big FOR EACH ROW EXECUTE FUNCTION note();
        ALTER TABLE big ENABLE ALWAYS TRIGGER note;
    """)
    report = app.race(app.psql(
        "BEGIN", "LOCK big", "UPDATE big SET rank = 3 - rank", "DELETE FROM big WHERE id = 1",
        "SAVEPOINT s", "DELETE FROM wallet", "ROLLBACK TO s", "UPDATE part SET k = k + 1",
        "INSERT INTO wallet VALUES (1, 0), (3, 0) ON CONFLICT (id) DO UPDATE SET balance = 5",
        "\\copy name FROM PROGRAM 'echo \\\\N'", "COMMIT"))
    assert verdict(report) == "safe"


@pytest.mark.parametrize("habit", ["writing-poller", "slow-writing-poller"])
def test_a_writing_poller_keeps_its_rows(app, habit):
    app.serve(habit)
    assert verdict(app.race(app.get("volatile"))) == "safe"
    written = int(subprocess.check_output(app.get("polls"), shell=True).split()[0])
    [(count, distinct)] = app.database.execute("SELECT count(*), count(DISTINCT id) FROM beat")
    assert count == distinct >= written > 1


def once(command, flag):
    """A command that stands for another session, which works once while a request is under way."""
    return f"test -e {flag} || {{ touch {flag}; {command}; }}"


def test_a_write_that_another_session_makes_during_a_run_is_kept(app, tmp_path):
    app.serve()
    other = once(app.psql("INSERT INTO entry (note) VALUES ('mine')"), tmp_path / "done")
    assert verdict(app.race(f"{other}; {app.get('locked')}", restores=False)) == "safe"
    app.database.execute("INSERT INTO entry (note) VALUES ('next')")
    assert app.database.execute("SELECT id, note FROM entry") == [(1, "mine"), (2, "next")]


def test_it_stops_rather_than_undo_another_sessions_write(app, tmp_path):
    app.serve()
    other = once(app.psql("SET isolate.record = off", "UPDATE wallet SET balance = 5000"),
                 tmp_path / "done")
    report = app.race(f"{app.get('add')}; {other}", restores=False)
    assert "another session has written" in verdict(report)
    assert app.database.execute("SELECT min(balance) FROM wallet") == [(5000,)]


def test_a_write_on_top_of_a_requests_is_kept(app, tmp_path):
    app.serve()
    other = once(app.psql("UPDATE wallet SET balance = balance + 5000"), tmp_path / "done")
    report = app.race(f"{app.get('add')}; {other}", restores=False)
    assert "writes stay in the database" in verdict(report)
    assert app.database.execute("SELECT balance FROM wallet ORDER BY id") == [(5102,), (5100,)]


def test_a_row_that_another_session_refers_to_is_not_removed(app, tmp_path):
    app.database.execute("CREATE TABLE mail (entry int REFERENCES entry ON DELETE CASCADE)")
    other = once(app.psql("SET isolate.record = off", "INSERT INTO mail SELECT id FROM entry"),
                 tmp_path / "done")
    report = app.race(f"{app.psql('INSERT INTO entry DEFAULT VALUES')}; {other}", restores=False)
    assert app.database.execute("SELECT id FROM mail LEFT JOIN entry ON id = entry") == [(1,)]
    assert "writes stay in the database" in verdict(report)


def test_a_statement_that_a_poller_also_sends_proves_nothing(app):
    app.serve("same-poller")
    assert "was never held" in verdict(app.race(app.get("lose")))


def test_a_literal_that_was_cut_short_is_redacted(app):
    report = app.race("--redact", app.psql(
        "INSERT INTO entry (note) SELECT left(E'" + "secret" * 2000 + "', 1)"
        " WHERE NOT EXISTS (SELECT FROM entry)"))
    assert verdict(report) == "outcome" and "secret" not in json.dumps(report)


def test_a_sequence_that_a_kept_row_drew_from_is_not_rewound(app, tmp_path):
    app.serve()
    app.database.execute("CREATE TABLE archive (LIKE entry INCLUDING ALL)")
    other = once(app.psql("INSERT INTO archive DEFAULT VALUES"), tmp_path / "done")
    assert verdict(app.race(f"{other}; {app.get('add')}", restores=False)) == "safe"
    assert app.database.execute("SELECT id, nextval('entry_id_seq') FROM archive") == [(1, 2)]


@pytest.mark.parametrize("role, statement", [
    ("pg_monitor", "LOCK isolate_race.kept"),
    ("pg_write_all_data", "INSERT INTO isolate_race.kept DEFAULT VALUES"),
])
def test_no_other_role_can_use_the_log(app, role, statement):
    app.database.execute("ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO pg_monitor;"
                         " ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO pg_monitor")
    attempt = app.psql("\\set VERBOSITY sqlstate", f"SET ROLE {role}; {statement}")
    report = app.race("--check", f"{attempt} 2>&1", app.psql("UPDATE wallet SET balance = 0"))
    assert "42501" in verdict(report)


@pytest.mark.parametrize("write", ["\\lo_unlink 5000", "SELECT lo_put(5000, 0, 'lost')",
                                   "DELETE FROM picture"])
def test_a_large_object_is_not_changed(app, write):
    if "picture" in write:
        if not app.database.execute("SELECT 1 FROM pg_available_extensions WHERE name = 'lo'"):
            pytest.skip("the server lacks the extension lo")
        app.database.execute("CREATE EXTENSION lo; CREATE TABLE picture AS SELECT 5000::oid image;"
                             " CREATE TRIGGER manage BEFORE DELETE ON picture"
                             " FOR EACH ROW EXECUTE FUNCTION lo_manage(image)")
    app.database.execute("SELECT lo_from_bytea(5000, 'kept')")
    assert "could not be undone" in verdict(app.race(app.psql("DELETE FROM wallet", write)))
    assert app.database.execute("SELECT encode(lo_get(5000), 'escape')") == [("kept",)]


def test_what_the_test_sends_to_the_database_itself_is_no_poller(app):
    app.serve()
    own = app.psql("SET application_name = ''", "SELECT balance FROM wallet WHERE id = 2")
    report = app.race("--proxy", f"http://127.0.0.1:{app.port}", "--", "sh", "-c",
                      f"{own}; curl -s --noproxy '*' $ISOLATE_URL/lose", restores=False)
    assert verdict(report) == "outcome"
    assert app.database.execute("SELECT balance FROM wallet WHERE id = 1") == [(101,)]


def test_sessions_without_the_library_are_named_and_nothing_is_sent(app):
    app.serve(preloaded=False)
    assert 'role "postgres"' in (why := verdict(app.race(app.get("lose")))) and "--reconnect" in why


def test_a_request_that_never_ends_is_undone(app):
    command = app.psql("INSERT INTO name VALUES (NULL)", "BEGIN", "DELETE FROM wallet",
                       "SELECT pg_sleep(100)")
    assert "--timeout" in verdict(app.race("--timeout=0.5", command))


HELD = ("SELECT 1 FROM pg_stat_activity WHERE datname = current_database()"
        " AND wait_event = 'Extension' AND application_name <> 'isolate record'"
        " AND query_start < now() - interval '0.3 s'")


@pytest.mark.parametrize("ending",
                         ["interrupt", "kill", "kill with the janitor", "lost connection"])
def test_however_it_ends_nothing_stays_held_or_written(app, ending):
    """Since the second request cannot start, the first is held for long, after a write."""
    app.serve("single-threaded")
    before = app.state()
    with app.database.session(options="-c isolate.record=off") as watcher:
        process = app.start(app.get("noted"))
        eventually(lambda: watcher.execute(HELD) or process.poll() is not None)
        assert watcher.value("SELECT count(*) FROM entry") == 1
        if ending == "kill with the janitor":
            children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
            os.kill(int(children.split()[0]), signal.SIGKILL)
        if ending == "lost connection":
            watcher.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname"
                            " = current_database() AND application_name = 'isolate record'")
        else:
            process.send_signal(signal.SIGINT if ending == "interrupt" else signal.SIGKILL)
        assert process.wait() != 0
        eventually(lambda: not watcher.execute(HELD))
    if ending == "kill with the janitor":
        # What the user writes once the requests have ended is no request's.
        time.sleep(1.5)
        app.database.execute("INSERT INTO beat DEFAULT VALUES")
        assert app.state() != before
        assert app.isolate("race", "-d", app.database.conninfo, "--cleanup").returncode == 0
        assert app.database.execute("SELECT id FROM beat") == [(1,)]
    eventually(lambda: not app.database.execute(
        "SELECT 1 FROM pg_namespace WHERE nspname LIKE 'isolate%'"))
    assert app.state() == before


@pytest.mark.parametrize("arguments, cause", [
    (["true"], "with -d"),
    (["-d", "none"], "name a command"),
    (["-d", "none", "--order", "C2", "true"], "--order takes a token"),
])
def test_bad_usage(isolate, arguments, cause):
    done = isolate("race", *arguments)
    assert done.returncode == 2 and cause in done.stderr
