"""isolate explore: what it finds, what it may skip, and what it says when it cannot be sure."""

import json
import os

import pytest

from harness import programs

# EXPLORE_SEEDS=300 runs more than the quick sample.
SEEDS = range(int(os.environ.get("EXPLORE_FIRST", 0)),
              int(os.environ.get("EXPLORE_FIRST", 0)) + int(os.environ.get("EXPLORE_SEEDS", 12)))

TABLE = "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 10), (2, 20);"
INCREMENT = ["BEGIN", {"sql": "SELECT n FROM t WHERE id = 1", "into": "n"},
             "UPDATE t SET n = :n + 1 WHERE id = 1", "COMMIT"]


def scenario(*sessions, setup=TABLE, **more):
    """The sessions one after the other, which is an order in which nothing goes wrong."""
    steps = [{"session": f"S{number}", **({"sql": step} if isinstance(step, str) else step)}
             for number, session in enumerate(sessions, 1) for step in session]
    return json.dumps({"setup": setup, "steps": steps, **more})


def explore(isolate, text, *options, status=None):
    done = isolate("explore", "-", "--format", "json", *options, input=text)
    allowed = (0, 1, 3) if status is None else (status,)
    assert done.returncode in allowed, done.stderr + done.stdout
    return json.loads(done.stdout)


def found(search):
    return {(violation["kind"], violation["code"]) for violation in search["violations"]}


@pytest.mark.parametrize("seed", SEEDS)
def test_reduction_loses_no_outcome_and_no_violation(isolate, seed):
    text = programs.generate(seed)
    full = explore(isolate, text, "--all", "--no-reduce", "--jobs", 1)
    reduced = explore(isolate, text, "--all", "--jobs", 1)

    # Each run of the reduced search is a run of the full one, so equal counts mean equal sets.
    assert (reduced["outcomes"], found(reduced)) == (full["outcomes"], found(full))
    assert reduced["limits"] == full["limits"]


def test_a_lock_on_an_index_page_conflicts_only_with_a_later_insert(isolate):
    """Either may be cancelled, but only if S2 locks the page before S1 inserts on it."""
    begin = "BEGIN ISOLATION LEVEL SERIALIZABLE; "
    text = scenario([begin + "SELECT max(n) FROM t", "INSERT INTO t VALUES (4, 0)", "COMMIT"],
                    [begin + "UPDATE t SET n = 16 WHERE id = 1", "COMMIT"])
    assert explore(isolate, text, status=0)["outcomes"] == 4
    assert explore(isolate, text, "--no-reduce", status=0)["outcomes"] == 4


@pytest.mark.parametrize("preloaded", [False, True])
def test_a_session_can_wait_before_its_first_statement_has_begun(isolate, make_server, preloaded):
    """The parser takes the table's lock, before any of the extension's hooks."""
    text = scenario(["BEGIN; LOCK t", {"sql": "COMMIT", "barrier": "go"}],
                    ["DELETE FROM t", "CREATE TABLE each_run_is_set_up_anew ()"],
                    [{"sql": "SELECT 1", "barrier": "go"}])
    where = ["-d", make_server(shared_preload_libraries="isolate").conninfo()] if preloaded else []
    assert explore(isolate, text, *where, status=0)["complete"]


def test_deadlock_is_confirmed_in_a_scenario_with_settings(isolate):
    first, second = (["BEGIN", *(f"UPDATE t SET n = 0 WHERE id = {i}" for i in rows), "COMMIT"]
                     for rows in ((1, 2), (2, 1)))
    text = scenario(first, second, settings={"enable_seqscan": "off"})
    assert found(explore(isolate, text, status=1)) == {("deadlock", "40P01")}


def test_lost_update_is_found_without_an_invariant_and_replays(isolate, tmp_path):
    saved = tmp_path / "counterexample.yaml"
    search = explore(isolate, scenario(INCREMENT, INCREMENT), "--save", saved, status=1)
    assert found(search) == {("anomaly", "P4")}
    assert saved.read_text() == search["violations"][0]["scenario"]
    assert "expect" in saved.read_text()

    (trace,) = json.loads(isolate("run", saved, "--format", "json").stdout)["scenarios"]
    assert [problem["message"] for problem in trace["problems"]] == [
        "lost update (P4), which the scenario does not declare"]


@pytest.mark.parametrize("level", ["repeatable read", "serializable"])
def test_serialization_failure_is_an_outcome(isolate, level):
    search = explore(isolate, scenario(INCREMENT, INCREMENT), "--isolation", level, status=0)
    assert (search["complete"], search["outcomes"]) == (True, 4)


def test_retries_are_part_of_the_program(isolate):
    both_count = [{"eventually": "SELECT n = 12 FROM t WHERE id = 1"}]
    text = scenario(INCREMENT, INCREMENT, isolation="repeatable read", invariants=both_count)
    assert [kind for kind, _ in found(explore(isolate, text, status=1))] == ["invariant"]
    explore(isolate, json.dumps({**json.loads(text), "retry": 1}), status=0)


def test_counterexample_with_a_retry_replays_it_as_plain_steps(isolate):
    """The barrier makes both read first, so only a retry can count to 12."""
    sessions = [[*INCREMENT[:2], {"sql": INCREMENT[2], "barrier": "read"}, "COMMIT"]] * 2
    text = scenario(*sessions, isolation="repeatable read", retry=1,
                    invariants=[{"never": "SELECT FROM t WHERE n = 12"}])
    (violation,) = explore(isolate, text, status=1)["violations"]
    assert "retry" not in violation["scenario"] and "barrier" not in violation["scenario"]
    assert [step["tag"] for step in violation["trace"]["steps"]].count("COMMIT") == 2


def test_every_order_is_run_without_reduction(isolate):
    reads = ["SELECT 1", "SELECT 2"]
    search = explore(isolate, scenario(reads, reads, reads), "--no-reduce", status=0)
    assert search["runs"] == search["orders"] == 90


def test_sessions_on_separate_rows_take_one_run(isolate):
    setup = ("CREATE TABLE t (id int PRIMARY KEY, n int);"
             "INSERT INTO t SELECT generate_series(1, 8), 0")
    sessions = [["BEGIN", f"SELECT n FROM t WHERE id = {i}", f"UPDATE t SET n = 1 WHERE id = {i}",
                 "COMMIT"] for i in range(1, 9)]
    for level in programs.LEVELS:
        search = explore(isolate, scenario(*sessions, setup=setup), "--isolation", level, status=0)
        assert (search["complete"], search["runs"]) == (True, 1)


def test_anomaly_does_not_make_the_commits_of_bystanders_conflict(isolate):
    setup = ("CREATE TABLE t (id int PRIMARY KEY, n int);"
             "INSERT INTO t SELECT generate_series(1, 7), 0")
    others = [[f"UPDATE t SET n = 1 WHERE id = {i}"] for i in range(2, 8)]
    alone, crowded = (explore(isolate, scenario(INCREMENT, INCREMENT, *more, setup=setup), "--all",
                              "--max-runs", 100, status=1) for more in ([], others))
    assert crowded["complete"] and crowded["outcomes"] == alone["outcomes"]


def test_search_goes_on_when_its_log_has_filled(isolate, make_server):
    server = make_server(**{"isolate.max_log_size": "256kB"})
    locker = ["BEGIN; LOCK t", "UPDATE t SET n = n * 2", "COMMIT"]
    text = scenario(locker, ["UPDATE t SET n = n + 1", "SELECT 1", "SELECT 2"], ["SELECT 3"] * 2)
    search = explore(isolate, text, "--no-reduce", "-j", 1, "-d", server.conninfo(), status=0)
    assert search["outcomes"] == 2 and search["runs"] > 300


def test_identical_sessions_are_counted_as_if_each_renaming_had_run(isolate):
    search = explore(isolate, scenario(*[INCREMENT[:1] + ["UPDATE t SET n = n + 1 WHERE id = 1"
                                                          " RETURNING n", "COMMIT"]] * 4), status=0)
    assert (search["runs"], search["outcomes"]) == (1, 24)


def test_deadlock_is_found_with_either_victim(isolate):
    first, second = (["BEGIN", *(f"UPDATE t SET n = {value} WHERE id = {i}" for i in rows),
                      "COMMIT"]
                     for value, rows in ((1, (1, 2)), (2, (2, 1))))
    search = explore(isolate, scenario(first, second), "--all", status=1)
    assert (found(search), search["outcomes"]) == ({("deadlock", "40P01")}, 4)


def test_each_winner_among_released_waiters_is_covered(isolate):
    """The barrier makes both wait, and the second in line can only win by overtaking."""
    holder = ["BEGIN; UPDATE t SET n = 1 WHERE id = 1", {"sql": "SELECT 1", "barrier": "held"},
              "COMMIT"]
    waiters = [[{"sql": f"UPDATE t SET n = n * 10 + {digit} WHERE id = 1", "barrier": "held"}]
               for digit in (2, 3)]
    search = explore(isolate, scenario(holder, *waiters), "--no-reduce", status=0)
    assert search["outcomes"] == 2
    assert search["runs"] > 12  # the orders of the four steps after the barrier


def test_claimed_error_is_allowed_and_another_is_not(isolate):
    insert = "INSERT INTO t VALUES (3, 0)"
    assert found(explore(isolate, scenario([insert], [insert]), status=1)) == {("error", "23505")}
    explore(isolate, scenario([insert], [{"sql": insert, "expect": "error 23505"}]), status=0)


def test_declared_anomaly_fails_nothing(isolate):
    search = explore(isolate, scenario(INCREMENT, INCREMENT, anomalies=["P4"]), status=0)
    assert (search["complete"], [each["code"] for each in search["declared"]]) == (True, ["P4"])


def test_wait_that_never_ends_is_a_violation(isolate):
    text = scenario(["UPDATE t SET n = 0"], ["BEGIN; UPDATE t SET n = 1"])
    assert found(explore(isolate, text, status=1)) == {("deadlock", None)}


def test_invariant_sees_every_state_on_the_way(isolate):
    text = scenario(["UPDATE t SET n = 30 WHERE id = 2"], ["UPDATE t SET n = 25 WHERE id = 1"],
                    invariants=[{"always": "SELECT a.n < b.n FROM t a, t b WHERE a.id < b.id"}])
    assert [kind for kind, _ in found(explore(isolate, text, status=1))] == ["invariant"]


def test_ddl_is_explored_on_fresh_schemas(isolate):
    text = scenario(["ALTER TABLE t ADD extra int DEFAULT 7"], ["SELECT * FROM t WHERE id = 1"])
    search = explore(isolate, text, status=0)
    assert (search["runs"], search["outcomes"]) == (5, 2)


def test_session_state_does_not_reach_the_next_run(isolate):
    text = scenario(["PREPARE p AS SELECT 1", "SELECT pg_try_advisory_lock(1)"],
                    ["SELECT pg_try_advisory_lock(1)"])
    assert explore(isolate, text, "--no-reduce", status=0)["outcomes"] == 2


@pytest.mark.parametrize("index", ["btree (n)", "hash (n)", "gin ((ARRAY[n]))", "brin (n)",
                                   "gist (int4range(n, n + 1))", "spgist (int4range(n, n + 1))"])
def test_reset_is_exact_when_tables_indexes_and_toast_grow(isolate, index):
    setup = f"""CREATE TABLE t (id serial PRIMARY KEY, n int, body text);
                ALTER TABLE t ALTER body SET STORAGE EXTERNAL;
                CREATE INDEX ON t USING {index};
                INSERT INTO t (n) SELECT generate_series(1, 300)"""
    writer = ["INSERT INTO t (n, body) SELECT n, repeat('x', n * 10)"
              " FROM generate_series(1, 500) n",
              "UPDATE t SET n = n + 1 WHERE id % 7 = 0",
              "SELECT md5(string_agg(concat(ctid, id, md5(body)), '')), pg_relation_size('t')"
              " FROM t"]
    search = explore(isolate, scenario(writer, ["SELECT 1"], setup=setup), "--no-reduce",
                     "--whole-statements", status=0)
    assert (search["runs"], search["outcomes"], search["warnings"]) == (4, 1, [])


def test_plan_follows_a_table_that_grows_only_in_late_runs(isolate):
    """The larger table leads the join, and so decides which row comes first."""
    setup = """CREATE TABLE a (n int, pad text); INSERT INTO a VALUES (1), (2);
               CREATE TABLE b (n int); INSERT INTO b VALUES (2), (1);
               CREATE TABLE seen (n int); INSERT INTO seen VALUES (0);
               CREATE TABLE turns (n int); INSERT INTO turns VALUES (0)"""
    look = "BEGIN; UPDATE seen SET n = (SELECT n FROM turns)"
    grow = ("INSERT INTO a SELECT generate_series(3, 10000) FROM seen, turns"
            " WHERE seen.n = 1 AND turns.n = 3")
    join = "UPDATE seen SET n = (SELECT n FROM a JOIN b USING (n) LIMIT 1)"
    text = scenario([look, grow, join, "COMMIT"], ["UPDATE turns SET n = n + 1"] * 4,
                    setup=setup, settings={"enable_mergejoin": "off", "enable_nestloop": "off"},
                    anomalies=["G-single", "PMP"],
                    invariants=[{"eventually":
                                 "SELECT (n = 1) = EXISTS (SELECT FROM a WHERE n = 3) FROM seen"}])
    search = explore(isolate, text, "--no-reduce", "--whole-statements", "--jobs", 1, status=0)
    assert (search["runs"], search["outcomes"]) == (70, 2)


@pytest.mark.parametrize("sql, cause", [("SELECT txid_current()", "txid_current()"),
                                        ("UPDATE t SET n = 0 RETURNING xmin", "as in xmin")])
def test_step_that_does_not_repeat_is_not_trusted(isolate, sql, cause):
    search = explore(isolate, scenario([sql], ["SELECT 1"]), status=3)
    assert not search["complete"] and "S1's step at line 1 does not repeat" in search["limits"][0]
    assert cause in search["limits"][0]


def test_session_with_no_commit_step_is_named(isolate):
    write = "UPDATE t SET n = 0 WHERE id = 1"
    search = explore(isolate, scenario([write], ["BEGIN", write]), status=1)
    assert search["violations"][0]["title"] == "a wait for S2, which has no COMMIT step"
    search = explore(isolate, scenario(["SELECT 1"], ["BEGIN", write]), status=0)
    assert search["warnings"][0].startswith("S2 has no COMMIT step")

    search = explore(isolate, scenario(["SELECT pg_advisory_lock(1)"],
                                       ["SELECT pg_advisory_lock(1)"]), status=1)
    assert search["violations"][0]["title"] == "a wait that never ends"


def test_timestamp_in_a_table_needs_no_warning(isolate):
    text = scenario(["INSERT INTO t DEFAULT VALUES"], ["SELECT count(*) FROM t"],
                    setup="CREATE TABLE t (at timestamptz DEFAULT now())")
    search = explore(isolate, text, status=0)
    assert (search["outcomes"], len(search["warnings"])) == (2, 0)


def test_returned_times_and_uuids_leave_the_search_complete(isolate):
    setup = """CREATE TABLE t (id uuid DEFAULT gen_random_uuid(), n int,
                               at timestamptz DEFAULT now())"""
    text = scenario(["INSERT INTO t (n) VALUES (1) RETURNING *"], ["SELECT * FROM t"], setup=setup)
    for options in [], ["--no-reduce"]:
        search = explore(isolate, text, *options, status=0)
        assert search["outcomes"] == 2
        assert "one sequence of uuids" in search["warnings"][0]


@pytest.mark.parametrize("clock, status", [("now()", 1), ("CURRENT_TIMESTAMP", 1),
                                           ("clock_timestamp()", 0)])
def test_transaction_that_began_first_can_write_last(isolate, clock, status):
    touch = ["BEGIN", f"UPDATE t SET before = at, at = {clock}", "COMMIT"]
    setup = "CREATE TABLE t (at timestamptz, before timestamptz); INSERT INTO t DEFAULT VALUES"
    invariants = [{"never": "SELECT 1 FROM t WHERE at < before"}]
    explore(isolate, scenario(touch, touch, setup=setup, invariants=invariants), status=status)


@pytest.mark.parametrize("first", ["now()", "clock_timestamp()", "statement_timestamp()"])
@pytest.mark.parametrize("second", ["now()", "clock_timestamp()"])
def test_steps_that_share_only_the_clock_are_tried_in_both_orders(isolate, first, second):
    text = scenario([f"INSERT INTO a VALUES ({first})"], [f"INSERT INTO b VALUES ({second})"],
                    setup="CREATE TABLE a (at timestamptz); CREATE TABLE b (at timestamptz)",
                    invariants=[{"eventually": "SELECT a.at < b.at FROM a, b"}])
    explore(isolate, text, status=1)


WALLETS = """CREATE TABLE person (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), name text);
    CREATE TABLE wallet (owner uuid, cents int, at timestamptz DEFAULT now(), payer uuid);
    INSERT INTO person (name) VALUES ('a'), ('b');
    INSERT INTO wallet SELECT id, 9 FROM person; ANALYZE"""


def pay(reads, writes, column="cents", change="cents = cents - 1, at = now()"):
    return ["BEGIN",
            f"SELECT {column} FROM person JOIN wallet ON owner = id WHERE name = '{reads}'",
            {"sql": f"SELECT id FROM person WHERE name = '{writes}'", "into": "id"},
            f"UPDATE wallet SET {change} WHERE owner = :id RETURNING to_jsonb(cents)", "COMMIT"]


def test_replay_settles_an_uncertain_anomaly_despite_times_and_uuids(isolate):
    explore(isolate, scenario(pay("a", "a", "*"), pay("b", "b", "*"), setup=WALLETS), status=0)


@pytest.mark.parametrize("column, change", [
    ("at", "at = now()"), ("at", "at = at + interval '1 hour'"),
    ("payer", "payer = gen_random_uuid()")])
def test_anomaly_that_shows_only_in_times_or_uuids_stands(isolate, column, change):
    setup = WALLETS + "; UPDATE wallet SET payer = gen_random_uuid()"
    text = scenario(pay("a", "b", column, change), pay("b", "a", column, change), setup=setup)
    assert found(explore(isolate, text, status=1)) == {("anomaly", "G2-item")}


def test_scan_under_a_limit_is_not_said_to_have_missed_a_row_that_matches(isolate):
    assert "and stopped short of id=2" in " ".join(isolate("run", "one-job-per-key").stdout.split())


def test_deadlock_is_explained_by_its_locks(isolate):
    one, two = (f"UPDATE t SET n = 0 WHERE id = {row}" for row in (1, 2))
    text = scenario(["BEGIN", one, two, "COMMIT"], ["BEGIN", two, one, "COMMIT"])
    assert "-waits->" in isolate("explore", "-", input=text).stdout


def test_one_order_with_two_violations_is_told_once(isolate):
    text = scenario(INCREMENT, INCREMENT, invariants=[{"eventually": "SELECT sum(n) = 32 FROM t"}])
    report = isolate("explore", "-", "--all", input=text).stdout
    assert (report.count("Found:"), report.count("Anomaly:")) == (2, 1)


@pytest.mark.parametrize("retries", [0, 1])
def test_transaction_lost_to_40001_is_noted(isolate, retries):
    text = scenario(INCREMENT, INCREMENT, isolation="repeatable read", retry=retries)
    done = isolate("explore", "-", input=text)
    assert (done.returncode, "fails with 40001" in done.stdout) == (0, retries == 0)


def test_budget_cuts_the_search_short(isolate):
    reads = ["SELECT 1", "SELECT 2"]
    search = explore(isolate, scenario(reads, reads, reads), "--no-reduce", "--max-runs", 7,
                     status=3)
    assert (search["complete"], search["runs"]) == (False, 7) and search["pending"] > 0
    assert "budget of time" in explore(isolate, scenario(*[reads * 3] * 4), "--no-reduce",
                                       "--max-time", 0.01, status=3)["limits"][0]


def test_shards_and_jobs_share_the_orders_out(isolate):
    text = scenario(*[["SELECT 1", "SELECT 2", "SELECT 3"]] * 3)
    assert explore(isolate, text, "--no-reduce", "--jobs", 3, status=0)["runs"] == 1680
    runs = [explore(isolate, text, "--no-reduce", "--shard", f"{i}/3", status=0)["runs"]
            for i in (1, 2, 3)]
    shared_start, remainder = divmod(sum(runs) - 1680, 2)
    assert 0 < shared_start < 50 and remainder == 0 and max(runs) < 1200


def test_spec_is_explored_between_its_sessions_set_ups_and_teardowns(isolate, tmp_path):
    spec = tmp_path / "skew.spec"
    spec.write_text(f"""setup {{ {TABLE} }} teardown {{ DROP TABLE t; }}""" + "".join(f"""
        session s{i} setup {{ BEGIN ISOLATION LEVEL REPEATABLE READ; }}
        step r{i} {{ SELECT sum(n) FROM t; }} step w{i} {{ UPDATE t SET n = 0 WHERE id = {i}; }}
        teardown {{ COMMIT; }}""" for i in (1, 2)))
    search = json.loads(isolate("explore", spec, "--all", "--format", "json").stdout)
    assert (found(search), search["orders"]) == ({("anomaly", "G2-item")}, 6)


def test_search_works_on_the_users_server_and_only_in_its_scratch_database(isolate, database):
    search = explore(isolate, scenario(INCREMENT, INCREMENT), "--all", "-d", database.conninfo,
                     status=1)
    assert (search["complete"], found(search)) == (True, {("anomaly", "P4")})

    database.execute("CREATE FUNCTION rewind(boolean, bigint) RETURNS boolean"
                     " AS 'isolate', 'isolate_search_begin' LANGUAGE C")
    with pytest.raises(Exception, match="only in a scratch database"):
        database.execute("SELECT rewind(false, 0)")


@pytest.mark.parametrize("arguments, cause", [
    (["--shard", "3/2"], "I/N"), (["--jobs", "0"], "from 1"), (["--max-time", "soon"], "seconds"),
    (["hermitage"], "one scenario"), (["--format", "dot"], "dot")])
def test_bad_usage(isolate, arguments, cause):
    done = isolate("explore", "lost-update", *arguments)
    assert done.returncode == 2 and cause in done.stderr


def test_typo_is_a_bad_file(isolate):
    done = isolate("explore", "-", input=scenario(["SELECT nothing FROM t"], ["SELECT 1"]))
    assert done.returncode == 2 and "nothing" in done.stderr
