"""Two-session SQL as blogs and bug reports write it, and values as people type them."""

import pytest

from harness.scenario import TABLE, trace_of

READ, WRITE = "select n from t where id = 1;", "update t set n = 5;"

TRANSCRIPT = """\
$ psql shop
psql (15.4)
Type "help" for help.

Session 1:
shop=# CREATE TABLE t (id int primary key,
shop(# note text);
CREATE TABLE
shop=# INSERT INTO t VALUES (1, 'it''s
shop'# here;');
INSERT 0 1
shop=# \\d t
  Column | Type
 --------+------
shop=# SET lock_timeout = '9s';
SET
shop=# BEGIN;
SELECT note
  FROM t;
BEGIN
 note
-------
 it's +
 here;
(1 row)

Session 2:
shop=#
shop=# SELECT 1 / 0; -- oops
ERROR:  division by zero
LINE 1: SELECT 1 / 0;

-- back in session 1
shop=*# COMMIT;
COMMIT
"""


def steps_of(isolate, text):
    return [(step["session"], step["sql"]) for step in trace_of(isolate, text)["steps"]]


@pytest.mark.parametrize("first, second, names", [
    ("A", "b: a note", ["A", "B"]),
    ("S1", "s2", ["T1", "T2"]),
    ("session 1", "Session #2 is blocked", ["T1", "T2"]),
    ("(tx1)", "Transaction B", ["T1", "B"]),
])
def test_other_tags(isolate, first, second, names):
    text = (f"-- Session 1 reads\n{TABLE[:-1]} -- a row or two\n"
            f"{READ} -- {first}\n{WRITE} -- {second}\n")
    assert steps_of(isolate, text) == list(zip(names, [READ, WRITE]))


@pytest.mark.parametrize("first, second", [("Session 1: reads", "Session 2"), ("T1", "T2"),
                                           ("=== Terminal 1 ===", "in connection 2"),
                                           ("Step 1: session 1", "Meanwhile, in session 2:"),
                                           ("Session 1", "And in session 2"),
                                           ("Session 1 reads", "Session 2 writes")])
def test_headings(isolate, first, second):
    text = (f"{TABLE}-- {first}\n{READ} -- BLOCKS\n{READ}\n"
            f"-- {second}\n{WRITE} -- session 1 goes on\n")
    assert steps_of(isolate, text) == [("T1", READ), ("T1", READ), ("T2", WRITE)]


def test_headings_and_other_tags_are_prose_in_a_file_with_tags(isolate):
    text = f"{TABLE}-- Session 2\n{READ} -- T1\n-- Session 1\n-- A\n{READ} -- B\n{WRITE} -- T2\n"
    assert steps_of(isolate, text) == [("T1", READ), ("T2", f"{READ} -- B\n{WRITE}")]


def test_transcript(isolate):
    trace = trace_of(isolate, TRANSCRIPT)
    assert [(step["session"], step["line"], step["sql"]) for step in trace["steps"]] == [
        ("T1", 15, "SET lock_timeout = '9s';"), ("T1", 17, "BEGIN;"),
        ("T1", 18, "SELECT note\n  FROM t;"), ("T2", 29, "SELECT 1 / 0;"), ("T1", 34, "COMMIT;")]
    assert trace["tables"] == {"t": [["1", "it's\nhere;"]]}


@pytest.mark.parametrize("text, steps", [
    (f"{READ} -- T1\n--=> 0\n--db=# delete from t;\n{WRITE} -- T2\n", [READ, WRITE]),
    (f"-- Session 1\n-- n = 0\n{READ}\n-- Session 1 is done\n-- Session 2\n{WRITE}", [READ, WRITE]),
    (f"-- Session 1\ndb=# {READ}\n n\n---\n 0\n(1 row)\n-- Session 2\nupdate t\n set n = 5;",
     [READ, "update t\n set n = 5;"]),
    (f"-- Session 1\ndb=# select\n j-> 0 from jsonb('[1]') j;\n-- Session 2\ndb=# -- next\n{WRITE}",
     ["select\n j-> 0 from jsonb('[1]') j;", WRITE]),
], ids=["prompt in a comment", "remarks", "no prompt", "arrow"])
def test_statements_are_kept_as_written(isolate, text, steps):
    assert steps_of(isolate, TABLE + text) == list(zip(["T1", "T2"], steps))


def test_second_session_is_never_set_up(isolate):
    text = f"-- Session 1\n{TABLE}-- Session 2\n{WRITE}\n-- Session 1\nbegin; commit;"
    assert steps_of(isolate, text) == [("T2", WRITE), ("T1", "begin;"), ("T1", "commit;")]


def test_later_prompt_inside_a_transaction(isolate):
    text = "-- Session 1\nmy-db=> BEGIN;\nBEGIN\nmy-db=*> SELECT\nmy-db-*> 1;\n"
    assert steps_of(isolate, text) == [("T1", "BEGIN;"), ("T1", "SELECT\n1;")]


def test_named_argument_is_no_prompt(isolate):
    sql = "select make_interval(\ndays=> 1);"
    assert steps_of(isolate, f"{sql} -- T1") == [("T1", sql)]
    text = f"-- Session 1\ndb=# {sql}\n it's (\n-- Session 2\nother=> select 1;\n"
    assert steps_of(isolate, text) == [("T1", sql), ("T2", "select 1;")]


@pytest.mark.parametrize("own", ["select pg_advisory_lock(1);", "CREATE TEMP TABLE mine ();"])
def test_what_a_connection_owns_is_never_set_up(isolate, own):
    text = f"-- Session 1\n{TABLE}{own}\n-- Session 2\nbegin; commit;"
    assert steps_of(isolate, text) == [("T1", own), ("T2", "begin;"), ("T2", "commit;")]


@pytest.mark.parametrize("text, complaint", [
    (f"-- Session 1\nbegin\n-- Session 2\n{READ}", "stdin:3: a semicolon is missing"),
    ("-- Session 2\nbegin;\n-- Session 1 is idle\nend;", "stdin:3: this comment could be"),
    ("-- Session 1\n-- a) first\nbegin;", "stdin:2: this comment could be a heading"),
    ("begin; -- A\nselect 1; -- B reads 1\nend; -- A\nend; -- B", "stdin:2: this comment could be"),
    ("begin; -- A\nend; -- B, eror 40001", 'stdin:2: "eror 40001" is not a claim'),
    ("-- Session 1\nbegin;\n-- In another session\nend;", "stdin:3: this comment points"),
    ("-- Session 1\nbegin;\n\n/* Session 2 */\nend;", "stdin:4: this comment points"),
    ("-- Session 1    -- Session 2\nbegin;", "stdin:1: this comment points"),
    ("-- Session 1\nbegin; -- T2\n-- Session 2\nend;", "stdin:2: this comment points"),
    ("begin -- A\ncommit; -- A\n", "stdin:1: a semicolon is missing"),
    ("-- Session 1\ndb=# \\set AUTOCOMMIT off\ndb=# select 1;\n", "stdin:2: a scenario holds only"),
    ("ERROR:  deadlock detected\nDETAIL:  Process 7 waits for ShareLock on transaction 9; blocked "
     "by process 8.\n\tProcess 7: UPDATE t SET n = 'x\n", "a server's report of a deadlock"),
    ("select\u00a01; -- T1", "no-break space"),
    ("create\u00a0table t ();\nselect 1; -- T1", "no-break space"),
])
def test_what_cannot_run_is_named(isolate, text, complaint):
    done = isolate("run", "-", input=text)
    assert done.returncode == 2 and complaint in done.stdout + done.stderr


TWO_OPEN = "-- Session 1\n{0}begin;\n-- Session 2\n{0}begin;\n"


@pytest.mark.parametrize("words", [
    "Back in the first session", "Now commit session 1", "Return to session 1 and commit",
    "Finally, in session 1", "Session one", "first transaction", "Both sessions",
    "Now go back to the other terminal and commit:", "Run this in session 1"])
def test_direction_to_another_session_is_never_passed_over(isolate, words):
    for text in (f"{TWO_OPEN.format('')}-- {words}\ncommit;\n",
                 f"{TWO_OPEN.format('db=# ')}{words}\ndb=*# commit;\n",
                 f"begin; -- A\nbegin; -- B\n\n\ncommit; -- {words}\ncommit; -- B\n"):
        done = isolate("run", "-", input=text)
        assert done.returncode == 2 and "stdin:5: this comment" in done.stderr


def test_remark_about_another_session_moves_nothing(isolate):
    text = TWO_OPEN.format("") + """\
-- In the second session we wait until session 1 commits
-- the row that was inserted in the first session is not visible
commit;
-- Now go back to the first session
-- Session 1
commit;"""
    assert [session for session, _ in steps_of(isolate, text)] == ["T1", "T2", "T2", "T1"]


@pytest.mark.parametrize("heading", ["T1:", "In T1:"])
def test_short_heading_in_a_transcript(isolate, heading):
    text = f"{TWO_OPEN.format('db=# ')}BEGIN\n\n{heading}\ndb=*# commit;\n"
    assert steps_of(isolate, text)[-1] == ("T1", "commit;")


@pytest.mark.parametrize("name", ["session", "t", "tx"])
def test_prompts_that_name_sessions_are_tags(isolate, name):
    text = (f"{name}1=# begin;\nBEGIN\n{name}2=# select\n{name}2-# 1; -- one\n ?column?\n----\n"
            f" 1\n(1 row)\n\n{name}1=*# commit;\nCOMMIT\n")
    assert steps_of(isolate, text) == [("T1", "begin;"), ("T2", "select\n1;"), ("T1", "commit;")]


def test_prompt_outweighs_a_heading(isolate):
    text = "-- Session 1\nsession1=# begin;\nsession2=# begin;\n"
    assert steps_of(isolate, text) == [("T1", "begin;"), ("T2", "begin;")]


def test_numbers_as_people_type_them(isolate):
    trace = trace_of(isolate, """
variables: {a: 1e3, b: .5, c: +5, d: 5., e: -1.5E-1, code: 010, hash: 1e9999, dot: .}
steps: [{session: A, sql: "select :a * 2, :b * 2, :c * 2, :d * 2, :e * 2, :code, :hash, :dot"}]
""")
    assert trace["steps"][0]["rows"] == [["2000", "1.0", "10", "10", "-0.30", "010", "1e9999", "."]]


def test_phone_number_keeps_its_plus(isolate):
    trace = trace_of(isolate, """
variables: {phone: +15551234567}
steps: [{session: A, sql: "select :phone"}]
""")
    assert trace["steps"][0]["rows"] == [["+15551234567"]]


def test_variable_keeps_its_value_in_any_style(isolate):
    trace = trace_of(isolate, """
sessions:
  A: {settings: {DateStyle: "SQL, DMY", IntervalStyle: sql_standard, TimeZone: Asia/Kolkata}}
steps:
  - session: A
    sql: SELECT date '2024-02-03', timestamptz '2024-02-03 00:00+00', -interval '1 day 2 hours',
      ARRAY[date '2024-02-03'], ROW(1, 2)
    into: [day, moment, span, days, pair]
  - {session: A, sql: "SET DateStyle = 'SQL, MDY'"}
  - {session: A, when: ":day = '2024-02-03'", sql: "SELECT extract(month FROM :day)"}
invariants:
  - eventually: SELECT :A.moment = '2024-02-03 00:00+00' AND :A.span = '-26 hours'
      AND :A.days = '{2024-02-03}'
""")
    assert trace["steps"][2]["rows"] == [["2"]]
