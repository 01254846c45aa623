"""Running schedules: waits, claims, levels, verdicts and the ways in which a run can end."""

import json
import subprocess
import sys

import pytest

from harness import ROOT
from harness.scenario import DEADLOCK, LOST_UPDATE, TABLE, codes, trace_of, traces, write_all


def events(trace):
    return [(event["step"], event["event"], *event.get("for", [])) for event in trace["events"]]


def test_undeclared_lost_update_fails_and_is_explained(isolate):
    trace = trace_of(isolate, LOST_UPDATE, status=1)
    assert (trace["ok"], trace["complete"]) == (False, True)
    assert codes(trace["anomalies"]) == ["P4"]
    assert trace["tables"] == {"t": [["2", "20"], ["1", "12"]]}
    assert [step["blocked"] for step in trace["steps"]] == [False] * 5 + [True, False, False]
    assert {(e["from"], e["kind"], e["to"], e["from_step"], e["to_step"]) for e in trace["edges"]} \
        == {("T2", "rw", "T1", 4, 5), ("T1", "ww", "T2", 5, 6)}


def test_two_increments_raise_no_anomaly(isolate):
    trace = trace_of(isolate, TABLE + """
        begin; update t set n = n + 1 where id = 1; -- T2
        begin; update t set n = n + 1 where id = 1; -- T1 blocks
        commit; -- T2
        commit; -- T1""")
    assert trace["anomalies"] == trace["notes"] == []
    assert ["1", "12"] in trace["tables"]["t"]
    assert trace["serial_order"] == ["T2", "T1"]


@pytest.mark.parametrize("level", ["read committed", "repeatable read", "serializable"])
def test_hermitage_holds_at_every_level(isolate, level):
    done = isolate("run", "scenarios/hermitage/", "--isolation", level, "--format", "json")
    assert [trace["problems"] for trace in traces(done) if not trace["ok"]] == []
    assert len(traces(done)) == len(list(ROOT.glob("scenarios/hermitage/*.sql"))) >= 15


def test_matrix_matches_the_published_table_from_any_directory(isolate, tmp_path):
    (tmp_path / "hermitage").mkdir()
    done = isolate("matrix", "--format", "json", cwd=tmp_path)
    cells = json.loads(done.stdout)["cells"]
    assert (done.returncode, len(cells)) == (0, 30)
    assert {(cell["isolation"], cell["code"]) for cell in cells if cell["appeared"]} == {
        *(("read committed", code) for code in ["PMP", "P4", "G-single", "G2-item", "G2"]),
        *(("repeatable read", code) for code in ["G2-item", "G2"]),
    }


def test_library_scenario_runs_by_name(isolate, tmp_path):
    (trace,) = traces(isolate("run", "write-skew", "--format", "json", cwd=tmp_path))
    assert (trace["ok"], codes(trace["anomalies"])) == (True, ["G2-item"])


def test_blocked_sessions_later_steps_queue(isolate):
    trace = trace_of(isolate, TABLE + """
        begin; delete from t; -- T1
        update t set n = 0; -- T2 blocks
        select count(*) from t; -- T2
        commit; -- T1""")
    assert events(trace)[2:] == [(2, "sent"), (2, "waits", "T1"), (4, "sent"), (4, "ended"),
                                 (2, "ended"), (3, "sent"), (3, "ended")]
    assert trace["steps"][2]["rows"] == [["0"]]


def test_slow_step_is_not_blocked(isolate):
    assert not trace_of(isolate, "select pg_sleep(0.4); -- T1")["steps"][0]["blocked"]


def test_wait_for_a_safe_snapshot_is_blocked(isolate):
    trace = trace_of(isolate, TABLE + """
        begin isolation level serializable; update t set n = 0; -- T1
        begin isolation level serializable read only deferrable; table t; -- T2 blocks
        commit; -- T1
        commit; -- T2""")
    assert (2, "waits", "T1") in events(trace)


def test_wait_for_a_prepared_transaction_is_blocked(isolate):
    trace = trace_of(isolate, TABLE + """
        begin; update t set n = 0; prepare transaction 'p'; -- T1
        update t set n = n + 1; -- T2 blocks
        commit prepared 'p'; -- T1""")
    assert (2, "waits", "a prepared transaction") in events(trace)


def test_wait_is_seen_when_the_session_silences_the_server(isolate):
    quiet = DEADLOCK.replace("begin;", "set client_min_messages = error; begin;")
    trace = trace_of(isolate, quiet.replace("blocks, error", "error"))
    assert [step["sqlstate"] for step in trace["steps"][2:4]] == [None, "40P01"]


def test_soft_deadlock_is_resolved_before_the_next_step(isolate):
    trace = trace_of(isolate, """
        create table a (); create table b ();
        begin; lock a in access share mode; -- T1
        begin; lock b; -- T3
        begin; lock a; -- T2 blocks
        lock a in access share mode; -- T3 blocks
        lock b; -- T1 blocks
        commit; -- T3
        commit; -- T1
        commit; -- T2""")
    assert events(trace).index((4, "ended")) < events(trace).index((6, "sent"))
    assert not any(step["sqlstate"] for step in trace["steps"])


def test_waiters_released_together_are_marked(isolate):
    trace = trace_of(isolate, TABLE + """
        begin; lock t; -- T1
        table t; -- T2 blocks
        table t; -- T3 blocks
        commit; -- T1""")
    assert [step["raced"] for step in trace["steps"]] == [False, True, True, False]


def test_victim_of_a_deadlock_is_in_no_race_with_the_waiter_that_it_lets_go(isolate):
    trace = trace_of(isolate, """
        begin; select pg_advisory_xact_lock(1); -- T1
        begin; select pg_advisory_xact_lock(2); -- T2
        begin; select pg_advisory_xact_lock(3); -- T3
        select pg_advisory_xact_lock(2); -- T3 blocks
        select pg_advisory_xact_lock(1), pg_advisory_xact_lock(3); -- T2 blocks error 40P01
        commit; -- T1""")
    assert trace["steps"][4]["sqlstate"] == "40P01"
    assert not any(step["raced"] for step in trace["steps"])


def test_claimed_lock_timeout_is_waited_for(isolate):
    trace = trace_of(isolate, TABLE + """
        begin; lock t; -- T1
        set lock_timeout = '200ms'; table t; -- T2 error 55P03
        commit; -- T1""")
    assert trace["steps"][1]["sqlstate"] == "55P03"


@pytest.mark.parametrize("form", ["text", "json"])
def test_blocking_runs_repeat_themselves_under_load(isolate, tmp_path, form):
    files = write_all(tmp_path, LOST_UPDATE, DEADLOCK) * 5
    hogs = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(2)]
    try:
        reports = {isolate("run", "-v", "--format", form, *files).stdout for _ in range(4)}
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()
    (report,) = reports
    assert report.count("deadlock detected") == 5


@pytest.mark.parametrize("step, message", [
    ("select 1; -- T1 blocks", "step 1 should block, but did not"),
    ("select 1; -- T1 error 40001", "step 1 should fail with 40001, but succeeded"),
    ("select 1 / 0; -- T1 error 40001", "step 1 should fail with 40001, but failed with 22012"),
    ("-- @anomalies G2\nselect 1; -- T1", "the declared predicate write skew (G2) did not appear"),
])
def test_failed_claim_names_its_line(isolate, step, message):
    trace = trace_of(isolate, TABLE + step, status=1)
    assert trace["problems"] == [{"line": 3, "message": message}]


def test_unclaimed_error_fails_nothing(isolate):
    assert trace_of(isolate, "select 1 / 0; -- T1")["steps"][0]["sqlstate"] == "22012"


def test_claimed_unknown_name_is_no_typo(isolate):
    assert trace_of(isolate, "table nowhere; -- T1 error 42p01")["ok"]


@pytest.mark.parametrize("declaration, options, status", [
    ("P4", [], 0),
    ("P4", ["--isolation", "serializable"], 0),
    ("p4 at read committed", [], 0),
    ("P4 at repeatable read", [], 1),
    ("P4 at read committed, repeatable read", ["--isolation", "repeatable-read"], 1),
])
def test_declarations_hold_at_their_levels(isolate, declaration, options, status):
    text = f"-- @anomalies {declaration}\n{LOST_UPDATE}"
    trace = trace_of(isolate, text, *options, status=status)
    assert len(trace["problems"]) == status


def test_isolation_option_overrides_the_file(isolate):
    show = "select current_setting('transaction_isolation'), 'isolation level read committed'"
    trace = trace_of(isolate, f"""-- @isolation repeatable read
        {show}; -- T1
        BEGIN ISOLATION LEVEL READ COMMITTED; {show}; -- T2
        begin; set transaction isolation level repeatable read; {show}; -- T3
        """, "--isolation", "serializable")
    assert [step["rows"] for step in trace["steps"]] == \
        [[["serializable", "isolation level read committed"]]] * 3


def test_session_unit_joins_a_requests_transactions(isolate):
    split = LOST_UPDATE.replace("begin;", "select 1;").replace("commit;", "select 1;") \
        .replace(" blocks", "")
    assert trace_of(isolate, split)["anomalies"] == []
    (anomaly,) = trace_of(isolate, split, "--unit", "session", status=1)["anomalies"]
    assert (anomaly["code"], sorted(anomaly["cycle"])) == ("P4", ["T1", "T2"])


def opaque_skew(first_reads, second_reads):
    """Each session reads through a function that analysis cannot see into, and writes its row."""
    return TABLE + f"""
        create function same(a int, b int) returns bool language plpgsql
            as 'begin return a = b; end';
        begin; select n from t where same(id, {first_reads}); -- T1
        begin; select n from t where same(id, {second_reads}); -- T2
        insert into t values (3, 30); -- T1
        insert into t values (4, 40); -- T2
        commit; -- T1
        commit; -- T2"""


@pytest.mark.parametrize("reads, order", [((1, 2), ["T1", "T2"]), ((1, 3), ["T2", "T1"])])
def test_uncertain_anomaly_becomes_a_note_when_a_replay_matches(isolate, reads, order):
    trace = trace_of(isolate, opaque_skew(*reads))
    assert (trace["anomalies"], codes(trace["notes"])) == ([], ["G2"])
    assert (trace["replayed"], trace["serial_order"]) == (True, order)


def test_uncertain_anomaly_stands_when_no_replay_matches(isolate):
    trace = trace_of(isolate, opaque_skew(4, 3), status=1)
    assert [(a["code"], a["certain"]) for a in trace["anomalies"]] == [("G2", False)]
    assert (trace["serial_order"], trace["warnings"]) == (None, [])
    assert "It stands: in a replay" in isolate("run", "-", input=opaque_skew(4, 3)).stdout


def test_gap_in_the_recording_gives_no_verdict(isolate):
    trace = trace_of(isolate, TABLE + """
        begin; lock t in access share mode; prepare transaction 'early';
        select 1; -- T1""", status=3)
    assert not trace["complete"] and trace["serial_order"] is None
    assert trace["gaps"][0] in trace["problems"][0]["message"]


def test_schedule_that_ends_blocked_fails_and_lets_no_waiter_through(isolate):
    trace = trace_of(isolate, TABLE + """\
        begin; update t set n = 0 where id = 1; -- T1
        begin; update t set n = 0 where id = 2; update t set n = 0 where id = 1; -- T2
        update t set n = 99 where id = 2; -- T3
        commit; -- T2""", status=1)
    assert [step["state"] for step in trace["steps"]] == ["ended", "blocked", "blocked", "not run"]
    assert trace["problems"][0] == {
        "line": 4, "message": "the schedule ends with T2 blocked at step 2, waiting for T1"}
    assert trace["tables"] == {"t": [["1", "10"], ["2", "20"]]}


def test_open_and_prepared_transactions_are_rolled_back_with_a_warning(isolate):
    trace = trace_of(isolate, TABLE + """
        create table u (n int);
        begin; delete from t; alter table t add column m int; -- T1
        begin; lock u; insert into u values (1); prepare transaction 'it''s'; -- T2""")
    assert [warning["message"] for warning in trace["warnings"]] == [
        "T1 was left inside a transaction, which was rolled back",
        "the transaction 'it''s' was left prepared, and was rolled back"]
    assert trace["tables"] == {"t": [["1", "10"], ["2", "20"]], "u": []}


ENDLESS = "do $$ begin loop begin perform pg_sleep(1); " \
          "exception when query_canceled then null; end; end loop; end $$;"


@pytest.mark.parametrize("text, status, message", [
    ("create table a ();\ncreate table b (\n  n integr);\nselect 1; -- T1", 2,
     '000.sql:3: set-up: type "integr" does not exist'),
    ("begin;\nselect 1; -- T1", 2, "000.sql:1: the set-up leaves this transaction open"),
    ("select 1; -- T1\nselect\n  nme; -- T2", 2, '000.sql:3: step 2 (T2): column "nme" does not'),
    (TABLE + "copy t from stdin; -- T1", 2, "000.sql:3: step 1 (T1): a scenario has no data"),
    (TABLE + "copy t from stdin;\nselect 1; -- T1", 2, "000.sql:3: set-up: a scenario has no data"),
    (TABLE + "copy t to program 'true'; -- T1", 2, "--superuser"),
    (f"{ENDLESS} -- T1", 3, "000.sql:1: step 1 (T1): still running after 0.5 s"),
    (f"{ENDLESS}\nselect 1; -- T1", 3, "000.sql:1: set-up: still running after 0.5 s"),
    ("select generate_series(1, 1e15); -- T1", 3, "still running after 0.5 s"),
    ("select pg_terminate_backend(pg_backend_pid()); -- T1", 3, "step 1 (T1): lost the connection"),
])
def test_run_that_goes_wrong_says_why_and_spares_the_next(isolate, tmp_path, text, status, message):
    files = write_all(tmp_path, text, TABLE + "table t; -- T1")
    done = isolate("run", "--timeout", "0.5", "--format", "json", *files)
    assert done.returncode == status
    assert message in done.stderr
    assert [(trace["ok"], trace["complete"]) for trace in traces(done)] == \
        [(False, False), (True, True)]


def test_copy_to_the_client_gives_rows(isolate):
    step = trace_of(isolate, TABLE + "copy t to stdout; -- T1")["steps"][0]
    assert (step["tag"], step["rows"]) == ("COPY 2", [["1\t10"], ["2\t20"]])


def test_rows_past_the_limit_are_counted(isolate):
    trace = trace_of(isolate, "create table big as select generate_series(1, 2500);\n"
                              "table big; -- T1")
    assert (len(trace["steps"][0]["rows"]), trace["steps"][0]["row_count"]) == (1000, 2500)
    assert (len(trace["tables"]["big"]), trace["row_counts"]) == (1000, {"big": 2500})


def test_the_most_sessions_can_connect(isolate):
    text = "".join(f"begin; select pg_advisory_xact_lock(1); -- T{n}\n" for n in range(1, 33)) \
        + "".join(f"commit; -- T{n}\n" for n in range(1, 33))
    assert sum(step["blocked"] for step in trace_of(isolate, text)["steps"]) == 31


@pytest.mark.parametrize("arguments, message", [
    (["run", "missing.sql"], "missing.sql: no such file"),
    (["run", "/dev/zero"], "at most 16 MB"),
    (["run", "common"], "holds no scenario"),
    (["run", "--isolation", "snapshot"], 'unknown isolation level "snapshot"'),
    (["run", "--unit", "request"], 'unknown unit "request"'),
    (["run", "--format", "xml"], 'unknown format "xml"'),
    (["run", "--timeout", "0"], "--timeout must be above 0"),
    (["run", "--colour"], "--colour"),
    (["run", "-o", "/nonexistent/report"], "could not write /nonexistent/report"),
    (["run", "--pg-config", "/nonexistent"], "--pg-config"),
    (["run", "-d", "hots=x"], "bad connection string"),
    (["matrix", "--format", "dot"], "cannot be written as dot"),
    (["walk"], 'unknown command "walk"'),
    (["exlpore"], 'did you mean "explore"?'),
    (["run", "lost-updat"], 'did you mean "lost-update"?'),
    (["run", "hermitage/lost-update.sql"], 'did you mean "lost-update"?'),
    (["explore", "lost-update", "-j0"], "-j takes a number from 1"),
    (["run", "-vo/nonexistent/report"], "could not write /nonexistent/report"),
    (["run", "-vo", "/nonexistent/report"], "could not write /nonexistent/report"),
    (["run", "--unit", "-ox"], 'unknown unit "-ox"'),
    (["run", "--", "-ox"], "-ox: no such file"),
    (["explore", "lost-update", "-v"], "Unknown option -v"),
    (["fix", "lost-update", "--format", "html"], "choose text or json"),
    (["run", "--locks", "--format", "dot"], "takes no --locks"),
    (["lint", "-d", "x"], "Unknown option -d"),
    (["list", "--timeout", "1"], "Unknown option --timeout"),
    (["explore", "lost-update", "--save", "bug.sql"], "could not be read back"),
    (["shrink", "lost-update", "--save", "/nonexistent/x.yaml"], "there is no directory"),
    (["step", "lost-update", "--permutation", "1"], "only a spec has any"),
    (["step", "test/specs/markers.spec", "--permutation", "7"], "no permutation 7"),
])
def test_bad_usage(isolate, arguments, message):
    done = isolate(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
