"""SQL is judged by what it is and does, never by words in its strings, names or comments."""

import json

import pytest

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
