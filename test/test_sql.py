"""SQL is judged by what it is and does, never by words in its strings, names or comments."""

import json

import pytest

from harness.scenario import traces

TABLE = "CREATE TABLE t (n int, s text); INSERT INTO t VALUES (1, 'a'), (2, 'b');"


def scenario(*sessions, setup=TABLE, **more):
    steps = [{"session": f"S{number}", **({"sql": step} if isinstance(step, str) else step)}
             for number, session in enumerate(sessions, 1) for step in session]
    return json.dumps({"setup": setup, "steps": steps, **more})


def test_rows_are_claimed_in_order_only_if_the_statement_asks_for_one(isolate):
    unordered = ["SELECT n FROM t WHERE s <> 'order by'", "SELECT n FROM t /* order by n */",
                 'SELECT n AS "order by" FROM t', "SELECT row_number() OVER (ORDER BY n) FROM t",
                 "SELECT n FROM t WHERE n >= (SELECT n FROM t ORDER BY n LIMIT 1)",
                 "SELECT n FROM t ORDER BY n; SELECT n FROM t"]
    ordered = ["SELECT n FROM t ORDER /* x */ BY n", "(SELECT n FROM t ORDER BY n)",
               "SELECT 1 UNION SELECT 2 ORDER BY 1", "SELECT 1;; SELECT n FROM t ORDER BY n",
               "SELECT n FROM t WHERE n > :row_count - 9 ORDER BY n",
               "COPY (SELECT n FROM t ORDER BY n) TO STDOUT"]
    text = scenario([{"sql": sql, "expect": {"rows": [2, 1]}} for sql in unordered + ordered])
    report = isolate("run", "-", input=text).stdout
    assert [f"step {i + 1} should return" in report for i in range(len(unordered + ordered))] \
        == [False] * len(unordered) + [True] * len(ordered), report


@pytest.mark.parametrize("last, is_open", [
    ("rollback /* x */ to s", True), ("ROLLBACK\tWORK -- x\n TO SAVEPOINT s", True),
    ("commit /* x */ and chain", True), ("prepare transaction as select 1", True),
    ("select 'commit'", True), ("commit and no chain", False), ("/* x */ End", False),
    ("prepare /* x */ transaction 'to'", False), ("rollback /* to s */", False)])
def test_lint_knows_what_ends_a_transaction(isolate, last, is_open):
    done = isolate("lint", "-", input=scenario(["begin", "savepoint s", last]))
    assert done.returncode == 0
    assert ("that no step ends" in done.stdout + done.stderr) == is_open


def explore(isolate, text, *options, status=0):
    done = isolate("explore", "-", "--format", "json", *options, input=text)
    assert done.returncode == status, done.stderr + done.stdout
    return json.loads(done.stdout)


@pytest.mark.parametrize("value, default", [
    ("'pay now'", "NULL"), ("'now'", "NULL"), ("'x' /* now() */", "NULL"),
    ("$$current_timestamp$$", "NULL"), ("'x'", "now()")])
def test_clock_that_is_named_but_never_read_costs_no_runs(isolate, value, default):
    setup = (f"CREATE TABLE t (id int PRIMARY KEY, now text, at timestamptz DEFAULT {default});"
             "INSERT INTO t SELECT generate_series(1, 3), 'a', '2020-01-01'")
    sessions = [["BEGIN", f"UPDATE t SET now = {value} WHERE id = {row}", "COMMIT"]
                for row in (1, 2, 3)]
    assert explore(isolate, scenario(*sessions, setup=setup))["runs"] == 1


TRIGGER = """CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS
    $$BEGIN NEW.at := %s; RETURN NEW; END$$;
    CREATE TRIGGER f BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION f()"""


@pytest.mark.parametrize("value, more", [
    ("'now'", ""), ("' NOW '::timestamp + '1 hour'", ""), ("('no' || 'w')::timestamptz", ""),
    ("lower('[now,)'::tstzrange)", ""), ("localtimestamp", ""), (r'U&"\006eow"()', ""),
    ("DEFAULT", "ALTER TABLE t ALTER at SET DEFAULT CURRENT_TIMESTAMP"),
    ("(TABLE v)", "CREATE VIEW v AS SELECT CURRENT_TIMESTAMP"),
    ("(SELECT max(x) FROM (SELECT CURRENT_TIMESTAMP UNION ALL SELECT NULL) u (x))", ""),
    ("f()", "CREATE FUNCTION f() RETURNS timestamptz STABLE RETURN CURRENT_TIMESTAMP"),
    ("NULL", TRIGGER % "CURRENT_TIMESTAMP"), ("NULL", TRIGGER % "now()"),
    ("NULL", "CREATE EXTENSION moddatetime; CREATE TRIGGER f BEFORE UPDATE ON t"
             " FOR EACH ROW EXECUTE FUNCTION moddatetime(at)")])
def test_clock_is_noticed_however_it_is_read(isolate, value, more):
    """Only if the BEGINs change places does the later writer write the earlier time."""
    touch = ["BEGIN", f"UPDATE t SET before = at, at = {value}", "COMMIT"]
    setup = "CREATE TABLE t (at timestamptz, before timestamptz); INSERT INTO t DEFAULT VALUES;"
    text = scenario(touch, touch, setup=setup + more,
                    invariants=[{"never": "SELECT 1 FROM t WHERE at < before"}])
    search = explore(isolate, text, "--superuser", status=1)
    assert [violation["kind"] for violation in search["violations"]] == ["invariant"]


def test_search_starts_over_if_only_a_later_order_reads_the_clock(isolate):
    stamp = {"sql": "INSERT INTO b VALUES (now())", "when": ":n = 0"}
    text = scenario(["UPDATE t SET n = 1"],
                    ["BEGIN", {"sql": "SELECT n FROM t", "into": "n"}, stamp, "COMMIT"],
                    ["BEGIN", {"sql": "SELECT n FROM t", "into": "n"},
                     {**stamp, "sql": "INSERT INTO a VALUES (now())"}, "COMMIT"],
                    setup="CREATE TABLE t AS SELECT 0 AS n; CREATE TABLE a (at timestamptz);"
                          "CREATE TABLE b (at timestamptz)",
                    invariants=[{"never": "SELECT 1 FROM a, b WHERE a.at < b.at"}])
    explore(isolate, text, status=1)


@pytest.mark.parametrize("value, runs", [("'pg_backend_pid'", 1),
                                         ("current_setting('application' || '_name')", 2)])
def test_sessions_are_identical_unless_they_ask_who_they_are(isolate, value, runs):
    update = [f"UPDATE t SET s = {value}"]
    assert explore(isolate, scenario(update, update), "--whole-statements")["runs"] == runs


@pytest.mark.parametrize("sql, is_kept", [
    ("SELECT 'temp', 'set a.b', 1 AS seed", True), ("SET work_mem = '1MB'", True),
    ("DO $$BEGIN EXECUTE 'SELECT 1'; END$$", True), ("CREATE TEMPORARY TABLE x ()", False),
    ("SELECT set_config('a.' || 'b', 'c', true)", False), ("SELECT setseed(0)", False),
    ("SET seed = 0", False), ("DO $$BEGIN EXECUTE 'SET a' || '.b = 1'; END$$", False)])
def test_backend_serves_the_next_run_unless_something_lasts_in_it(isolate, tmp_path, sql, is_kept):
    files = [tmp_path / "first.yaml", tmp_path / "second.yaml"]
    files[0].write_text(scenario(["SELECT pg_backend_pid()", sql]))
    files[1].write_text(scenario(["SELECT pg_backend_pid()"]))
    first, second = traces(isolate("run", "--format", "json", *files))
    assert [(step["sqlstate"], step.get("notices", [])) for step in first["steps"]] \
        == [(None, [])] * 2
    assert (first["steps"][0]["rows"] == second["steps"][0]["rows"]) == is_kept


def test_dashes_in_a_string_are_no_comment_in_folded_yaml(isolate):
    text = "steps:\n- session: A\n  sql: SELECT %s\n    AS x\n"
    assert isolate("lint", "-", input=text % "'a -- b'").returncode == 0
    assert isolate("lint", "-", input=text % "1 /* a /* b */ -- c */").returncode == 0
    assert "would swallow" in isolate("lint", "-", input=text % "1--b").stdout
    assert "would swallow" in isolate("lint", "-", input=text % "1 /* a */ -- b /* c */").stdout


@pytest.mark.parametrize("first, second, is_same", [
    ("SELECT 'a b'", "select /* x */ 'a b' ;", True), ("SELECT 'a b'", "SELECT 'ab'", False),
    ("SELECT 'a'", "SELECT 'A'", False),
    ("SELECT ''", "SELECT 'isolation level serializable'", False),
    ("SELECT 1 a", "SELECT 1 -- b\n A", True)])
def test_diff_knows_a_step_by_its_tokens(isolate, tmp_path, first, second, is_same):
    (tmp_path / "first.yaml").write_text(scenario([first]))
    done = isolate("diff", tmp_path / "first.yaml", "-", input=scenario([second]))
    assert (done.returncode == 0, "(absent)" not in done.stdout) == (is_same, is_same)
