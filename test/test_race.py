"""isolate race on commands: its verdicts, whatever the application's habits."""

import json

import pytest

from applications.racing import racing, verdict


@pytest.fixture
def app(isolate, database, tmp_path, monkeypatch):
    yield from racing(isolate, database, tmp_path, monkeypatch)


@pytest.mark.parametrize("routes, habit, expected", [
    ("lose add", "", "outcome"),
    ("handled", "", "safe"),
    ("rescued", "", "safe"),
    ("unhandled", "", "outcome"),
    ("forth back", "", "deadlock"),
    ("signed", "", "cycle"),
    ("retry", "", "safe"),
    ("parallel-lose", "", "outcome"),
    ("parallel-add", "", "safe"),
    ("late-lose", "", "outcome"),
    ("late-add", "", "safe"),
    ("one-token", "", "safe"),
    ("two-tokens", "", "outcome"),
    ("lazy", "", "safe"),
    ("forgetful-add", "", "safe"),
    ("forgetful-lose", "", "outcome"),
    ("handled forgetful-first", "", "safe"),
    ("drowsy", "", "safe"),
    ("renamed", "", "outcome"),
    ("straggler", "", "safe"),
    ("prepared", "", "safe"),
    ("mutex", "", "held after: SELECT balance"),
    ("pipelined-lose", "", "outcome"),
    ("pipelined-locked", "", "safe"),
    ("hasty", "", "outcome"),
    ("lose", "poller", "outcome"),
    ("locked", "poller in-pool", "safe"),
    ("lose", "same-poller in-pool", "was never held"),
    ("late-lose", "same-poller in-pool", "was never held"),
    ("late-add", "poller", "safe"),
    ("handled", "pool-of-one", "could not overlap"),
    ("lose", "single-threaded", "could not overlap"),
    ("cached", "", "as a cache does"),
    ("counter", "", "as a cache does"),
    ("expiring", "", "may have expired"),
    ("refused", "", "neither request wrote"),
])
def test_verdict(app, routes, habit, expected):
    app.serve(*habit.split())
    assert expected in verdict(app.race(*map(app.get, routes.split())))


def test_a_signed_value_is_lost_in_a_table_with_no_key(app):
    app.database.execute("ALTER TABLE document DROP id")
    app.serve()
    assert verdict(app.race(app.get("signed"))) == "cycle"


@pytest.mark.parametrize("never, now", [("now() + '1 day'", "now()"),
                                        ("0::bigint", "extract(epoch FROM now())")])
def test_to_end_something_now_is_no_stamp(app, never, now):
    app.database.execute(f"CREATE TABLE shift AS SELECT id, {never} AS until FROM wallet;"
                         " ALTER TABLE shift ADD PRIMARY KEY (id)")
    assert verdict(app.race(*(
        app.psql(f"UPDATE shift SET until = {now} WHERE id = {key}"
                 " AND (SELECT count(DISTINCT until) FROM shift) = 1") for key in (1, 2)))) == (
        "outcome")


def test_write_to_one_row_of_a_partition_is_one_turn(app):
    app.database.execute("""CREATE TABLE tally (id int PRIMARY KEY, n int) PARTITION BY LIST (id);
        CREATE TABLE first PARTITION OF tally FOR VALUES IN (1); INSERT INTO tally VALUES (1, 0)""")
    report = app.race(app.psql("SELECT n FROM tally WHERE id = 1", "UPDATE tally SET n = 1"))
    assert report["races"][0]["order"] == "ABA2B2"


@pytest.mark.parametrize("policy", ["NOWAIT", "SKIP LOCKED"])
def test_lock_that_lasts_one_statement_can_be_met(app, policy):
    assert verdict(app.race(
        app.psql("UPDATE wallet SET balance = 0 WHERE id = 1"),
        app.psql(f"SELECT id FROM wallet WHERE id = 1 FOR UPDATE {policy}"))) == "outcome"


SEATS = """CREATE TABLE seat (id int) PARTITION BY LIST (id);
    CREATE TABLE first PARTITION OF seat FOR VALUES IN (1);
    CREATE TABLE card (wallet int REFERENCES wallet)"""
REPEATABLE = "SET default_transaction_isolation = 'repeatable read'"
PAY = "UPDATE wallet SET balance = balance - 1 WHERE id = 1"


@pytest.mark.parametrize("requests, expected", [
    ([["INSERT INTO seat SELECT 1 WHERE NOT EXISTS (SELECT FROM seat WHERE id = 1)"]], "outcome"),
    ([["MERGE INTO card USING (VALUES (1)) v (id) ON wallet = id"
       " WHEN NOT MATCHED THEN INSERT VALUES (id)"]], "outcome"),
    ([["UPDATE wallet SET balance = 1 WHERE id = 1 OR balance = 2"],
      ["UPDATE wallet SET balance = 2 WHERE id = 2 OR balance = 1"]], "outcome"),
    ([["INSERT INTO card VALUES (1)"],
      ["SELECT id FROM wallet FOR UPDATE SKIP LOCKED"]], "outcome"),
    ([[PAY], ["BEGIN", "LOCK wallet NOWAIT", "SELECT 1", "COMMIT"]], "outcome"),
    ([[REPEATABLE, PAY]], "outcome"),
    ([[REPEATABLE, "INSERT INTO name VALUES ('c') ON CONFLICT DO NOTHING"]], "outcome"),
    ([[PAY]], "safe"),
], ids=["partition", "merge", "skew", "foreign key", "table", "snapshot", "upsert", "plain"])
def test_lone_statements_can_overlap_before_their_commits(app, requests, expected):
    app.database.execute(SEATS)
    assert verdict(app.race(*(app.psql(*request) for request in requests))) == expected


def test_brief_lock_is_met_though_only_the_second_serial_order_shows_it(app):
    assert verdict(app.race(
        app.psql("UPDATE wallet SET balance = 1"
                 " WHERE id = (SELECT id FROM wallet WHERE id = 1 FOR UPDATE NOWAIT)"),
        app.psql("UPDATE wallet SET balance = 0 WHERE id = 1 AND balance = 100"))) == "outcome"


def test_run_that_proves_whose_the_writes_are_also_confirms_the_race(app):
    app.serve()
    report = app.race(app.get("unhandled"))
    assert (verdict(report), report["runs"]) == ("outcome", 3)


def test_a_failed_statement_is_marked_and_not_a_cycle_through_a_stamp(app):
    app.database.execute("INSERT INTO entry (at) VALUES ('2000-01-01')")
    app.serve()
    (race,) = app.race("--order=A2B2AB", app.get("stamped"))["races"]
    assert not race.get("cycle")
    assert [each["sqlstate"] for each in race["run"]["statements"] if each["matters"]] == ["23505"]


def test_orders_that_cannot_differ_are_skipped(app):
    report = app.race(*(app.psql("SELECT FROM name", "SELECT FROM document",
                                 f"UPDATE wallet SET balance = 0 WHERE id = {key}")
                        for key in (1, 2)))
    assert verdict(report) == "safe" and report["runs"] == 0


def test_only_what_another_request_could_feel_is_a_step(app):
    report = app.race(app.psql(
        "SET lock_timeout = 0", "SELECT count(*) > 0 FROM pg_class", "SELECT 1",
        "INSERT INTO entry (note) SELECT 'x' WHERE NOT EXISTS (SELECT FROM entry)"))
    assert report["races"][0]["order"] == "ABA2B2"


def test_a_spin_lock_is_no_race_and_spends_the_budget(app):
    app.serve()
    assert "--max-runs" in verdict(app.race("--max-runs=10", app.get("spin")))


@pytest.mark.parametrize("statement, expected", [
    ("INSERT INTO entry (note) SELECT 'x' WHERE NOT EXISTS (SELECT FROM entry)", "outcome"),
    ("DO 'DECLARE b int; BEGIN SELECT balance INTO b FROM wallet WHERE id = 1;"
     " UPDATE wallet SET balance = b + 1 WHERE id = 1; END'", "outcome"),
    ("SELECT set_config('a.b', balance::text, false) IS NULL FROM wallet WHERE id = 1;"
     " UPDATE wallet SET balance = current_setting('a.b')::int + 1 WHERE id = 1", "outcome"),
    ("UPDATE wallet SET balance = balance + 1", "safe"),
    ("CREATE FUNCTION pg_temp.f() RETURNS void LANGUAGE sql AS 'INSERT INTO name VALUES (NULL)';"
     " SELECT pg_temp.f(); DROP FUNCTION pg_temp.f; CREATE TEMP TABLE t (); DROP TABLE t", "safe"),
    ("DROP TABLE wallet", "could not be undone"),
    ("SELECT lo_create(0) FROM wallet", "could not be undone"),
    ("TRUNCATE wallet", "could not be undone"),
    ("ALTER TABLE wallet DROP balance", "could not be undone"),
    ("SELECT 1", "touched no table"),
])
def test_one_message(app, statement, expected):
    assert expected in verdict(app.race(app.psql(statement)))


@pytest.mark.parametrize("lock", ["LOCK wallet", "SELECT pg_advisory_xact_lock(1)"])
def test_a_lock_makes_it_safe(app, lock):
    assert verdict(app.race(app.psql(
        "BEGIN", lock, "INSERT INTO entry (note) SELECT 'x' WHERE NOT EXISTS (SELECT FROM entry)",
        "COMMIT"))) == "safe"


def test_an_advisory_lock_that_is_only_tried_can_be_found_taken(app):
    assert verdict(app.race(*(
        app.psql("BEGIN", "SELECT pg_try_advisory_xact_lock(1)",
                 f"UPDATE wallet SET balance = 0 WHERE id = {key}", "COMMIT")
        for key in (1, 2)))) == "outcome"


@pytest.mark.parametrize("lock", [
    "SELECT pg_try_advisory_lock(1)",
    "BEGIN; SELECT count(*) FROM (SELECT FROM document FOR UPDATE SKIP LOCKED) d"])
def test_a_lock_that_ends_with_its_connection_can_be_found_taken(app, lock):
    def request(name):
        sent = app.psql("SELECT pg_backend_pid()", f"INSERT INTO name VALUES ('{name}')", lock)
        return f"set -- $({sent}); while [ -e /proc/$1 ]; do sleep 0.01; done; echo $2"

    assert verdict(app.race(request("a"), request("b"))) == "outcome"


def lock_rows(app, order):
    return app.psql(f"UPDATE wallet SET balance = balance + 1 WHERE id IN"
                    f" (SELECT id FROM wallet WHERE id <> 0 ORDER BY {order} FOR UPDATE)")


def test_requests_switch_between_the_rows_of_a_statement(app):
    opposite = lock_rows(app, "id"), lock_rows(app, "id DESC")
    (race,) = app.race(*opposite)["races"]
    assert race["kind"] == "deadlock"
    assert verdict(app.race("--order", race["order"], *opposite)) == "deadlock"
    assert verdict(app.race(lock_rows(app, "id"), lock_rows(app, "id + 0"))) == "safe"


def test_requests_switch_before_a_commit_that_a_trigger_has_checked(app):
    app.database.execute("""
        CREATE FUNCTION alone() RETURNS trigger LANGUAGE plpgsql AS
            'BEGIN ASSERT (SELECT count(*) FROM entry) = 1; RETURN NULL; END';
        CREATE CONSTRAINT TRIGGER alone AFTER INSERT ON entry INITIALLY DEFERRED
            FOR EACH ROW EXECUTE FUNCTION alone()""")
    assert verdict(app.race(app.psql("BEGIN", "INSERT INTO entry DEFAULT VALUES", "COMMIT"))) == (
        "outcome")


def test_the_report_explains_and_its_order_repeats(app):
    app.serve()
    text = app.isolate("race", "-d", app.database.conninfo, app.get("lose")).stdout
    assert "id=1, balance=100 → balance=102" in text and "balance=100 → balance=101" in text
    assert "read wallet" in text and "*   3  UPDATE wallet" in text
    order = text.split("--order ")[1].split()[0]
    again = app.race("--order", order, app.get("lose"))
    assert [race["order"] for race in again["races"]] == [order]
    assert verdict(app.race("--order", order, app.get("locked"))) == "safe"


def test_what_differs_in_every_run_is_masked_and_listed(app):
    app.serve()
    report = app.race(app.get("volatile"))
    assert verdict(report) == "safe"
    assert {"entry.note", 'the reply to A, after "token"'} <= set(report["masked"])


def test_a_check_sees_each_outcome_and_its_writes_are_undone(app):
    app.serve()
    check = app.psql("INSERT INTO name VALUES ('check')",
                     "SELECT 1 / (balance - 101) FROM wallet WHERE id = 1")
    assert app.race("--check", check, app.get("lose"))["races"][0]["run"]["check_failure"]
    assert "check fails even" in verdict(app.race("--check", "false", app.get("add")))


def test_a_literal_that_was_cut_short_is_redacted(app):
    report = app.race("--redact", app.psql(
        "INSERT INTO entry (note) SELECT left(E'" + "secret" * 2000 + "', 1)"
        " WHERE NOT EXISTS (SELECT FROM entry)"))
    assert verdict(report) == "outcome" and "secret" not in json.dumps(report)


def test_what_the_test_sends_to_the_database_itself_is_no_poller(app):
    app.serve()
    own = "PGAPPNAME= " + app.psql("SELECT balance FROM wallet WHERE id = 2")
    report = app.race("--proxy", f"http://127.0.0.1:{app.port}", "--", "sh", "-c",
                      f"{own}; curl -s --noproxy '*' $ISOLATE_URL/lose", restores=False)
    assert verdict(report) == "outcome"
    assert app.database.execute("SELECT balance FROM wallet WHERE id = 1") == [(101,)]


def test_sessions_without_the_library_are_named_and_nothing_is_sent(app):
    app.serve(preloaded=False)
    assert 'role "postgres"' in (why := verdict(app.race(app.get("lose")))) and "--reconnect" in why


@pytest.mark.parametrize("arguments, cause", [
    (["true"], "with -d"),
    (["-d", "none"], "name a command"),
    (["-d", "none", "--order", "C2", "true"], "--order takes a token"),
])
def test_bad_usage(isolate, arguments, cause):
    done = isolate("race", *arguments)
    assert done.returncode == 2 and cause in done.stderr
