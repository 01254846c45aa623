"""A search's own clock, random values and uuids."""

import json

import pytest

from test_explore import explore, found, scenario

BUCKET = ["BEGIN", "INSERT INTO bucket VALUES (1, 1, now()) ON CONFLICT DO NOTHING",
          {"sql": "SELECT least(1, tokens + extract(epoch FROM now() - refilled) * 0.01)"
                  " FROM bucket WHERE key = 1 FOR UPDATE", "into": "have"},
          {"sql": "UPDATE bucket SET tokens = :have - 1, refilled = now()", "when": ":have >= 1"},
          "COMMIT"]


def test_token_bucket_repeats(isolate):
    text = scenario(BUCKET, BUCKET, invariants=[{"never": ":S1.have >= 1 AND :S2.have >= 1"}],
                    setup="CREATE TABLE bucket (key int PRIMARY KEY, tokens float8,"
                          " refilled timestamptz)")
    assert explore(isolate, text, status=0)["warnings"] == []


def test_every_way_of_reading_the_clock_repeats(isolate):
    readings = ["now()", "CURRENT_TIMESTAMP", "LOCALTIME", "'now'::timestamptz", "'now'::timetz",
                "statement_timestamp()", "clock_timestamp()", "timeofday()"]
    setup = """CREATE TABLE t (at timestamptz DEFAULT now()); INSERT INTO t DEFAULT VALUES;
        CREATE PROCEDURE p(INOUT hash text) LANGUAGE plpgsql
        AS $$ BEGIN COMMIT; hash := md5(CURRENT_TIMESTAMP::text); END $$"""
    steps = [f"SELECT md5({reading}::text)" for reading in readings]
    # The DDL gives each run a set-up of its own.
    steps += ["CALL p('')", "SELECT md5(at::text) FROM t", "CREATE TABLE u ()"]
    assert explore(isolate, scenario(steps, setup=setup), status=0)["warnings"] == []


def test_times_keep_their_order(isolate):
    note = "INSERT INTO t (at) VALUES ({})".format
    setup = "CREATE TABLE t (id serial, at timestamptz);" + note("clock_timestamp()")
    steps = ["BEGIN", note("now()"), note("statement_timestamp()"), note("clock_timestamp()"),
             note("clock_timestamp()"), "COMMIT", note("'now'")]
    invariants = [{"never": "SELECT FROM t a, t b WHERE a.id < b.id AND a.at >= b.at"},
                  {"always": "SELECT max(at) < now() AND now() < min(at) + '5 ms' FROM t"}]
    explore(isolate, scenario(steps, setup=setup, invariants=invariants), status=0)


def test_time_passes_in_a_sleep(isolate):
    setup = "CREATE TABLE lease AS SELECT now() + interval '2 s' AS until"
    steps = [{"sql": "SELECT until < now() FROM lease", "into": "before"},
             "SELECT pg_sleep_for('2 s')",
             {"sql": "SELECT until < now() FROM lease", "into": "after"}]
    explore(isolate, scenario(steps, setup=setup,
                              invariants=[{"eventually": "NOT :S1.before AND :S1.after"}]),
            status=0)


def test_statement_that_waits_for_its_table_began_before_the_wait(isolate):
    holder = ["BEGIN", "LOCK t", "INSERT INTO t (at) VALUES (clock_timestamp())", "COMMIT"]
    text = scenario(holder, ["INSERT INTO t (at) VALUES (now())"],
                    setup="CREATE TABLE t (id serial, at timestamptz)",
                    invariants=[{"eventually": "NOT EXISTS (SELECT FROM t a, t b"
                                               " WHERE a.id < b.id AND a.at > b.at)"}])
    explore(isolate, text, status=1)


@pytest.mark.parametrize("draw, what", [("random()", "random values"),
                                        ("gen_random_uuid()", "uuids")])
def test_verdict_names_the_draws_that_it_rests_on(isolate, draw, what):
    steps = [f"INSERT INTO t VALUES ({draw}) RETURNING md5(x)"] * 2
    setup = f"CREATE TABLE t (x text PRIMARY KEY); INSERT INTO t VALUES ({draw})"
    search = explore(isolate, scenario(steps, steps, setup=setup), status=0)
    assert [f"one sequence of {what}" in warning for warning in search["warnings"]] == [True]


def test_counterexample_draws_what_the_search_drew(isolate):
    draw = "random()::text || gen_random_uuid()"
    text = scenario([f"SELECT x, {draw} FROM t"], setup=f"CREATE TABLE t AS SELECT {draw} AS x",
                    invariants=[{"eventually": ":S1.row_count = 0"}])
    search = explore(isolate, text, status=1)
    assert found(search) == {("invariant", "eventually: :S1.row_count = 0")}
    violation = search["violations"][0]
    assert "rows:" in violation["scenario"]

    def rows(text):
        done = isolate("run", "-", "--format", "json", input=text)
        return json.loads(done.stdout)["scenarios"][0]["steps"][0]["rows"]

    assert rows(violation["scenario"]) == violation["trace"]["steps"][0]["rows"]
    assert rows(text) != rows(text)


def test_settings_leave_a_users_database_alone(database):
    session = database.session()
    session.execute("LOAD 'isolate'; SET isolate.clock = '1'; SET isolate.seed = 1")
    first = session.execute("SELECT now() > '2000-01-01', random(), gen_random_uuid()")[0]
    session.execute("SET isolate.seed = 1")
    second = session.execute("SELECT random(), gen_random_uuid()")[0]
    assert first[0] and first[1] != second[0] and first[2] != second[1]


def test_time_passes_in_a_timeout(isolate):
    steps = [{"sql": "SELECT now()", "into": "start"}, "SET statement_timeout = '500ms'",
             {"sql": "SELECT pg_sleep(60)", "expect": "timeout"}, "RESET statement_timeout",
             {"sql": "SELECT now() - :start", "into": "passed"}]
    invariants = [{"eventually": ":S1.passed BETWEEN '500 ms' AND '510 ms'"}]
    explore(isolate, scenario(steps, invariants=invariants), status=0)


def test_time_ordered_uuids_follow_the_clock(isolate, database):
    if not database.execute("SELECT 1 FROM pg_proc WHERE proname = 'uuidv7'"):
        pytest.skip("uuidv7() came in PostgreSQL 18")
    steps = ["INSERT INTO t VALUES (uuidv7(), now()), (uuidv7(), now()) RETURNING md5(id::text)"]
    invariants = [{"never": "SELECT FROM t WHERE uuid_extract_timestamp(id) <> at"}]
    text = scenario(steps, setup="CREATE TABLE t (id uuid PRIMARY KEY, at timestamptz)",
                    invariants=invariants)
    explore(isolate, text, status=0)


def test_sleep_is_tried_on_both_sides_of_another_sessions_reading(isolate):
    check = {"sql": "SELECT until < now() FROM lease", "into": "expired"}
    text = scenario([check], ["BEGIN", "SELECT pg_sleep(2)", "COMMIT"],
                    setup="CREATE TABLE lease AS SELECT now() + interval '2 s' AS until",
                    invariants=[{"never": ":S1.expired"}])
    explore(isolate, text, status=1)
