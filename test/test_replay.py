"""Serial replay: which cycles did harm, and when two outcomes are the same."""

import itertools
import json

import pytest

from harness import ROOT
from harness.scenario import TABLE, codes, trace_of


def scenario(*sessions, setup="", **more):
    """The sessions take turns, a step each. None passes a turn."""
    steps = [{"session": name, **({"sql": step} if isinstance(step, str) else step)}
             for turn in itertools.zip_longest(*sessions)
             for name, step in zip("ABC", turn) if step]
    return json.dumps({"setup": TABLE + setup, "steps": steps, **more})


def skew(first=(), second=(), **more):
    """A write skew that no result shows, in which each session also takes the steps given."""
    return scenario(*(["BEGIN", f"SELECT n > 0 FROM t WHERE id = {3 - own}", *steps,
                       f"UPDATE t SET n = n + 1 WHERE id = {own}", "COMMIT"]
                      for own, steps in ((1, first), (2, second))), **more)


def grade(isolate, text, *options):
    done = isolate("run", "-", "--format", "json", *options, input=text)
    assert done.returncode in (0, 1), done.stderr
    (trace,) = json.loads(done.stdout)["scenarios"]
    assert not trace["warnings"]
    return "anomaly" if trace["anomalies"] else "note" if trace["notes"] else "nothing"


def explore(isolate, text, status):
    done = isolate("explore", "-", "--all", "--format", "json", input=text)
    assert done.returncode == status, done.stderr + done.stdout
    return json.loads(done.stdout)


def test_a_certain_cycle_that_changes_nothing_is_a_note(isolate):
    trace = trace_of(isolate, skew())
    assert [(note["code"], note["certain"]) for note in trace["notes"]] == [("G2-item", True)]
    assert (trace["replayed"], trace["serial_order"]) == (True, ["A", "B"])
    assert explore(isolate, skew(), 0)["complete"]


def test_a_declared_anomaly_is_met_by_a_harmless_cycle(isolate):
    assert codes(trace_of(isolate, skew(anomalies=["G2-item"]))["notes"]) == ["G2-item"]
    trace_of(isolate, skew(anomalies=["P4"]), status=1)


def test_a_harmless_cycle_does_not_hide_a_harmful_one_of_its_kind(isolate):
    """Only an order in which B reads row 2 twice before A commits does harm."""
    text = scenario(["BEGIN", "SELECT n > 0 FROM t WHERE id = 2", "SELECT n FROM t WHERE id = 2",
                     "UPDATE t SET n = n + 1 WHERE id = 1", "COMMIT"],
                    ["BEGIN", "SELECT n > 0 FROM t WHERE id = 1", "SELECT n FROM t WHERE id = 1",
                     "UPDATE t SET n = n + 1 WHERE id = 2", "COMMIT"])
    assert "G2-item" in codes(explore(isolate, text, 1)["violations"])


def test_an_order_that_cannot_be_replayed_excuses_nothing(isolate):
    slow = "SELECT pg_sleep(CASE WHEN sum(n) > 30 THEN 60 ELSE 0 END) FROM t"
    trace = trace_of(isolate, skew([slow], [slow]), "--timeout", "1", status=1)
    assert codes(trace["anomalies"]) == ["G2-item"]
    assert "not every serial order" in trace["warnings"][0]["message"]


def test_a_prepared_transaction_is_replayed_to_its_commit(isolate):
    text = scenario(*(["BEGIN", f"SELECT n FROM t WHERE id = {3 - own}",
                       f"UPDATE t SET n = 0 WHERE id = {own}", f"PREPARE TRANSACTION 'p{own}'",
                       f"COMMIT PREPARED 'p{own}'"] for own in (1, 2)))
    assert grade(isolate, text) == "anomaly"


def test_a_unit_that_the_sql_names_is_not_replayed_in_pieces(isolate):
    text = scenario(*([f"SET isolate.unit = '{name}'", "SELECT n FROM t WHERE id = 1",
                       "UPDATE t SET n = 11 WHERE id = 1"] for name in "ab"))
    assert codes(trace_of(isolate, text, status=1)["anomalies"]) == ["P4"]


def test_a_program_goes_on_from_a_conflict_as_it_did(isolate):
    """No serial order has the 40001, and so none would take the second step."""
    def clash(own):
        return ["SAVEPOINT s", "UPDATE u SET n = 1" if own == 1 else "SELECT 1",
                {"sql": "ROLLBACK TO s", "when": ":sqlstate = '40001'"}]
    text = scenario(*(["BEGIN ISOLATION LEVEL REPEATABLE READ",
                       f"SELECT n > 0 FROM t WHERE id = {3 - own}", *clash(own),
                       f"UPDATE t SET n = n + 1 WHERE id = {own}", "COMMIT"] for own in (1, 2)),
                    [None, None, "UPDATE u SET n = 2"], setup="CREATE TABLE u AS SELECT 0 AS n")
    trace = trace_of(isolate, text)
    assert "40001" in [step["sqlstate"] for step in trace["steps"]] and trace["replayed"]


@pytest.mark.parametrize("read, verdict", [
    ("SELECT id FROM t", "note"),
    ("SELECT id FROM t ORDER BY id DESC", "note"),
    ("SELECT id FROM t ORDER BY n", "anomaly"),
    ("SELECT id FROM t ORDER BY n LIMIT 1", "anomaly"),
    ("SELECT id, n > 0 AS tied FROM t ORDER BY tied", "note"),
    ("DECLARE c CURSOR FOR SELECT id FROM t ORDER BY n; FETCH ALL c", "anomaly"),
    ("PREPARE q AS SELECT id FROM t ORDER BY n; EXECUTE q", "anomaly"),
    ("SELECT id FROM t /* ORDER BY n */", "note")])
def test_the_order_of_rows_counts_where_it_is_asked_for(isolate, read, verdict):
    """Either write turns the order by n around, and moves its row to the end of the table."""
    text = scenario(*(["BEGIN", read, f"UPDATE t SET n = {n} WHERE id = {own}", "COMMIT"]
                      for own, n in ((1, 30), (2, 5))))
    assert grade(isolate, text) in ({"note", "nothing"} if verdict == "note" else {verdict})


ORDERS = """CREATE TABLE orders (id {0} PRIMARY KEY, who text);
    CREATE TABLE lines (id {0} PRIMARY KEY, of_order bigint, note jsonb);"""


def order(who, *after):
    return [{"sql": f"INSERT INTO orders (who) VALUES ('{who}') RETURNING id", "into": "o"},
            "INSERT INTO lines (of_order, note) VALUES (:o, jsonb_build_object('a', 1, 'o', :o))",
            "INSERT INTO lines (of_order) VALUES (:o) RETURNING 'L' || id", *after]


@pytest.mark.parametrize("key", ["serial", "smallserial", "bigint GENERATED ALWAYS AS IDENTITY"])
def test_ids_are_matched_by_their_places(isolate, key):
    assert grade(isolate, skew(order("a"), order("b"), setup=ORDERS.format(key))) == "note"


def test_a_count_that_equals_a_drawn_id_is_not_renamed(isolate):
    """Serially the counts are 1 and 2. Here both are 1, and so is an id."""
    count = "INSERT INTO counts SELECT count(*) FROM orders"
    setup = ORDERS.format("serial") + "CREATE TABLE counts (n bigint)"
    assert grade(isolate, skew(order("a", count), order("b", count), setup=setup)) == "anomaly"


def test_swapped_numbers_within_the_drawn_range_are_a_difference(isolate):
    """B draws first, so the order B, A has the same ids; but there A would read 2, not 1."""
    setup = ORDERS.format("serial") + "UPDATE t SET n = 1"
    text = scenario(["BEGIN", "SELECT n FROM t WHERE id = 2", *order("a"),
                     "UPDATE t SET n = 2 WHERE id = 1", "COMMIT"],
                    ["BEGIN", "SELECT n FROM t WHERE id = 1", *order("b"),
                     "UPDATE t SET n = 2 WHERE id = 2", "COMMIT"], setup=setup)
    assert grade(isolate, text) == "anomaly"


@pytest.mark.parametrize("new", ["nextval('s')", "gen_random_uuid()", "clock_timestamp()"])
def test_one_new_value_must_stay_one(isolate, new):
    """Each copies the other's value and renews its own. Serially, one copy is of a new value."""
    setup = f"""CREATE SEQUENCE s; CREATE TABLE copies AS SELECT 0 AS id, {new} AS v LIMIT 0;
        CREATE TABLE own AS SELECT id, {new} AS v FROM t"""
    text = scenario(*(["BEGIN", f"INSERT INTO copies SELECT * FROM own WHERE id = {3 - own}",
                       f"UPDATE own SET v = {new} WHERE id = {own}", "COMMIT"] for own in (1, 2)),
                    setup=setup)
    assert grade(isolate, text) == "anomaly"


@pytest.mark.parametrize("kind, new, shown, zone", [
    ("uuid", "gen_random_uuid()", "v", "UTC"),
    ("timestamptz", "now()", "v", "Asia/Kolkata"),
    ("timestamptz", "now()", "to_json(v)", "UTC"),
    ("timestamptz(3)", "now()", "v", "UTC")])
@pytest.mark.parametrize("overwritten", [False, True])
def test_a_new_value_is_known_by_who_wrote_it(isolate, kind, new, shown, zone, overwritten):
    """A sees one row before B renews both, and the other after."""
    renew = f"UPDATE k SET v = {new} FROM pg_sleep(0.003)"
    text = scenario(["BEGIN", *(f"SELECT {shown} FROM k WHERE id = {id}" for id in (1, 2)),
                     "COMMIT"], [None, renew], [None] * 3 + [renew] * overwritten,
                    setup=f"CREATE TABLE k AS SELECT id, {new}::{kind} AS v FROM t;"
                          "SELECT pg_sleep(0.003)", settings={"TimeZone": zone})
    assert grade(isolate, text) == "anomaly"
    assert "G-single" in codes(explore(isolate, text, 1)["violations"])


def test_a_fine_time_that_falls_on_a_whole_second_keeps_its_writer(isolate):
    def sleep_until(fraction):
        return f"SELECT pg_sleep(({fraction} + 60 - extract(second FROM now())) % 1)"

    text = scenario(["BEGIN", "SELECT v FROM k WHERE id = 1", None, "SELECT v FROM k WHERE id = 2",
                     "COMMIT"], [None, sleep_until(0), "UPDATE k SET v = now()"],
                    [None] * 4 + ["DELETE FROM k"],
                    setup=f"CREATE TABLE k (id int, v timestamptz(1)); {sleep_until(0.5)};"
                          "INSERT INTO k SELECT id, clock_timestamp() FROM t")
    assert grade(isolate, text) == "anomaly"


@pytest.mark.parametrize("value", [
    "md5(random()::text)", "extract(epoch FROM now())", "txid_current()",
    "'INV-' || lpad(nextval('s')::text, 6, '0')", "nextval(CASE WHEN i = 1 THEN 's' ELSE 'r' END)"])
def test_what_cannot_be_renamed_is_left_out_if_the_race_cannot_reach_it(isolate, value):
    setup = """CREATE SEQUENCE s; CREATE SEQUENCE r; CREATE TABLE log (who text, v text);
        CREATE TABLE noise AS SELECT random()"""

    def log(who):
        return [f"INSERT INTO log SELECT '{who}', {value} FROM generate_series(1, 2) i"] * 2
    assert grade(isolate, skew(log("a"), log("b"), setup=setup)) == "note"


@pytest.mark.parametrize("steps", [
    ["INSERT INTO log SELECT n + random() FROM t WHERE id = {other}"],
    ["SELECT n + random() FROM t WHERE id = {other}"],
    ["SELECT log_if_changed({other})"],
    ["CREATE TEMP TABLE seen AS SELECT n FROM t WHERE id = {other}",
     "INSERT INTO log SELECT n + random() FROM seen"]])
def test_what_cannot_be_renamed_counts_if_the_race_can_reach_it(isolate, steps):
    setup = """CREATE TABLE log AS SELECT random() AS v; CREATE FUNCTION log_if_changed(int)
        RETURNS void AS 'UPDATE log SET v = v + 1 FROM t WHERE id = $1 AND n % 10 > 0'
        LANGUAGE sql"""
    sessions = ([step.format(other=other) for step in steps] for other in (2, 1))
    assert grade(isolate, skew(*sessions, setup=setup)) == "anomaly"


@pytest.mark.parametrize("steps", [
    ["REFRESH MATERIALIZED VIEW of_{other}"],
    ["SELECT pg_notify('c', n::text) FROM t WHERE id = {other}"],
    ["SAVEPOINT s", "DO $$BEGIN RAISE check_violation USING MESSAGE ="
     " (SELECT n FROM t WHERE id = {other}); END$$", "ROLLBACK TO s"]])
def test_harm_counts_outside_rows_and_tables(isolate, steps):
    setup = "".join(f"CREATE MATERIALIZED VIEW of_{id} AS SELECT n FROM t WHERE id = {id};"
                    for id in (1, 2))
    text = json.loads(skew(*([step.format(other=other) for step in steps] for other in (2, 1)),
                           setup=setup))
    text["steps"].insert(0, {"session": "C", "sql": "LISTEN c"})
    assert grade(isolate, json.dumps(text)) == "anomaly"


def test_seeded_uuids_match_though_an_aborted_unit_drew_some(isolate):
    add = "INSERT INTO log VALUES (gen_random_uuid())"
    text = json.loads(skew([add], [add], setup="CREATE TABLE log (id uuid)",
                           settings={"isolate.seed": 1}))
    text["steps"][:0] = [{"session": "A", "sql": sql} for sql in ("BEGIN", add, "ROLLBACK")]
    assert grade(isolate, json.dumps(text)) == "note"


def test_steps_apart_from_the_race_do_not_use_up_the_orders(isolate):
    """A commits first, but only the order B, A leaves these tables."""
    text = scenario(["BEGIN", "SELECT n > 0 FROM t WHERE id = 2", "UPDATE t SET n = 0 WHERE id = 1",
                     "COMMIT", *["SELECT 1"] * 6],
                    ["BEGIN", "UPDATE t SET n = (SELECT n FROM t WHERE id = 1) WHERE id = 2", None,
                     "COMMIT", *["SELECT 2"] * 6])
    trace = trace_of(isolate, text)
    assert trace["replayed"] and trace["serial_order"][0] == "B"


def test_a_search_keeps_the_unit_that_a_skipped_step_ties(isolate):
    """A misses its insert only if B moves the money between its two reads."""
    text = scenario([{"sql": "SELECT n FROM t WHERE id = 1", "into": "x"},
                     {"sql": "SELECT n FROM t WHERE id = 2", "into": "y"},
                     {"sql": "INSERT INTO t VALUES (3, 0)", "when": ":x + :y = 30"}],
                    ["UPDATE t SET n = 30 - n WHERE id < 3"])
    (violation,) = explore(isolate, text, 1)["violations"]
    assert violation["code"] == "G-single" and grade(isolate, violation["scenario"]) == "anomaly"


def test_a_search_keeps_a_unit_tied_across_a_retry(isolate):
    """The barriers put B's write after A's snapshot, so A always needs its retry."""
    text = scenario([{"sql": "SELECT n FROM t WHERE id = 1", "into": "n"},
                     "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1",
                     {"sql": "SELECT 2", "barrier": "read"},
                     {"sql": "UPDATE t SET n = :n + 1 WHERE id = 1 RETURNING n", "into": "n",
                      "barrier": "written"}, "COMMIT"],
                    [{"sql": "UPDATE t SET n = n + 5 WHERE id = 1", "barrier": "read"},
                     {"sql": "SELECT 3", "barrier": "written"}], retry=1)
    (violation,) = explore(isolate, text, 1)["violations"]
    assert violation["code"] == "P4" and grade(isolate, violation["scenario"]) == "anomaly"


@pytest.mark.parametrize("style", ["ISO", "German", "SQL, DMY", "Postgres, MDY", "Postgres, DMY"])
def test_new_times_match_in_any_style(isolate, style):
    setup = """CREATE TABLE log (a timestamptz DEFAULT now(), b timestamp DEFAULT clock_timestamp(),
        c time DEFAULT localtime, d tstzrange DEFAULT tstzrange(now(), now() + '7 days'),
        e jsonb DEFAULT to_jsonb(now()), f timestamptz DEFAULT '2020-01-01')"""
    log = ["INSERT INTO log DEFAULT VALUES RETURNING *"]
    assert grade(isolate, skew(log, log, setup=setup, settings={"DateStyle": style})) == "note"


@pytest.mark.parametrize("precision", [0, 3])
def test_rounded_times_match(isolate, precision):
    log = ["INSERT INTO log VALUES (clock_timestamp())", "SELECT pg_sleep(0.3)"] * 2
    setup = f"CREATE TABLE log (at timestamptz({precision}))"
    assert grade(isolate, skew(log, log, setup=setup)) == "note"


@pytest.mark.parametrize("kind, start, change", [
    ("timestamptz", "'2020-01-01 10:00:00'", ":v::timestamptz + '1 s'"),
    ("timestamptz", "'2020-01-01 10:00:00.5'", ":v::timestamptz + '0.01 s'"),
    ("timestamptz", "now()", ":v::timestamptz + '1 h'"),
    ("timestamptz", "now()", ":v::timestamptz + '1 day'"),
    ("uuid", "md5('')::uuid", "md5(:v::text)::uuid")])
def test_a_computed_time_or_uuid_is_not_new(isolate, kind, start, change):
    """The lost update shows in that value alone."""
    text = scenario(*[["BEGIN", "CREATE TEMP TABLE seen AS TABLE u",
                       f"UPDATE u SET v = (SELECT {change.replace(':v', 'v', 1)} FROM seen)",
                       "COMMIT"]] * 2,
                    setup=f"CREATE TABLE u (v {kind}); INSERT INTO u VALUES ({start})")
    assert grade(isolate, text) == "anomaly"


@pytest.mark.parametrize("last, verdict", [("1", "note"), ("(SELECT sum(n) FROM t)", "anomaly")])
def test_all_rows_of_a_large_table_are_compared(isolate, last, verdict):
    setup = """CREATE TABLE big (id uuid DEFAULT gen_random_uuid(), at timestamptz DEFAULT now(),
        k serial, n bigint); INSERT INTO big (n) SELECT NULL FROM generate_series(1, 2500);
        CREATE TABLE child AS SELECT gen_random_uuid() AS id, id AS parent FROM big ORDER BY 1"""
    add = [f"INSERT INTO big (n) VALUES ({last})"] * 2
    assert grade(isolate, skew(add, add, setup=setup)) == verdict


LOAD = {"sql": "SELECT id, n FROM t WHERE id = 1", "into": "id, cached"}
RELOAD = {"sql": "SELECT n FROM t WHERE id = :id FOR UPDATE", "into": "n"}


@pytest.mark.parametrize("write, verdict", [
    ("UPDATE t SET n = :n + {add} WHERE id = :id", "note"),
    ("UPDATE t SET n = :cached + {add} WHERE id = :id", "anomaly"),
    ({"sql": "UPDATE t SET n = :n + {add} WHERE id = 1", "when": ":cached = 10"}, "anomaly"),
    ({"sql": "UPDATE t SET n = :n + {add} WHERE id = 1", "when": ":cached > 0"}, "note")])
def test_a_guarded_cycle_is_an_anomaly_if_its_stale_value_is_written(isolate, write, verdict):
    def request(add):
        step = json.loads(json.dumps(write).replace("{add}", add))
        return ["BEGIN", LOAD, RELOAD, step, "COMMIT"]
    text = scenario(request("1"), request("5"))
    assert grade(isolate, text) == verdict
    search = explore(isolate, text, int(verdict == "anomaly"))
    for violation in search["violations"]:
        assert grade(isolate, violation["scenario"]) == "anomaly"


@pytest.mark.parametrize("test, when, verdict", [
    ("SELECT WHERE :cached = 10", ":row_count = 1", "anomaly"),
    ("SELECT WHERE :cached > 0", ":row_count = 1", "note"),
    ("SELECT WHERE :n = 10", ":row_count = 1", "note"),
    ("SELECT 1 / (:cached - 10)", ":sqlstate = '22012'", "anomaly")])
def test_a_stale_value_is_followed_through_how_a_step_ended(isolate, test, when, verdict):
    text = scenario(*(["BEGIN", LOAD, RELOAD, "SAVEPOINT s",
                       {"sql": test, "expect": "may error 22012"},
                       {"sql": f"ROLLBACK TO s; UPDATE t SET n = n + {add} WHERE id = 1",
                        "when": when},
                       "COMMIT"] for add in (1, 5)))
    assert grade(isolate, text) in ({"note", "nothing"} if verdict == "note" else {verdict})
    explore(isolate, text, int(verdict == "anomaly"))


@pytest.mark.parametrize("load, attempt, failed", [
    ("SELECT n FROM t WHERE id = 1", {"sql": "UPDATE t SET n = :a + 1 WHERE id = 1 AND n = :a"},
     ":row_count = 0"),
    ("SELECT n FROM t WHERE id = 9",
     {"sql": "INSERT INTO t VALUES (9, 0)", "when": ":a IS NULL", "expect": "may error 23505"},
     ":sqlstate = '23505'")])
def test_how_a_program_learns_that_its_read_was_stale_is_not_stale(isolate, load, attempt, failed):
    request = [{"sql": load, "into": "a"}, attempt, {"sql": load, "into": "b", "when": failed},
               {"sql": "UPDATE t SET n = n + 1 WHERE id = 2", "when": ":b IS NOT NULL"}]
    assert grade(isolate, scenario(request, request)) == "note"
    explore(isolate, scenario(request, request), 0)


def test_a_statement_prepared_in_a_unit_that_rolled_back_is_there_in_a_replay(isolate):
    text = scenario(*(["BEGIN", "PREPARE q (int) AS SELECT n > 0 FROM t WHERE id = $1",
                       "SELECT clock_timestamp()::text || random()", "ROLLBACK", "BEGIN",
                       f"EXECUTE q ({3 - own})", f"UPDATE t SET n = n + 1 WHERE id = {own}",
                       "COMMIT"] for own in (1, 2)))
    assert grade(isolate, text) == "note"


@pytest.mark.parametrize("load, value, verdict", [
    ("SELECT id, n FROM t WHERE id = 1", ":n", "note"),
    ("SELECT id, n FROM t WHERE id = 1", ":cached + random() * 1000", "anomaly"),
    ("SELECT id, n + 0 AS id FROM t WHERE id = 1", ":cached", "anomaly")])
def test_a_guarded_cycle_is_judged_past_random_values_and_aliases(isolate, load, value, verdict):
    text = scenario(*(["BEGIN", {**LOAD, "sql": load}, RELOAD,
                       {"sql": f"UPDATE t SET n = {value} + {add} WHERE id = 1",
                        "when": ":cached > 0"}, "COMMIT"] for add in (1, 5)),
                    setup="CREATE TABLE noise AS SELECT random()")
    assert grade(isolate, text) == verdict


@pytest.mark.parametrize("name, status", [
    ("ordered-result.yaml", 1), ("ok-own-orders.yaml", 0), ("ok-trigger-refuses.sql", 0)])
def test_searches_that_turn_on_replay(isolate, name, status):
    assert isolate("explore", "--all", ROOT / "test/scenarios" / name).returncode == status


REFUSE = """CREATE FUNCTION refuse(bad bool, why text) RETURNS void LANGUAGE plpgsql AS
    $$BEGIN IF bad THEN RAISE '%', why; END IF; END$$; CREATE SEQUENCE s"""


@pytest.mark.parametrize("check, status", [
    ("refuse(n > 10, 'too many')", 0),
    ("refuse(n > 10, 'ticket ' || nextval('s') || ' at ' || now())", 0),
    ("refuse(n = 11, 'half done')", 1),
    ("refuse(n > 10, 'n is ' || n)", 1)])
def test_a_raised_error_is_an_outcome_if_a_serial_order_raises_it(isolate, check, status):
    """Between A's two steps, which are one unit, n is 11."""
    text = scenario([{"sql": "UPDATE t SET n = 11 WHERE id = 1 RETURNING id", "into": "id"},
                     "UPDATE t SET n = 12 WHERE id = :id"],
                    [f"SELECT {check} FROM t WHERE id = 1"], setup=REFUSE)
    assert ("P0001" in codes(explore(isolate, text, status)["violations"])) == bool(status)
