"""Switching sessions inside a step: what a search finds there, and replaying its pauses."""

import json
import signal
import subprocess
import time

import pytest

from harness.agent import Agent
from test_explore import TABLE, explore, found, scenario

DEADLOCK = ("deadlock", "40P01")
ONE = [{"always": "SELECT count(*) <= 1 FROM seat", "name": "one"}]
BROKEN = ("invariant", "one")
BOTH_COUNT = [{"eventually": "SELECT n = 12 FROM t WHERE id = 1", "name": "one"}]
SEAT = "CREATE TABLE seat (who text);"
LOCK = "PERFORM pg_advisory_xact_lock(1);"


def function(body, returns="void", kind="FUNCTION"):
    result = f"RETURNS {returns}" if kind == "FUNCTION" else ""
    return f"CREATE {kind} f() {result} LANGUAGE plpgsql AS $$ BEGIN {body} END $$;"


def take_seat(lock=""):
    body = f"{lock} IF NOT EXISTS (SELECT FROM seat) THEN INSERT INTO seat VALUES ('x'); END IF;"
    return scenario(["SELECT f()"], ["SELECT f()"], setup=SEAT + function(body), invariants=ONE)


def trigger(lock=""):
    body = f"{lock} IF EXISTS (SELECT FROM seat) THEN RETURN NULL; END IF; RETURN NEW;"
    return scenario(["INSERT INTO seat VALUES ('a')"], ["INSERT INTO seat VALUES ('b')"],
                    setup=SEAT + function(body, "trigger") + "CREATE TRIGGER g BEFORE INSERT"
                    " ON seat FOR EACH ROW EXECUTE FUNCTION f();", invariants=ONE)


def insert_unless_taken(key=""):
    sql = "INSERT INTO seat SELECT 'x' WHERE NOT EXISTS (SELECT FROM seat) ON CONFLICT DO NOTHING"
    return scenario([sql], [sql], setup=f"CREATE TABLE seat (who text {key})", invariants=ONE)


def upsert(action):
    sql = f"INSERT INTO u VALUES (1, 'a') ON CONFLICT {action}"
    return scenario([sql], [sql], setup="CREATE TABLE u (id int PRIMARY KEY, mail text UNIQUE)")


def updates(first, second, rows=3):
    setup = (f"CREATE TABLE r (up int PRIMARY KEY, down int UNIQUE, n int); INSERT INTO r"
             f" SELECT i, -i, 0 FROM generate_series(1, {rows}) i")
    return scenario(*([f"UPDATE r SET n = n + 1 WHERE {column} > -1000000"]
                      for column in (first, second)),
                    setup=setup, settings={"enable_seqscan": "off", "enable_bitmapscan": "off"})


def message(lock=""):
    sql = (f"SELECT set_config('my.n', n::text, true) FROM t WHERE id = 1 {lock};"
           " UPDATE t SET n = current_setting('my.n')::int + 1 WHERE id = 1")
    return scenario([sql], [sql], invariants=BOTH_COUNT)


def advisory(first, second):
    return scenario(*(["BEGIN", f"SELECT pg_advisory_xact_lock(k) FROM unnest(ARRAY{keys}) k",
                       "COMMIT"] for keys in (first, second)))


def unlock_before_commit(lock, unlock):
    body = (f"DECLARE v int; BEGIN PERFORM {lock}(1); SELECT n INTO v FROM t WHERE id = 1;"
            f" UPDATE t SET n = v + 1 WHERE id = 1; {unlock} END;")
    return scenario(["SELECT f()"], ["SELECT f()"], setup=TABLE + function(body),
                    invariants=BOTH_COUNT)


def subquery(value):
    return scenario(["UPDATE t SET n = n + 1 WHERE id = 1"],
                    [f"UPDATE t SET n = {value} + 1 WHERE id = 1"], invariants=BOTH_COUNT)


def procedure(commit):
    body = (f"UPDATE t SET n = n - 1 WHERE id = 1; {commit} UPDATE t SET n = n + 1 WHERE id = 2;"
            " PERFORM FROM t;")
    return scenario(["CALL f()"], setup=TABLE + function(body, kind="PROCEDURE"),
                    invariants=[{"always": "SELECT sum(n) = 30 FROM t", "name": "one"}])


def inserts(first, second):
    return scenario(*([{"sql": f"INSERT INTO t VALUES {rows}", "expect": "may error 23505"}]
                      for rows in (first, second)))


def outbox(before):
    add = f"{before} INSERT INTO outbox DEFAULT VALUES"
    return scenario([add], [add], setup="CREATE TABLE outbox (id serial PRIMARY KEY)", invariants=[
        {"always": "SELECT coalesce(max(id), 0) = count(*) FROM outbox", "name": "one"}])


def twice(sql, setup=TABLE, **more):
    return scenario([sql], [sql], setup=setup, **more)


def merge(key):
    return twice(f"MERGE INTO t USING (SELECT {key} AS id) s ON t.id = s.id WHEN MATCHED THEN"
                 " UPDATE SET n = n + 1 WHEN NOT MATCHED THEN INSERT VALUES (s.id, 0)")


def update_or_insert(key, rival=None):
    sql = (f"WITH u AS (UPDATE t SET n = n + 1 WHERE id = {key} RETURNING 1)"
           f" INSERT INTO t SELECT {key}, 0 WHERE NOT EXISTS (SELECT FROM u)")
    return scenario([sql], [rival or sql])


def stamp(value, sql="UPDATE v SET old = new, new = {} WHERE id = 1", first="'epoch'::timestamptz"):
    setup = (f"CREATE SEQUENCE s; CREATE TABLE v AS SELECT 1 AS id, {first} AS old, {first} AS new;"
             " ALTER TABLE v ADD PRIMARY KEY (id)")
    return twice(sql.format(value), setup,
                 invariants=[{"eventually": "SELECT old <= new FROM v", "name": "one"}])


ADD = "INSERT INTO t VALUES (3, 0) ON CONFLICT DO NOTHING"
LOCKED_STAMP = "SELECT pg_advisory_xact_lock(1); UPDATE v SET old = new, new = {} WHERE id = 1"
NUMBER = ("INSERT INTO v VALUES (1, 0, nextval('s'))"
          " ON CONFLICT (id) DO UPDATE SET old = v.new, new = {}")


def try_lock(key):
    return scenario(["SELECT pg_advisory_xact_lock(1)"],
                    [f"SELECT 1 / pg_try_advisory_xact_lock({key})::int"])


def lock_tables(first, second, command="LOCK {}"):
    return scenario(["BEGIN", command.format(first), "COMMIT"], ["BEGIN", second, "COMMIT"],
                    setup=TABLE + "CREATE TABLE u (n int)")


def early_time(sql, value="now()"):
    return twice(sql.format(value), "CREATE TABLE e (id serial, at timestamptz)", invariants=[{
        "eventually": "NOT EXISTS (SELECT FROM e a, e b WHERE a.id < b.id AND a.at > b.at)",
        "name": "one"}])


def two_numbers(before):
    return twice(f"{before} INSERT INTO e VALUES (nextval('s'), nextval('s'))",
                 "CREATE SEQUENCE s; CREATE TABLE e (a int, b int)",
                 invariants=[{"eventually": "SELECT bool_and(b = a + 1) FROM e", "name": "one"}])


def copy_value(lock):
    return scenario([f"UPDATE t SET n = (SELECT n FROM t WHERE id = 1 {lock}) WHERE id = 2"],
                    ["UPDATE t SET n = 7 WHERE id = 1", "UPDATE t SET n = 7 WHERE id = 2"],
                    invariants=[{"eventually": "SELECT n = 7 FROM t WHERE id = 2", "name": "one"}])


def log_value(lock):
    setup = TABLE + "CREATE TABLE l (id int GENERATED ALWAYS AS IDENTITY, n int)"
    return scenario([f"INSERT INTO l (n) SELECT n FROM t WHERE id = 1 {lock}"],
                    ["UPDATE t SET n = 7 WHERE id = 1", "INSERT INTO l (n) VALUES (7)"],
                    setup=setup, invariants=[
                        {"eventually": "SELECT n = 7 FROM l ORDER BY -id LIMIT 1", "name": "one"}])


def two_snapshots(volatility):
    setup = TABLE + (f"CREATE FUNCTION f() RETURNS bigint {volatility} LANGUAGE sql"
                     " AS 'SELECT sum(n) FROM t WHERE id = 1';")
    return scenario(["SELECT 1 / (n = f())::int FROM t WHERE id = 1"],
                    ["UPDATE t SET n = 7 WHERE id = 1"], setup=setup)


def number_then_look(before):
    setup = "CREATE TABLE e (id int GENERATED ALWAYS AS IDENTITY);" + function(
        "PERFORM 1 / (count(*) = 0)::int FROM e WHERE id > NEW.id; RETURN NEW;", "trigger")
    return twice(f"{before} INSERT INTO e DEFAULT VALUES",
                 setup + "CREATE TRIGGER g BEFORE INSERT ON e FOR EACH ROW EXECUTE FUNCTION f()")


TURN = "SELECT pg_advisory_xact_lock(1);"
LOCKED_INSERT = "BEGIN; LOCK e; INSERT INTO e (at) VALUES ({}); COMMIT"

# Each is the faulty scenario, its violation, and the scenario put right.
RACES = {
    "function checks then inserts": (take_seat(), BROKEN, take_seat(LOCK)),
    "trigger checks then writes": (trigger(), BROKEN, trigger(LOCK)),
    "statement checks then inserts": (insert_unless_taken(), BROKEN, insert_unless_taken("UNIQUE")),
    "upsert meets a second key": (upsert("(id) DO UPDATE SET mail = 'a'"), ("error", "23505"),
                                  upsert("DO NOTHING")),
    "rows in opposite orders": (updates("up", "down"), DEADLOCK, updates("up", "up")),
    "statements of one message": (message(), BROKEN, message("FOR UPDATE")),
    "advisory locks in opposite orders": (advisory([1, 2], [2, 1]), DEADLOCK,
                                          advisory([1, 2], [1, 2])),
    "unlock before the commit": (
        unlock_before_commit("pg_advisory_lock", "PERFORM pg_advisory_unlock(1);"), BROKEN,
        unlock_before_commit("pg_advisory_xact_lock", "")),
    "subquery is not rechecked": (subquery("(SELECT n FROM t WHERE id = 1)"), BROKEN,
                                  subquery("n")),
    "ids commit out of order": (outbox(""), BROKEN, outbox("SELECT pg_advisory_xact_lock(1);")),
    "keys in opposite orders": (inserts("(3), (4)", "(4), (3)"), DEADLOCK,
                                inserts("(3), (4)", "(3), (4)")),
    "procedure commits half": (procedure("COMMIT;"), BROKEN, procedure("")),
    "merge finds no row": (merge(3), ("error", "23505"), merge(1)),
    "update finds no row": (update_or_insert(3), ("error", "23505"), update_or_insert(1)),
    "update misses a new row": (update_or_insert(3, ADD), ("error", "23505"),
                                update_or_insert(1, ADD)),
    "time is read before the row": (stamp("CURRENT_TIMESTAMP"), BROKEN,
                                    stamp("greatest(new, now())")),
    "time is read before the lock": (stamp("now()", LOCKED_STAMP), BROKEN,
                                     stamp("clock_timestamp()", LOCKED_STAMP)),
    "number is drawn before the row": (stamp("excluded.new", NUMBER, "0"), BROKEN,
                                       stamp("nextval('s')", NUMBER, "0")),
    "tables in opposite orders": (lock_tables("t, u", "LOCK u, t"), DEADLOCK,
                                  lock_tables("t, u", "LOCK t, u")),
    "truncate meets a join": (lock_tables("t, u", "SELECT FROM u, t", "TRUNCATE {}"), DEADLOCK,
                              lock_tables("t, u", "SELECT FROM t, u", "TRUNCATE {}")),
    "time is read before the id": (early_time("INSERT INTO e (at) VALUES ({})"), BROKEN,
                                   early_time(TURN + "INSERT INTO e (at) VALUES ({})",
                                              "clock_timestamp()")),
    "time is read before the table lock": (early_time(LOCKED_INSERT), BROKEN,
                                           early_time(LOCKED_INSERT, "clock_timestamp()")),
    "numbers are not consecutive": (two_numbers(""), BROKEN, two_numbers(TURN)),
    "value is read before the row": (copy_value(""), BROKEN, copy_value("FOR SHARE")),
    "value is read before the id": (log_value(""), BROKEN, log_value("FOR SHARE")),
    "function has its own snapshot": (two_snapshots("VOLATILE"), ("error", "22012"),
                                      two_snapshots("STABLE")),
    "trigger looks after the draw": (number_then_look(""), ("error", "22012"),
                                     number_then_look(TURN)),
    "advisory lock is held to the commit": (try_lock(1), ("error", "22012"), try_lock(2)),
}


def run(isolate, text, *options):
    done = isolate("run", "-", "--format", "json", *options, input=text)
    return json.loads(done.stdout)["scenarios"][0]


def events(trace):
    return [(event["step"], event["event"], event.get("at")) for event in trace["events"]]


@pytest.mark.parametrize("name", RACES)
def test_race_inside_a_step_is_found_and_replays(isolate, name):
    text, violation, _ = RACES[name]
    assert explore(isolate, text, "--whole-statements", status=0)["points"] == 0
    search = explore(isolate, text, "--all", status=1)
    (shown,) = [each for each in search["violations"] if (each["kind"], each["code"]) == violation]
    assert search["complete"] and "pause: " in shown["scenario"]
    assert events(run(isolate, shown["scenario"])) == events(shown["trace"])

    full = explore(isolate, text, "--all", "--no-reduce", status=1)
    assert (search["outcomes"], found(search)) == (full["outcomes"], found(full))


@pytest.mark.parametrize("name", RACES)
def test_correct_version_stays_clean(isolate, name):
    search, full = (explore(isolate, RACES[name][2], *options, status=0)
                    for options in ([], ["--no-reduce"]))
    assert search["outcomes"] == full["outcomes"]


@pytest.mark.parametrize("second, status", [("up", 0), ("down", 1)])
def test_many_rows_cost_few_runs_and_are_named(isolate, second, status):
    search = explore(isolate, updates("up", second, rows=2000), "--all", status=status)
    assert search["complete"] and search["runs"] <= 60
    assert any("repeats itself over many rows" in warning for warning in search["warnings"])


def test_one_shared_row_among_many_is_paused_at(isolate):
    setup = TABLE + "INSERT INTO t SELECT i, 0 FROM generate_series(3, 200) i;" + function(
        "DECLARE v int; BEGIN FOR i IN 1..200 LOOP SELECT n INTO v FROM t WHERE id = i;"
        " UPDATE t SET n = v + 1 WHERE id = i; END LOOP; END;")
    text = scenario(["SELECT f()"], ["UPDATE t SET n = n + 1 WHERE id = 77"], setup=setup,
                    invariants=[{"eventually": "SELECT n = 2 FROM t WHERE id = 77", "name": "one"}])
    search = explore(isolate, text, "--all", status=1)
    assert BROKEN in found(search) and search["runs"] <= 60


@pytest.mark.parametrize("block", [False, True])
def test_statements_on_one_row_cost_no_more_runs(isolate, block):
    setup = TABLE + "CREATE TABLE c (id int PRIMARY KEY, t int REFERENCES t);"
    sessions = [[f"INSERT INTO c VALUES ({i}, 1)", "SELECT n FROM t WHERE id = 1",
                 "INSERT INTO t VALUES (3, 0) ON CONFLICT (id) DO UPDATE SET n = t.n + 1",
                 f"UPDATE t SET n = n + {i} WHERE id = 1", f"DELETE FROM c WHERE id = {i}"]
                for i in (1, 2)]
    text = scenario(*(["BEGIN", *each, "COMMIT"] if block else each for each in sessions),
                    setup=setup)
    search, whole = (explore(isolate, text, "--all", "--jobs", 1, *options)
                     for options in ([], ["--whole-statements"]))
    assert (search["points"], search["runs"]) == (0, whole["runs"])


def test_cascade_that_others_only_read_pauses_only_before_its_commit(isolate):
    setup = """CREATE TABLE p (id int PRIMARY KEY); INSERT INTO p SELECT generate_series(1, 1100);
               CREATE TABLE c (p int PRIMARY KEY REFERENCES p ON DELETE CASCADE);
               INSERT INTO c TABLE p"""
    text = scenario(["DELETE FROM p"], ["SELECT count(*) FROM c"], setup=setup)
    search = explore(isolate, text, status=0)
    assert search["points"] <= 1 and search["warnings"] == []


def test_agent_can_ask_for_whole_statements(isolate, tmp_path):
    agent = Agent(isolate.command("mcp", "--store", tmp_path / "store"))
    assert agent.use("explore", text=take_seat())["violations"]
    assert not agent.use("explore", text=take_seat(), whole_statements=True)["violations"]
    assert agent.stop() == 0


@pytest.mark.parametrize("text, words", [
    (scenario(["BEGIN", "UPDATE t SET n = 1 WHERE id = 1", "COMMIT; SELECT n FROM t"],
              ["UPDATE t SET n = 2 WHERE id = 2"]), "commits and goes on"),
    (scenario(["CREATE TABLE u (a int REFERENCES t)"], ["TABLE t"]), "may lock several tables"),
    (twice("INSERT INTO e SELECT now() WHERE NOT EXISTS (SELECT FROM e WHERE at > now())",
           "CREATE TABLE e (at timestamptz)", isolation="serializable"), "takes now() outside"),
    (scenario(["SELECT array_agg(n) FROM t"], ["INSERT INTO t VALUES (3, 3)"],
              ["INSERT INTO t VALUES (4, 4)"]), "takes several sessions' new rows"),
], ids=["commit", "tables", "time", "place"])
def test_switch_that_cannot_be_made_is_named(isolate, text, words):
    (warning,) = explore(isolate, text, status=0)["warnings"]
    assert f"S1's step at line 1 {words}" in warning


def test_points_are_counted_alike_once_plans_are_cached(isolate):
    """The planner calls the stable function, until the statement gets a generic plan."""
    setup = TABLE + ("CREATE FUNCTION least_id() RETURNS int STABLE LANGUAGE plpgsql"
                     " AS $$ BEGIN RETURN (SELECT min(id) FROM t); END $$;") + function(
        "PERFORM FROM t WHERE id = least_id(); UPDATE t SET n = n + 1 WHERE id = 2;")
    text = scenario(*[["SELECT f()"]] * 3, setup=setup)
    assert explore(isolate, text, "--no-reduce", "--jobs", 1, status=0)["runs"] > 20


def test_every_shard_together_finds_a_race_inside_a_step(isolate):
    shards = [explore(isolate, take_seat(), "--all", "--shard", f"{i}/2") for i in (1, 2)]
    assert BROKEN in found(shards[0]) | found(shards[1])


def written(*entries, **more):
    return json.dumps({**json.loads(take_seat()), "steps": entries, **more})


CALL = {"session": "S1", "sql": "SELECT f()"}
PAUSED = {**CALL, "pause": "after statement 1"}
OTHER = {**CALL, "session": "S2"}
RESUME = {"resume": "S1"}


def test_written_pauses_are_run_and_shown(isolate):
    text = written({**CALL, "pause": " After  STATEMENT 1"}, OTHER,
                   {**RESUME, "pause": "after statement 2"}, {**OTHER, "sql": "TABLE seat"}, RESUME)
    trace = run(isolate, text)
    assert events(trace) == [
        (1, "sent", None), (1, "paused", "after statement 1"),
        (2, "sent", None), (2, "ended", None),
        (1, "resumed", "after statement 1"), (1, "paused", "after statement 2"),
        (3, "sent", None), (3, "ended", None), (1, "resumed", "after statement 2"),
        (1, "ended", None)]
    assert trace["steps"][2]["rows"] == [["x"]] and trace["tables"]["seat"] == [["x"], ["x"]]
    shown = isolate("run", "-", input=text).stdout
    assert ".. pauses after statement 1" in shown and ".. goes on" in shown


def test_pause_that_is_never_reached_is_a_warning(isolate):
    trace = run(isolate, written({**CALL, "pause": "before row 9"}, OTHER, RESUME))
    assert trace["ok"] and [warning["message"] for warning in trace["warnings"]] == [
        "step 1 did not pause before row 9, as it came to no such point"]


def test_time_in_a_pause_is_not_the_statements(isolate):
    slow = {**OTHER, "sql": "SELECT pg_sleep(1.2)"}
    sessions = {"S1": {"settings": {"statement_timeout": "1s"}}, "S2": {}}
    assert run(isolate, written(PAUSED, slow, RESUME, sessions=sessions))["steps"][0]["rows"]


def test_paused_step_can_be_cancelled(isolate):
    cancel = {**OTHER, "sql": "SELECT pg_cancel_backend(pid), pg_sleep(0.5) FROM pg_stat_activity"
              " WHERE application_name = 'S1' AND datname = current_database()"}
    assert run(isolate, written(PAUSED, cancel, RESUME))["steps"][0]["sqlstate"] == "57014"


@pytest.mark.parametrize("entries, cause", [
    ([{**CALL, "pause": "after lunch"}], 'cannot pause "after lunch"'),
    ([{**CALL, "pause": "before row 0"}], "with N from 1"),
    ([PAUSED, OTHER], 'needs "- resume: S1"'),
    ([PAUSED, CALL, RESUME], 'needs "- resume: S1"'),
    ([CALL, RESUME], "S1 is not paused here"),
    ([PAUSED, {**RESUME, "pause": "after statement 1"}, RESUME], "already come past"),
    ([PAUSED, {**RESUME, "sql": "SELECT 1"}], 'unknown key "sql" in a resume'),
])
def test_bad_pause_is_a_bad_file(isolate, entries, cause):
    done = isolate("run", "-", input=written(*entries))
    assert done.returncode == 2 and cause in done.stderr


def test_step_goes_through_a_pause_and_back(isolate, tmp_path):
    file = tmp_path / "paused.yaml"
    file.write_text(written(PAUSED, OTHER, RESUME))
    done = isolate("step", file, input="next\nnext\nnext\nback\nnext\nquit\n")
    assert "goes on with SELECT f()" in done.stdout and done.stdout.count(".. goes on") >= 2
    assert 'the invariant "one" is broken' in done.stdout
    assert "S1 is still paused" in isolate("step", file, input="next\nS1: SELECT 1\n").stderr


def test_shrink_keeps_only_the_pause_that_is_needed(isolate, tmp_path):
    idle = {**OTHER, "sql": "SELECT 1"}
    text = written(PAUSED, idle, {**RESUME, "pause": "after statement 2"}, OTHER, idle, RESUME)
    saved = tmp_path / "small.yaml"
    assert isolate("shrink", "-", "--save", saved, input=text).returncode == 1
    trace = run(isolate, saved.read_text())
    assert len(trace["steps"]) == 2 and saved.read_text().count("pause:") == 1 and not trace["ok"]


def test_fix_proves_its_remedies_inside_steps_too(isolate):
    fix = json.loads(isolate("fix", "-", "--format", "json", input=take_seat()).stdout)
    assert fix["remedies"]
    for remedy in fix["remedies"]:
        explore(isolate, remedy["scenario"], status=0)
    assert isolate("fix", "-", "--whole-statements", input=take_seat()).returncode == 0


def wait_for(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_backend_stays_paused_after_the_client_has_gone(isolate, make_server, tmp_path, how):
    server = make_server()
    database = server.create_database()
    file = tmp_path / "paused.yaml"
    file.write_text(written(PAUSED, OTHER, RESUME))

    def paused():
        return database.execute("SELECT pid FROM pg_stat_activity WHERE wait_event = 'Extension'")

    with subprocess.Popen(isolate.command("step", file, "-d", database.conninfo),
                          stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as client:
        client.stdin.write(b"next\n")
        client.stdin.flush()
        wait_for(paused)
        client.send_signal(how)
        client.wait(30)
    wait_for(lambda: not paused())


def test_nothing_pauses_outside_a_scratch_database(database):
    database.execute("CREATE EXTENSION isolate; CREATE TABLE t (n int)")
    with database.session() as session:
        session.execute("SELECT isolate.start()")
        assert session.execute("SELECT count(*) FROM t\n/* isolate: step=1 pause=s1 */")
