"""Units of work in scenarios: what ties transactions together, and what only a session shows."""

import json

import pytest

from harness.scenario import LOST_UPDATE, codes, trace_of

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


def test_a_cycle_that_only_sessions_have_is_a_note(isolate):
    trace = trace_of(isolate, UNTIED["literals"])
    (note,) = trace["notes"]
    assert (note["code"], note["by_session"], note["step"]) == ("P4", True, 4)
    assert "B and B.2 are separate transactions" in note["explanation"]
    assert "--unit session" in note["explanation"]
    assert trace["serial_order"] == ["A", "B", "A.2", "B.2"]

    judged = trace_of(isolate, UNTIED["literals"], "--unit", "session", status=1)
    assert (codes(judged["anomalies"]), judged["notes"]) == (["P4"], [])


def test_sessions_that_take_turns_or_race_in_one_transaction_have_no_such_note(isolate):
    steps = [{"session": session, "sql": text}
             for session in "AB" for text in (READ, "UPDATE a SET n = 1 WHERE id = 1")]
    assert trace_of(isolate, json.dumps({"setup": SETUP, "steps": steps}))["notes"] == []
    checked = LOST_UPDATE + "select * from t; -- T1\n"
    assert trace_of(isolate, checked, status=1)["notes"] == []


@pytest.fixture
def pool(database):
    """Two recorded connections in autocommit, and an observer."""
    database.execute("CREATE EXTENSION isolate;" + SETUP)
    database.execute(f"ALTER DATABASE {database.name} SET session_preload_libraries = isolate")
    sessions = [database.session(), database.session(),
                database.session(options="-c isolate.record=off")]
    sessions[-1].execute("SELECT isolate.start()")
    return sessions


def serve(pool, rounds, *statements):
    for number in range(rounds):
        for statement in statements:
            for name, session in zip("ab", pool):
                session.execute(statement.format(number=number, name=name))


def notes_of(observer):
    observer.execute("SELECT isolate.stop()")
    assert observer.value("SELECT verdict FROM isolate.status") == "no anomaly"
    assert (observer.execute("SELECT code, by_session FROM isolate.notes")
            == observer.execute("SELECT code, true FROM isolate.patterns"))
    return observer.execute("SELECT code, count FROM isolate.patterns")


@pytest.mark.parametrize("max_whole", [5000, 0])
def test_a_pooled_connection_gives_one_note_for_a_pattern(pool, max_whole):
    pool[-1].execute(f"SET isolate.max_whole_transactions = {max_whole}")
    serve(pool, 30, READ, "UPDATE a SET n = {number} + 1 WHERE id = 1")
    assert notes_of(pool[-1]) == [("P4", 30)]


def test_a_pooled_check_before_an_insert_is_a_note(pool):
    serve(pool, 30, "SELECT FROM log WHERE n = {number}", "INSERT INTO log VALUES ({number})")
    assert notes_of(pool[-1]) == [("G2", 30)]


@pytest.mark.parametrize("statements", [
    ["UPDATE a SET n = n + 1 WHERE id = 1"],
    ["SELECT n FROM a WHERE id = 2", "UPDATE a SET n = n + 1 WHERE id = 1"],
    [READ + " /* isolate_unit='r{name}{number}' */",
     "UPDATE a SET n = n + 1 WHERE id = 1 /* isolate_unit='w{name}{number}' */"]])
def test_connections_that_merely_share_a_row_give_no_note(pool, statements):
    serve(pool, 30, *statements)
    assert notes_of(pool[-1]) == []
