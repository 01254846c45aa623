"""isolate fix: the first remedy is the one that people use, and it keeps the program's meaning."""

import json

import pytest

from harness.scenario import trace_of
from test_explore import INCREMENT, scenario
from test_fix import by_kind, fix  # noqa: F401


@pytest.fixture(scope="module")
def best(isolate):
    """The text of the first remedy, on one line."""
    def best(name, text=None):
        done = isolate("fix", name, input=text)
        assert done.returncode == 0, done.stdout + done.stderr
        return " ".join(done.stdout.split("\n1. ")[1].split("Price")[0].split())

    return best


@pytest.mark.parametrize("name, kind, sql", [
    ("check-then-insert", "unique-index", "on conflict (feed, guid) do nothing"),
    ("double-booking", "unique-index", "EXCLUDE USING gist (hours WITH &&)"),
    ("one-job-per-key", "unique-index", "ON job (tenant) WHERE state = 'running'"),
    ("upsert-by-merge", "on-conflict", "DO UPDATE SET swipes = b.swipes + 1"),
    ("get-or-create", "on-conflict", "DO UPDATE SET name = topic.name"),
    ("missing-row", "on-conflict", "DO UPDATE SET coins = wallet.coins + excluded.coins"),
    ("oversell", "guarded-update", "WHERE id = 1 AND stock > 0"),
    ("version-check", "guarded-update", "where id = 1 and revision = 0"),
    ("job-queue", "row-lock", "limit 1 for update skip locked)"),
    ("tree-loop", "parent-lock", "WHERE parent IS NULL"),
    ("opposite-order", "lock-order", "WHERE id IN (2, 1) ORDER BY id"),
    ("foreign-key", "weaker-lock", "for no key update"),
])
def test_a_bug_of_the_library_gets_the_fix_beside_it(best, name, kind, sql):
    text = best(name)
    assert f"({kind})" in text and sql in text


SEATS = ["CREATE TABLE boat (id int PRIMARY KEY)", "INSERT INTO boat VALUES (1)",
         "CREATE TABLE seat (boat int REFERENCES boat, weight int)"]


@pytest.mark.parametrize("read, when", [
    ("SELECT count(*) FROM seat WHERE boat = 1", ":n + {} / 50 <= 1"),
    ("SELECT coalesce(sum(weight), 0) FROM seat WHERE boat = 1", ":n + {} <= 100"),
    ("SELECT sum(weight) FROM seat WHERE boat = 1", None),
    ("SELECT count(*) FROM seat WHERE boat = 1", None),
    ("SELECT weight FROM seat WHERE boat = 1 ORDER BY weight DESC LIMIT 1", None)])
def test_a_list_that_is_empty_gets_no_index_that_allows_it_one_row(isolate, read, when):
    sessions = [["BEGIN", {"sql": read, **({"into": "n"} if when else {})},
                 {"sql": f"INSERT INTO seat VALUES (1, {weight})",
                  **({"when": when.format(weight)} if when else {})}, "COMMIT"]
                for weight in (60, 70)]
    done = isolate("fix", "-", "--whole-statements", input=scenario(*sessions, setup=SEATS))
    assert "(parent-lock)" in done.stdout.split("\n2. ")[0] and "unique-index" not in done.stdout


def test_the_loser_still_attaches_its_own_rows_to_a_shared_one(fix, isolate):  # noqa: F811
    setup = ["CREATE TABLE tag (name text UNIQUE)", "CREATE TABLE tagging (tag text, post int)"]
    sessions = [["BEGIN", "SELECT FROM tag WHERE name = 'x'", "INSERT INTO tag VALUES ('x')",
                 f"INSERT INTO tagging VALUES ('x', {post})", "COMMIT"] for post in (1, 2)]
    first = fix(scenario(*sessions, setup=setup))["remedies"][0]
    assert first["kind"] == "on-conflict"
    assert len(trace_of(isolate, first["scenario"])["tables"]["tagging"]) == 2


@pytest.mark.parametrize("steps, kept", [
    ([{"sql": "SELECT n FROM t WHERE id = 1", "into": "n"},
      {"sql": "UPDATE t SET n = :n - 1 WHERE id = 1", "when": ":row_count > 0 AND :n > 0"}],
     "n > 0"),
    ([{"sql": "SELECT n FROM t WHERE id = 3", "into": "n"},
      {"sql": "INSERT INTO t VALUES (3, 1)", "when": ":n IS NULL"},
      {"sql": "UPDATE t SET n = :n + 1 WHERE id = 3", "when": ":n < 5"}], "n < 5")])
def test_a_limit_that_the_rows_do_not_reach_is_kept(fix, steps, kept):  # noqa: F811
    session = ["BEGIN", *steps, "COMMIT"]
    remedies = fix(scenario(session, session))["remedies"]
    assert remedies and all(kept in remedy["scenario"] for remedy in remedies)


@pytest.mark.parametrize("tail", [
    ["BEGIN", "INSERT INTO t VALUES (3, :n)", "ROLLBACK"],
    [{"sql": "INSERT INTO t VALUES (2, :n)", "expect": "error 23505"}]])
def test_an_added_transaction_undoes_nothing_that_used_to_commit(isolate, tail):
    session = [{"sql": "SELECT n FROM t WHERE id = 1", "into": "n"},
               "UPDATE t SET n = :n + 1 WHERE id = 1", *tail]
    done = isolate("fix", "-", "--format", "json", "--whole-statements",
                   input=scenario(session, session))
    result = json.loads(done.stdout)
    assert "row-lock" in by_kind(result["remedies"] + result["rejected"])
    for remedy in result["remedies"]:
        assert min(trace_of(isolate, remedy["scenario"])["tables"]["t"]) == ["1", "12"]


def test_a_lock_for_the_session_is_outside_the_transaction_that_is_retried(isolate):
    sessions = [["SELECT n FROM t WHERE id = 2", f"UPDATE t SET n = {i} WHERE id = 2", *INCREMENT]
                for i in (1, 2)]
    done = isolate("fix", "-", "--format", "json", "--strict", "--max-runs", 10,
                   input=scenario(*sessions))
    remedy = by_kind(json.loads(done.stdout)["rejected"])["advisory-lock+serializable"]
    added = [change["text"] for change in remedy["changes"] if change["session"] == "S1"]
    assert "pg_advisory_lock" in added[0] and added[1] == "BEGIN"


def test_a_retry_that_leaves_an_invalid_index_is_no_remedy(fix):  # noqa: F811
    session = ["SELECT pg_advisory_lock(1)", "CREATE INDEX CONCURRENTLY IF NOT EXISTS i ON t (n)",
               "SELECT pg_advisory_unlock(1)"]
    result = fix(scenario(session, session), "--whole-statements", status=1)
    assert "leaves the catalogs" in by_kind(result["rejected"])["retry"]["reason"]


def test_a_lock_goes_inside_a_function_with_the_transaction_that_it_needs(best):
    setup = ["CREATE TABLE t (id int PRIMARY KEY, n int)", "INSERT INTO t VALUES (1, 0)",
             "CREATE FUNCTION get() RETURNS int LANGUAGE plpgsql AS $$ DECLARE v int; BEGIN "
             "SELECT n INTO v FROM t WHERE id = 1; RETURN v; END $$"]
    session = [{"sql": "SELECT get()", "into": "n"}, "UPDATE t SET n = :n + 1 WHERE id = 1"]
    text = best("-", scenario(session, session, setup=setup))
    assert "WHERE id = 1 FOR UPDATE;" in text and "+ BEGIN" in text and "+ COMMIT" in text


def test_an_export_is_judged_by_its_real_outcomes_and_named_by_its_tags(fix):  # noqa: F811
    session = [{"sql": 'SELECT "t".* FROM "public"."t" WHERE "t"."id" = $1', "args": [1]},
               {"sql": 'UPDATE "t" SET "n" = $1 WHERE "t"."id" = $2 /*file=\'pay.py%3A7\'*/',
                "args": [11, 1]}]
    result = fix(scenario(session, session, unit="session",
                          serial_outcomes=["EXISTS (SELECT FROM t WHERE id = 1 AND n = 12)"]))
    first = result["remedies"][0]
    assert first["kind"] == "atomic-update" and "n + 1" in first["assumptions"][0]
    assert first["changes"][1]["file"] == "pay.py:7"
    assert "real requests" in by_kind(result["rejected"])["guarded-update"]["reason"]


def test_a_migration_locks_its_tables_in_the_order_of_the_query(best):
    text = best("-", scenario(
        ["BEGIN", "ALTER TABLE a ADD x int", "ALTER TABLE b ADD x int", "COMMIT"],
        ["SELECT count(*) FROM b, a"], setup=["CREATE TABLE a ()", "CREATE TABLE b ()"]))
    assert "+ LOCK TABLE b, a IN ACCESS EXCLUSIVE MODE" in text


def test_a_written_pause_is_kept(fix):  # noqa: F811
    result = fix(json.dumps({
        "setup": ["CREATE TABLE seat (who text)",
                  "CREATE FUNCTION take() RETURNS void LANGUAGE plpgsql AS $$ BEGIN IF NOT EXISTS "
                  "(SELECT FROM seat) THEN INSERT INTO seat VALUES ('x'); END IF; END $$"],
        "steps": [{"session": "A", "sql": "SELECT take()", "pause": "after statement 1"},
                  {"session": "B", "sql": "SELECT take()"}, {"resume": "A"}]}))
    assert "pause: after statement 1" in result["remedies"][0]["scenario"]
