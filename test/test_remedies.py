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
    ("children-first", "lock-order", "FROM device WHERE id = 1 FOR UPDATE"),
    ("lost-update", "row-lock", "for update"),
    ("upserts", "lock-order", "ON CONFLICT"),
    ("split-request", "guarded-update", "revision"),
    ("next-number", "counter", "set last = last + 1 returning last"),
    ("advisory-lock", "read-committed", "+ BEGIN ISOLATION LEVEL READ COMMITTED"),
    ("outbox", "advisory-lock", "pg_advisory_xact_lock"),
    ("drain-by-range", "repeatable-read", "isolation: repeatable read"),
    ("now-runs-backwards", "clock", "NEW.since := clock_timestamp()"),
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


def test_a_read_of_literals_is_not_dropped_with_a_test_of_another_table(fix):  # noqa: F811
    read = "SELECT n FROM t WHERE id = 1 AND NOT EXISTS (SELECT FROM t ban WHERE ban.n < 0)"
    sessions = (["BEGIN", read, f"UPDATE t SET n = {n} WHERE id = 1", "COMMIT"] for n in (11, 12))
    remedies = fix(scenario(*sessions))["remedies"]
    assert remedies and all("ban" in remedy["scenario"] for remedy in remedies)


ITEM = ["CREATE TABLE item (id serial PRIMARY KEY, lot int, n int, note text)",
        "INSERT INTO item (lot, n, note) VALUES (7, 5, 'x')", "CREATE TABLE log (n int)",
        "CREATE TABLE line (item int REFERENCES item)"]
TAKE = "UPDATE item SET n = :x - 1 WHERE id = 1"


@pytest.mark.parametrize("read, writes, wanted, unwanted", [
    ("n FROM item WHERE id = 1 AND NOT EXISTS (SELECT FROM log)", [TAKE], "", "atomic-update"),
    ("n FROM item WHERE lot = 7 ORDER BY n DESC LIMIT 1", [TAKE], "", "atomic-update"),
    ("nullif(n, 0) FROM item WHERE id = 1",
     [{"sql": "UPDATE item SET n = n - 1 WHERE id = 1", "when": ":x IS NOT NULL"}],
     "AND (nullif(n, 0)) IS NOT NULL", "atomic-update"),
    ("n FROM item WHERE id = 1",
     [{"sql": f"{TAKE} RETURNING note", "into": "note", "when": ":x > 0"},
      {"sql": "INSERT INTO log VALUES (1)", "when": ":x > 0"}], "", "guarded-update"),
    ("id FROM item WHERE id = 2 AND lot > 0",
     [{"sql": "UPDATE item SET n = n + 1 WHERE id = 2 AND lot > 0", "when": ":x IS NOT NULL"},
      {"sql": "INSERT INTO item VALUES (2, 1, 1)", "when": ":x IS NULL"}], "", "DO UPDATE"),
    ("max(n) FROM item", ["INSERT INTO item (n) VALUES (:x % 99 + 1)"], "", "counter"),
    ("id FROM item WHERE lot < 20 AND n >= 10",
     [{"sql": "INSERT INTO item (lot, n) VALUES (10, 20)", "when": ":x IS NULL"}], "", "EXCLUDE"),
    ("id FROM item WHERE lot = 8 AND note <> 'old'",
     [{"sql": "INSERT INTO item (lot, note) VALUES (8, 'new')", "when": ":x IS NULL"}],
     "ON item (lot) WHERE note <> 'old'", "(lot);"),
    ("count(*) FROM line WHERE item = 1",
     [{"sql": "INSERT INTO line VALUES (1)", "when": ":x = 0"}], "parent-lock", "unique-index")])
def test_the_best_remedy_means_the_same_on_other_rows(best, read, writes, wanted, unwanted):
    session = [{"sql": f"SELECT {read}", "into": "x"}, *writes]
    text = best("-", scenario(session, session, setup=ITEM))
    assert wanted in text and unwanted not in text


def test_a_merge_on_more_than_the_key_becomes_no_upsert(best):
    session = ["MERGE INTO item USING (VALUES (2)) s (id) ON item.id = s.id AND item.lot > 0 "
               "WHEN MATCHED THEN UPDATE SET n = item.n + 1 "
               "WHEN NOT MATCHED THEN INSERT (id, lot, n) VALUES (s.id, 1, 1)"]
    assert "ON CONFLICT" not in best("-", scenario(session, session, setup=ITEM))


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


def test_a_concurrent_index_needs_a_polled_lock_since_a_retry_leaves_it_invalid(fix):  # noqa: F811
    session = ["SELECT pg_advisory_lock(1)", "CREATE INDEX CONCURRENTLY IF NOT EXISTS i ON t (n)",
               "SELECT pg_advisory_unlock(1)"]
    result = fix(scenario(session, session), "--whole-statements")
    assert list(by_kind(result["remedies"])) == ["try-lock"]
    assert "leaves the catalogs" in by_kind(result["rejected"])["retry"]["reason"]


def test_a_session_that_holds_a_lock_is_not_told_to_poll_for_another(isolate):
    sessions = [[f"SELECT pg_advisory_lock({i})" for i in keys] +
                ["SELECT pg_advisory_unlock_all()"] for keys in ((1, 2), (2, 1))]
    done = isolate("fix", "-", "-v", "--whole-statements", input=scenario(*sessions))
    assert "deadlock" in done.stdout and "Poll" not in done.stdout


@pytest.mark.parametrize("more", ["", ", at = now()"])
def test_skip_locked_may_not_lose_work_in_a_table_with_a_sequence(fix, more):  # noqa: F811
    setup = ["CREATE TABLE t (id serial PRIMARY KEY, open bool, n int, at timestamptz)",
             "INSERT INTO t (open, n) VALUES (true, 0)"]
    session = ["BEGIN", {"sql": "SELECT id, n FROM t WHERE open LIMIT 1", "into": ["id", "n"]},
               {"sql": f"UPDATE t SET n = :n + 1{more} WHERE id = :id", "when": ":id IS NOT NULL"},
               "COMMIT"]
    remedy = by_kind(fix(scenario(session, session, setup=setup))["remedies"])["row-lock"]
    assert "FOR UPDATE" in remedy["scenario"] and "SKIP LOCKED" not in remedy["scenario"]


@pytest.mark.parametrize("value, holds", [("0", True), (":attempt", False)])
def test_values_are_compared_in_rows_that_a_sequence_numbers(fix, value, holds):  # noqa: F811
    setup = ["CREATE TABLE t (id serial PRIMARY KEY, n int)", "INSERT INTO t (n) VALUES (10)",
             "CREATE TABLE log (id serial PRIMARY KEY, n int)",
             "CREATE TABLE line (log int REFERENCES log)"]
    session = ["BEGIN", {"sql": f"INSERT INTO log (n) VALUES ({value}) RETURNING id", "into": "id"},
               "INSERT INTO line VALUES (:id)", *INCREMENT[1:]]
    result = fix(scenario(session, session, setup=setup), "--whole-statements")
    assert ("repeatable-read" in by_kind(result["remedies"])) == holds


QUOTA = ["CREATE TABLE quota (id int PRIMARY KEY, used int NOT NULL, cap int NOT NULL)",
         "INSERT INTO quota VALUES (1, 8, 10)"]


@pytest.mark.parametrize("read, value, more, guard", [
    ("AND used < cap", "9", {"serial_outcomes": ["EXISTS (SELECT FROM quota WHERE used = 10)"]},
     "used = used + 1 WHERE id = 1 AND used < cap"),
    ("", "used + 2", {"invariants": [{"never": "SELECT FROM quota WHERE used > cap"}]},
     "AND used + 2 <= cap"),
    ("", "used + 2, cap = 11", {"invariants": [{"never": "SELECT FROM quota WHERE used > cap"}]},
     "AND used + 2 <= 11"),
    ("", "used + 2", {"invariants": [{"always": "SELECT cap - used >= 0 FROM quota"}]},
     "AND cap - (used + 2) >= 0")])
def test_an_update_that_loses_its_read_keeps_its_cap(best, read, value, more, guard):
    session = ["BEGIN", f"SELECT used, cap FROM quota WHERE id = 1 {read}",
               f"UPDATE quota SET used = {value} WHERE id = 1", "COMMIT"]
    assert guard in best("-", scenario(session, session, setup=QUOTA, **more))


def test_a_guard_lets_through_a_null_that_the_invariant_allows(best):
    sale = ["UPDATE t SET n = n - 6 WHERE id = 1"]
    assert "AND (n - 6 < 0) IS NOT TRUE" in best(
        "-", scenario(sale, sale, invariants=[{"never": "SELECT FROM t WHERE n < 0"}]))


@pytest.mark.parametrize("step, is_offered", [(1, True), (10, False)])
def test_a_counter_must_give_the_numbers_that_the_program_gave(best, step, is_offered):
    session = [{"sql": "SELECT max(n) FROM t", "into": "n"},
               f"INSERT INTO t VALUES (DEFAULT, :n + {step})"]
    setup = ["CREATE TABLE t (id serial, n int)", "INSERT INTO t (n) VALUES (7)"]
    assert ("(counter)" in best("-", scenario(session, session, setup=setup))) == is_offered


def test_the_clock_is_read_once_and_only_where_it_matters(best):
    def trigger(name, table, body):
        return [f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$\nBEGIN\n{body};\n"
                "RETURN NEW; END $$",
                f"CREATE TRIGGER {name} BEFORE UPDATE ON {table} FOR EACH ROW "
                f"EXECUTE FUNCTION {name}()"]

    setup = ["CREATE TABLE price (cents int, since timestamptz)", "CREATE TABLE old (d tstzrange)",
             "CREATE TABLE audit (at timestamptz)", "INSERT INTO price VALUES (1, '2000-01-01')",
             *trigger("audit", "price", "INSERT INTO audit VALUES (now())"),
             *trigger("history", "price", "INSERT INTO old VALUES (tstzrange(OLD.since, now()));\n"
                                          "NEW.since := current_timestamp")]
    session = ["BEGIN", "UPDATE price SET cents = 2", "COMMIT"]
    text = best("-", scenario(session, session, setup=setup))
    assert text.count("clock_timestamp") == 1 and "audit" not in text
    assert "OLD.since, written_at" in text and "NEW.since := written_at" in text


def test_a_request_that_only_reads_gets_the_transaction_that_its_lock_needs(best):
    reader = [f"SELECT n FROM t WHERE id = {i}" for i in (1, 2)]
    text = best("-", scenario(reader, ["UPDATE t SET n = n + 1"], unit="session"))
    assert "(row-lock)" in text and "+ BEGIN" in text and "+ COMMIT" in text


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
