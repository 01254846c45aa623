"""isolate record --export: scenarios that run, explore and fix can work on."""

import json
import re
from pathlib import Path

import pytest

from harness.recorder import Recorder, scripted

SHOP = """
    CREATE TABLE stock (id int PRIMARY KEY, n int);
    INSERT INTO stock VALUES (1, 10), (2, 10);
    CREATE TABLE orders (id serial PRIMARY KEY, token uuid, state text);
    CREATE TABLE line (id serial PRIMARY KEY, sale int REFERENCES orders, stock_id int, n int);
"""
READ = "SELECT n FROM stock WHERE id = 1"


@pytest.fixture
def export(isolate, database, tmp_path):
    database.execute(SHOP)
    return lambda *steps: Recorder(isolate, database).json("--export", tmp_path, "--",
                                                           *scripted(*steps))


def racing(*more):
    return ["a: BEGIN", "b: BEGIN", f"a: {READ}", f"b: {READ}", *more,
            "a: UPDATE stock SET n = 9 WHERE id = 1", "a: COMMIT",
            "b: UPDATE stock SET n = 8 WHERE id = 1", "b: COMMIT"]


IN_STOCK = [step.replace("SELECT n", "SELECT n > 0") for step in racing()]


def text_of(finding):
    assert finding["export"]["problem"] is None
    return Path(finding["export"]["path"]).read_text()


def violations(isolate, finding):
    result = isolate("explore", finding["export"]["path"], "--format=json", "--jobs=1", "--all")
    return {violation["code"] for violation in json.loads(result.stdout)["violations"]}


def test_returned_ids_become_variables_and_equal_numbers_do_not(export, isolate):
    order = "INSERT INTO orders (state) VALUES ('new') RETURNING id"
    line = json.dumps(["INSERT INTO line (sale, stock_id, n) VALUES ($1, $2, $3) RETURNING n",
                       [[23, "3"], [23, "1"], [23, "3"]]])
    [anomaly] = export(*racing(
        f"a: {order}", f"c: {order}", f"b: {order}", f"b$ {line}",
        "a: INSERT INTO line (sale, stock_id, n) VALUES (1, 1, 1)",
        "a: UPDATE orders SET state = 'paid' WHERE id IN (1)"))["anomalies"]
    text = text_of(anomaly)
    for part in ["VALUES (:orders_id, 1, 1)", "VALUES (:orders_id, $1, $2)", "IN (:orders_id)",
                 "UPDATE stock SET n = 9 WHERE id = 1"]:
        assert part in text
    assert violations(isolate, anomaly) == {"P4"}


def test_the_ids_of_a_bulk_insert_become_variables(export):
    [anomaly] = export(*racing(
        "a: INSERT INTO orders (state) VALUES ('x'), ('y') RETURNING id",
        "a: INSERT INTO line (sale, n) VALUES (2, 1), (1, 2)"))["anomalies"]
    assert "VALUES (:orders_id_2, 1), (:orders_id, 2)" in text_of(anomaly)


def test_an_export_carries_earlier_settings_prepared_statements_and_errors(export):
    [anomaly] = export(
        "a: SET app.shop = '0'", "a: SET app.shop = '1'", "a: SET log_statement = 'none'",
        "a: BEGIN", "a: SET app.shop = '7'", "a: ROLLBACK", "a: PREPARE unused AS SELECT 1",
        "b: SELECT set_config('app.shop', '1', false)", "b: PREPARE peek AS SELECT n FROM stock",
        *racing("b: EXECUTE peek", "b: SELECT current_setting('app.shop')", "a: SAVEPOINT s",
                "a! SELECT 1 / (current_setting('app.shop')::int - 1)", "a: ROLLBACK TO s")
    )["anomalies"]
    text = text_of(anomaly)
    assert text.count("SET app.shop") == 1 and "22012" in text and "unused" not in text


@pytest.mark.parametrize("victim_begins_first", [False, True])
def test_an_exported_deadlock_cancels_the_same_transaction_and_fails_a_search(
        export, isolate, victim_begins_first):
    def update(row):
        return f"UPDATE stock SET n = 0 WHERE id = {row}"

    start = ["a: SET deadlock_timeout = '1h'", "b: SET deadlock_timeout = '1ms'"]
    start += ["b: BEGIN", "a: BEGIN"] if victim_begins_first else ["a: BEGIN", "b: BEGIN"]
    report = export(*start, f"a: {update(1)}", f"b: {update(2)}", f"a& {update(2)}",
                    f"b! {update(1)}", "b: ROLLBACK", "a: COMMIT")
    [deadlock] = report["deadlocks"]
    assert report["status"] == 1 and deadlock["export"]["replays"]
    [victim] = [step["transaction"] for step in deadlock["steps"] if step["sqlstate"]]
    result = isolate("run", deadlock["export"]["path"], "--format=json")
    [run] = json.loads(result.stdout)["scenarios"]
    assert [step["session"] for step in run["steps"] if step["sqlstate"] == "40P01"] == [victim]
    assert violations(isolate, deadlock) == {"40P01"}


@pytest.mark.parametrize("option", ["--export={}", "--redact", "-v"])
def test_a_finding_that_its_replay_refutes_is_a_note_whatever_the_output(
        isolate, database, tmp_path, option):
    database.execute(SHOP)
    report = Recorder(isolate, database).json(option.format(tmp_path), "--", *scripted(*IN_STOCK))
    [note] = report["notes"]
    assert (report["status"], report["anomalies"], note["refuted"]) == (0, [], True)
    assert (note["export"], bool(note["steps"])) == (None, option != "--redact")
    assert list(tmp_path.glob("*.yaml")) == []


def test_one_harmless_example_does_not_refute_a_cycle_that_occurred_again(export):
    sell_out = [step.replace("n = 9", "n = 0") for step in IN_STOCK]
    report = export(*IN_STOCK, *sell_out)
    [anomaly] = report["anomalies"]
    assert (report["status"], anomaly["count"], anomaly["refuted"]) == (1, 2, False)


@pytest.mark.parametrize("seats, last", [(2000, "SELECT"), (2, "TRUNCATE seat")])
def test_a_replay_that_lacks_rows_refutes_nothing(export, database, seats, last):
    database.execute(f"CREATE TABLE seat AS SELECT generate_series(1, {seats}) id")
    has_room = f"BEGIN; SELECT count(*) <= {seats} FROM seat"
    book = "INSERT INTO seat VALUES (0); COMMIT"
    report = export(f"a: {has_room}", f"b: {has_room}", f"a: {book}", f"b: {book}", f"a: {last}")
    [anomaly] = report["anomalies"]
    assert report["status"] == 1 and "lacks rows" in anomaly["export"]["problem"]


def overbooking(has_room, between=(), after=()):
    book = "INSERT INTO line (n) VALUES (1); COMMIT"
    return [f"a: BEGIN; SELECT {has_room} FROM line", *between,
            f"b: BEGIN; SELECT {has_room} FROM line", f"a: {book}", f"b: {book}", *after]


@pytest.mark.parametrize("limit, between, after, status", [
    (10, ["c: UPDATE stock SET n = 1 WHERE id = 1"], [], 1),
    (1, [], ["c: UPDATE stock SET n = 10 WHERE id = 1"], 1),
    (10, ["c: UPDATE stock SET n = 1 WHERE id = 2"], [], 0)])
def test_a_replay_with_another_version_of_a_row_refutes_nothing(
        export, database, limit, between, after, status):
    database.execute(f"ALTER DATABASE {database.name} SET isolate.max_whole_transactions = 0;"
                     f"UPDATE stock SET n = {limit}")
    report = export(*overbooking(f"count(*) < ({READ})", between, after))
    assert report["status"] == status
    assert ["lacks rows" in one["export"]["problem"] for one in report["anomalies"]] == [
        True] * status


@pytest.mark.parametrize("setting, limit", [
    ("app.Cap = 1", "current_setting('APP.cap', true)::int"),
    ("timezone = 'Asia/Tokyo'", "extract(hour FROM timestamptz '2020-01-01 16:00Z')")])
def test_an_export_carries_the_settings_that_the_database_gives(export, database, setting, limit):
    database.execute(f"ALTER DATABASE {database.name} SET {setting};"
                     f"ALTER DATABASE {database.name} SET app.secret = 'hush'")
    [anomaly] = export(*overbooking(f"count(*) < {limit}"))["anomalies"]
    assert "hush" not in text_of(anomaly)


def test_a_replay_at_the_recorded_time_refutes_a_finding_that_reads_the_clock(export):
    report = export(*[step.replace("n > 0", "n > 0 AND now() > '2000-01-01'") for step in IN_STOCK])
    assert (report["status"], [note["refuted"] for note in report["notes"]]) == (0, [True])


def test_a_replay_that_reads_an_unrecorded_time_refutes_nothing(export):
    report = export(*[step.replace("n > 0", "n > 0 AND clock_timestamp() > '2000-01-01'")
                      for step in IN_STOCK])
    [anomaly] = report["anomalies"]
    assert report["status"] == 1 and "reads the clock" in anomaly["export"]["problem"]


@pytest.mark.parametrize("count", [
    "count(*) < 2 FROM hit WHERE until >= now()",
    "count(*) FILTER (WHERE until >= now()) < 2 FROM hit",
    "count(*) FILTER (WHERE until >= CURRENT_TIMESTAMP) < 2 FROM hit",
    "count(*) FILTER (WHERE until >= 'now') < 2 FROM hit"])
def test_rows_that_have_expired_since_do_not_excuse_a_race(export, database, count):
    """The first hit expires after both transactions begin, and so before any replay."""
    database.execute("CREATE TABLE hit (until timestamptz)")
    hit = "INSERT INTO hit VALUES ('infinity'); COMMIT"
    report = export("a: BEGIN", "b: BEGIN", "c: INSERT INTO hit VALUES (now())",
                    f"a: SELECT {count}", f"b: SELECT {count}", f"a: {hit}", f"b: {hit}")
    [anomaly] = report["anomalies"]
    assert report["status"] == 1 and "does at the recorded time" in anomaly["export"]["problem"]


@pytest.mark.parametrize("steps, kept", [
    ("SAVEPOINT s; SET app.x = '2'; ROLLBACK TO s; COMMIT", 1),
    ("SAVEPOINT s; SELECT set_config('app.x', '2', false); ROLLBACK TO s; COMMIT", 1),
    ("SAVEPOINT s; RESET ALL; ROLLBACK TO s; COMMIT", 1),
    ("SAVEPOINT s; SET app.x = '2'; SELECT 1 / 0; ROLLBACK TO s; COMMIT", 1),
    ("SAVEPOINT s; SET app.x = '2'; RELEASE s; COMMIT", 2),
    ("SAVEPOINT s; SET app.x = '2'; RELEASE s; ROLLBACK", 1),
    ("SET app.x = '2'; SAVEPOINT s; SET app.x = '3'; SAVEPOINT t; rollback to S; COMMIT", 2),
    ("SAVEPOINT s; SET app.x = '2'; SAVEPOINT s; SET app.x = '3'; ROLLBACK TO s; COMMIT", 2),
    ("SAVEPOINT s; SET app.x = '2'; SAVEPOINT s; RELEASE s; ROLLBACK TO s; COMMIT", 1),
    ("SAVEPOINT s; ROLLBACK TO s; SET app.x = '2'; ROLLBACK TO s; COMMIT", 1),
    ("SET app.x = '2'; SELECT 1 / 0; COMMIT", 1)])
def test_an_export_leaves_out_a_setting_that_was_rolled_back(export, steps, kept):
    earlier = [f"a{'!' if '/' in step else ':'} {step}" for step in steps.split("; ")]
    [anomaly] = export("a: SET app.x = '1'", "a: BEGIN", *earlier, *racing())["anomalies"]
    assert re.findall(r"app\.x\D*(\d)", text_of(anomaly)) == [str(kept)]


def test_an_export_keeps_what_was_prepared_in_a_savepoint_that_rolled_back(export):
    [anomaly] = export("b: BEGIN; SAVEPOINT s", "b: PREPARE peek AS SELECT 1", "b: ROLLBACK TO s",
                       "b: COMMIT", *racing("b: EXECUTE peek"))["anomalies"]
    assert "PREPARE peek" in text_of(anomaly)


def test_an_export_carries_a_set_config_however_false_is_spelt(export):
    [anomaly] = export("a: SELECT set_config('app.lasting', '1', 'off')",
                       "a: SELECT set_config('app.passing', '1', 'on')", *racing())["anomalies"]
    text = text_of(anomaly)
    assert "app.lasting" in text and "app.passing" not in text


def test_a_partition_goes_by_its_parents_name(export, database):
    database.execute("""
        DROP TABLE stock;
        CREATE TABLE stock (id int PRIMARY KEY, n int) PARTITION BY LIST (id);
        CREATE TABLE first PARTITION OF stock FOR VALUES IN (1);
        CREATE TABLE second PARTITION OF stock FOR VALUES IN (2);
        INSERT INTO stock VALUES (1, 10), (2, 10)""")
    [anomaly] = export(*racing(), *[step.replace("id = 1", "id = 2") for step in racing()]
                       )["anomalies"]
    assert (anomaly["tables"], anomaly["count"]) == (["stock"], 2)
    assert anomaly["explanation"].startswith("lost update (P4) on stock, id=1")
    assert "INSERT INTO public.stock " in text_of(anomaly)
