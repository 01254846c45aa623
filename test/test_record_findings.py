"""isolate record as a gate: what makes one finding, the accepted list, and the reports' forms."""

import json

import pytest

from harness.recorder import Recorder, scripted

WALLET = """
    CREATE TABLE wallet (id int PRIMARY KEY, balance int, views int, seen timestamptz);
    INSERT INTO wallet VALUES (1, 100, 0), (2, 100, 0);
    CREATE TABLE visit (id int PRIMARY KEY, n int);
    INSERT INTO visit VALUES (1, 0);
"""
READ = "SELECT * FROM wallet WHERE id = 1"
PAY = "UPDATE wallet SET balance = 70 WHERE id = 1"


@pytest.fixture
def record(isolate, database):
    database.execute(WALLET)
    return Recorder(isolate, database)


def lost(*then, read=READ, other="UPDATE wallet SET balance = balance + 1 WHERE id = 1"):
    return ["a: BEGIN", f"a: {read}", f"b: {other}", *[f"a: {sql}" for sql in then], "a: COMMIT"]


def anomalies(record, *steps):
    return record.json("--", *scripted(*steps))["anomalies"]


def test_one_place_is_one_finding_whoever_got_in_and_whatever_its_values(record):
    save = "UPDATE wallet SET balance = 70, seen = {} WHERE id = 1"
    [anomaly] = anomalies(
        record, *lost(save.format("NULL")),
        *lost(save.format("'2020-01-01'::timestamptz"), other="UPDATE wallet SET views = 5"),
        *lost(save.format("NULL"), other="DELETE FROM wallet WHERE id = 1"))
    assert (anomaly["code"], anomaly["count"]) == ("P4", 2)


def test_the_name_of_a_cursor_or_prepared_statement_is_no_part_of_a_place(record):
    def by_cursor(name):
        return lost(f"FETCH 1 FROM {name}", f"UPDATE wallet SET views = 7 WHERE CURRENT OF {name}",
                    read=f"DECLARE {name} CURSOR FOR {READ}")

    def prepared(name, read=READ):
        return [f"a: PREPARE {name} AS {read}", *lost(PAY, read=f"EXECUTE {name}")]

    found = anomalies(record, *by_cursor('"_django_curs_14_sync_1"'), *by_cursor("c2"),
                      *prepared("p1"), *prepared("p2"), *prepared("p3", f"{READ} AND views > 0"))
    assert [one["count"] for one in found] == [2, 2, 1]


def test_a_bulk_update_is_one_place_however_many_rows_it_has(record):
    def bulk(*tests):
        arms = " ".join(f"WHEN ({test}) THEN 7" for test in tests)
        return lost(f"UPDATE wallet SET balance = (CASE {arms} ELSE NULL END)::int,"
                    f" views = CASE {arms} END WHERE id = 1")

    found = anomalies(record, *bulk("id = 1"), *bulk("id = 1", "id = 2"),
                      *bulk("id = 1", "id = 2", "id = 30"), *bulk("id = 1", "id > 2"))
    assert [one["count"] for one in found] == [3, 1]


def test_a_line_may_move_but_another_function_is_another_place(record):
    def tagged(tags):
        return lost(PAY, read=f"{READ} /*{tags}*/")

    found = anomalies(record, *tagged("file='a%2Fpay.py',func='pay',line='12'"),
                      *tagged("file='a%2Fpay.py',func='pay',line='14',route='%2Fpay'"),
                      *tagged("file='a%2Fpay.py',func='refund',line='40'"))
    assert [(one["count"], one["route"], [at["line"] for at in one["locations"]])
            for one in found] == [(2, "/pay", [12, 14]), (1, None, [40])]


@pytest.mark.parametrize("lock", [f"{READ} FOR UPDATE", "SELECT pg_advisory_xact_lock(1)"])
def test_removing_a_lock_fails_against_a_list_that_accepted_it(record, tmp_path, lock):
    accepted = ["--strict", "--accepted", tmp_path / "accepted"]
    assert record(*accepted, "--accept-all", "--", *scripted(*lost(lock, PAY))).returncode == 0
    report = record.json(*accepted, "--", *scripted(
        "b: UPDATE wallet SET balance = 100", *lost(lock, PAY), *lost(PAY)))
    assert len(report["accepted"]) == 1
    [unlocked] = report["anomalies"]
    assert [part["action"] for part in unlocked["statements"]] == ["read", "write", "overwrite"]


@pytest.mark.parametrize("whole", [5000, 0])
def test_a_sessions_advisory_lock_makes_another_finding_while_it_is_held(record, database, whole):
    database.execute(f"ALTER DATABASE {database.name} SET isolate.max_whole_transactions = {whole}")
    found = anomalies(
        record, *lost(PAY),
        "a: SELECT pg_advisory_lock(1)", *lost(PAY), *lost(PAY), "a: SELECT pg_advisory_unlock(1)",
        "a: BEGIN; SELECT pg_try_advisory_lock_shared(2, 3); ROLLBACK", *lost(PAY),
        "a: SELECT pg_advisory_unlock_all()", "a: SELECT pg_advisory_xact_lock(1)",
        "b: SELECT pg_advisory_lock(1)", "a: SELECT pg_try_advisory_lock(1)", *lost(PAY))
    assert [one["count"] for one in found] == [3, 2]


def test_a_race_on_one_row_hides_no_other_between_the_same_requests(record):
    found = anomalies(
        record, "a: BEGIN", "a: SELECT n FROM visit", f"a: {READ}", "b: BEGIN",
        "b: UPDATE visit SET n = 1", "b: UPDATE wallet SET balance = 1", "b: COMMIT",
        "a: UPDATE visit SET n = 2", f"a: {PAY}", "a: COMMIT")
    assert sorted((one["code"], *one["tables"]) for one in found) == [
        ("P4", "visit"), ("P4", "wallet")]


def test_an_update_computed_in_sql_is_not_said_to_be_lost(record):
    result = record("--", *scripted(*lost("UPDATE wallet SET balance = balance * 2 WHERE id = 1")))
    assert result.returncode == 1 and "stale read (P4) on wallet" in result.stdout
    assert "lost" not in result.stdout


def test_a_list_from_0_1_keeps_its_lines_and_is_told_what_to_accept_again(record, tmp_path):
    path = tmp_path / "accepted"
    old = ("# Findings that isolate accepts.\r\n\r\n07182b2f3ea1e2d0 lost update (P4) on wallet\r\n"
           "#   SELECT * FROM wallet WHERE id = ?\r\n#   UPDATE wallet SET balance = ? WHERE id = ?"
           "\r\nd5cfcf4446ca337e by hand").encode()
    path.write_bytes(old)
    report = record.json("--accepted", path, "--", *scripted(*lost(PAY)))
    [anomaly] = report["anomalies"]
    assert report["outdated"] == [
        {"fingerprint": "07182b2f3ea1e2d0", "line": 3, "now": [anomaly["fingerprint"]]},
        {"fingerprint": "d5cfcf4446ca337e", "line": 6, "now": []}]
    assert f"accept it again as {anomaly['fingerprint']}" in json.dumps(report["verdict"])

    assert record("--accepted", path, "--accept-all", "--", *scripted(*lost(PAY))).returncode == 0
    assert path.read_bytes().startswith(old + b"\n")
    report = record.json("--accepted", path, "--", *scripted(*lost(PAY)))
    assert (report["status"], len(report["outdated"])) == (0, 2)
    assert "delete it" in json.dumps(report["verdict"])


@pytest.mark.parametrize("whole", [5000, 0])
def test_constraint_errors_are_listed_if_a_concurrent_write_caused_them(record, database, whole):
    database.execute(f"""
        ALTER DATABASE {database.name} SET isolate.max_whole_transactions = {whole};
        ALTER TABLE wallet ADD CHECK (balance >= 0);
        CREATE TABLE card (wallet int REFERENCES wallet DEFERRABLE INITIALLY DEFERRED)""")
    spend = "UPDATE wallet SET balance = balance - 60 WHERE id = 1"
    report = record.json("--", *scripted(
        "a! INSERT INTO visit (id) VALUES (1)",
        "a: BEGIN", "b: INSERT INTO visit VALUES (2, 0)", "a! INSERT INTO visit VALUES (2, 1)",
        "a: ROLLBACK", "a: BEGIN", f"b: {spend}", f"a! {spend}", "a: ROLLBACK",
        "a: BEGIN", "a: INSERT INTO card VALUES (2)", "b: DELETE FROM wallet WHERE id = 2",
        "a! COMMIT", f"a! {spend}"))
    assert report["status"] == 0
    assert sorted((one["code"], one["count"], one["statements"][-1]["sql"].split()[0])
                  for one in report["collisions"]) == [
        ("23503", 1, "DELETE"), ("23505", 1, "INSERT"), ("23514", 1, "UPDATE")]


def test_the_text_leads_with_a_line_and_folds_columns_but_no_condition(record):
    columns = ", ".join(f'"wallet"."balance" AS "column_{n}"' for n in range(40))
    condition = " AND ".join(f"views + {n} <> id - balance" for n in range(30))
    read = f"SELECT {columns} FROM wallet WHERE {condition} /*file='pay.py%3A12',route='%2Fpay'*/"
    text = record("--", *scripted(*lost(PAY, read=read))).stdout
    assert text.startswith("Anomaly: lost update (P4) on wallet, in /pay, at pay.py:12, 1 time\n\n")
    assert text.count("column_") == 2 and " ".join(text.split()).count("<> id - balance") == 30
    last = text.split("\n\n")[1].splitlines()[-1]
    assert "isolate race -d " in last and "/pay" in last


def test_sarif_puts_each_finding_on_its_line_and_holds_no_value(record, tmp_path):
    read = f"{READ} AND balance <> 31337 /*source_location='{tmp_path}/app/my pay.rb:12:in x'*/"
    steps = [*lost(PAY, read=read), *lost("UPDATE wallet SET balance = 5, views = 1")]
    result = record("--format=sarif", "--", *scripted(*steps), cwd=tmp_path)
    log = json.loads(result.stdout)
    [run] = log["runs"]
    assert (result.returncode, log["version"]) == (1, "2.1.0") and "31337" not in result.stdout
    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == ["P4"]
    assert [(one["ruleId"], one["level"]) for one in run["results"]] == [("P4", "error")] * 2
    places = [one["locations"][0].get("physicalLocation") for one in run["results"]]
    assert None in places
    assert {"artifactLocation": {"uri": "app/my%20pay.rb"}, "region": {"startLine": 12}} in places

    [run] = json.loads(record("--format=sarif", "--", "true").stdout)["runs"]
    [invocation] = run["invocations"]
    assert not invocation["executionSuccessful"] and invocation["toolExecutionNotifications"]


def test_cycles_before_and_after_one_write_are_one_finding(record):
    bump = "UPDATE wallet SET balance = balance + 1 WHERE id = 1"
    [anomaly] = anomalies(
        record, "a: SET isolate.unit = 'one'", f"a: {READ}", f"b: {bump}", f"a: {bump}",
        "a: SET isolate.unit = 'two'", f"a: {READ}", f"a: {bump}", f"b: {bump}", f"a: {READ}")
    assert (anomaly["code"], anomaly["count"]) == ("P4", 2)
