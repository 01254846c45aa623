"""Units of work in scenarios: what ties transactions together, and what only a session shows."""

import json

import pytest

from harness.scenario import codes, trace_of

SETUP = ("CREATE TABLE a (id int PRIMARY KEY, n int); INSERT INTO a VALUES (1, 0), (2, 0);"
         "CREATE TABLE log (n int)")
READ = "SELECT n FROM a WHERE id = 1"


def sql(text, **keys):
    return {"sql": text, **keys}


def in_lockstep(*steps, **keys):
    """A scenario in which A and B both run the steps, taking turns."""
    steps = [{"session": session, **step} for step in steps for session in "AB"]
    return json.dumps({"setup": SETUP, "steps": steps, **keys}, indent=1)


def explore(isolate, text, *options):
    result = isolate("explore", "-", "--format", "json", *options, input=text)
    return result.returncode, json.loads(result.stdout)


INCREMENT = in_lockstep(sql(READ, into="n"), sql("UPDATE a SET n = :n + 1 WHERE id = 1"))

TIED = {
    "variable": (INCREMENT, "P4"),
    "letter case": (in_lockstep(sql(READ, into="Old"),
                                sql("UPDATE a SET n = :OLD + 1 WHERE id = 1")), "P4"),
    "condition": (in_lockstep(sql("SELECT count(*) FROM log", into="seen"),
                              sql("INSERT INTO log VALUES (1)", when=":seen = 0")), "G2"),
    "row count": (in_lockstep(sql("SELECT FROM log"),
                              sql("INSERT INTO log VALUES (1)", when=":row_count = 0")), "G2"),
    "through another variable": (
        in_lockstep(sql(READ, into="n"), sql("SELECT :n + 1", into="m"),
                    sql("UPDATE a SET n = :m WHERE id = 1")), "P4"),
    "past a skipped assignment": (
        in_lockstep(sql(READ, into="n"), sql("SELECT 7", into="n", when="false"),
                    sql("UPDATE a SET n = :n + 1 WHERE id = 1")), "P4"),
    "two ties in one transaction": (
        in_lockstep(sql(READ, into="n"), sql("BEGIN"), sql("INSERT INTO log VALUES (:n)"),
                    sql("SELECT max(n) + 1 FROM log", into="m"), sql("COMMIT"),
                    sql("UPDATE a SET n = :m WHERE id = 1")), "P4"),
}

UNTIED = {
    "literals": in_lockstep(sql(READ), sql("UPDATE a SET n = 1 WHERE id = 1")),
    "unused variable": in_lockstep(sql(READ, into="n"),
                                   sql("UPDATE a SET n = n + 1 WHERE id = 1")),
    "set anew": in_lockstep(sql(READ, into="n"), sql("SELECT 1", into="n"),
                            sql("UPDATE a SET n = n + :n WHERE id = 1")),
    "hidden by an argument": in_lockstep(
        sql(READ, into="n"), sql("UPDATE a SET n = n + :n WHERE id = 1", args={"n": 1})),
    "constant": in_lockstep(sql(READ), sql("UPDATE a SET n = n + :by WHERE id = 1"),
                            variables={"by": 1}),
}


@pytest.mark.parametrize("name", TIED)
def test_tied_transactions_are_one_unit_in_a_run_and_in_a_search(isolate, name):
    text, code = TIED[name]
    assert code in codes(trace_of(isolate, text, status=1)["anomalies"])

    status, reduced = explore(isolate, text, "--all")
    _, full = explore(isolate, text, "--all", "--no-reduce")
    assert (status, reduced["complete"]) == (1, True)
    assert code in codes(reduced["violations"])
    assert set(codes(reduced["violations"])) == set(codes(full["violations"]))
    assert reduced["outcomes"] == full["outcomes"]


@pytest.mark.parametrize("name", UNTIED)
def test_transactions_that_share_no_value_are_judged_apart(isolate, name):
    assert trace_of(isolate, UNTIED[name])["anomalies"] == []


def test_asking_for_transactions_as_units_unties_them(isolate):
    assert trace_of(isolate, INCREMENT, "--unit", "transaction")["anomalies"] == []
    assert explore(isolate, INCREMENT, "--unit", "transaction")[0] == 0


def test_fix_mends_an_increment_in_autocommit(isolate):
    result = isolate("fix", "-", "--format", "json", input=INCREMENT)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["remedies"]
