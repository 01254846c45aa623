"""The .yaml format at work: claims, variables, conditions, barriers, retries and invariants."""

import json
import subprocess
import textwrap

import pytest

from harness import ROOT
from harness.scenario import LOST_UPDATE, TABLE, codes, trace_of, traces

SETUP = "setup: |\n" + textwrap.indent(TABLE, "  ")
AGE = (ROOT / "test/scenarios/age.yaml").read_text().split("    broken: true")[0]


def step(session, sql, **keys):
    return {"session": session, "sql": sql, **keys}


def scenario(*steps, **keys):
    return json.dumps({"setup": TABLE, "steps": steps, **keys}, indent=1)


def problems(trace):
    return [problem["message"] for problem in trace["problems"]]


def sent(trace):
    return [event["step"] for event in trace["events"] if event["event"] == "sent"]


def test_a_lost_update_breaks_the_invariant_and_a_retry_keeps_it(isolate):
    lost = trace_of(isolate, AGE + "anomalies: [P4]", status=1)
    assert lost["tables"] == {"users": [["1", "11"]]}
    assert [invariant["holds"] for invariant in lost["invariants"]] == [False]
    assert len(lost["problems"]) == 1

    kept = trace_of(isolate, AGE + "retry: 1", "--isolation", "repeatable read")
    assert kept["tables"] == {"users": [["1", "21"]]}
    assert sent(kept) == [1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 8]
    first, again = kept["steps"][5], kept["steps"][11]
    assert (first["blocked"], first["sqlstate"], first["values"]) == (True, "40001", {"age": "10"})
    assert (again["repeats"], again["attempt"], again["values"]) == (6, 2, {"age": "20"})


def test_each_wrong_claim_fails_with_what_happened(isolate):
    wrong = [
        ("select 1", "blocks", "should block, but did not"),
        ("select 1/0", "ok", "should succeed, but failed with 22012"),
        ("select 1/0", {"rows": []}, "should succeed, but failed with 22012"),
        ("select 1/0", "deadlock", "should fail with 40P01, but failed with 22012"),
        ("select 1", "timeout", "should time out, but succeeded"),
        ("update t set n = n", {"row_count": 1}, "should have a row count of 1, but had 2"),
        ("select id from t order by 1", {"rows": [2, 1]},
         "should return (2), (1), but returned (1), (2)"),
        ("select id from t", {"rows": [1, 1]}, "should return (1), (1), but returned (1), (2)"),
        ("select ''", {"rows": [[None]]}, "should return (NULL), but returned ('')"),
        ("select 't'", {"rows": [[True]]}, "should return (true), but returned (t)"),
        ("select 1, 2", {"rows": [[1]]}, "should return (1), but returned (1, 2)"),
    ]
    trace = trace_of(isolate, scenario(*[step("A", sql, expect=claim) for sql, claim, _ in wrong]),
                     status=1)
    assert problems(trace) == [f"step {n} {row[2]}" for n, row in enumerate(wrong, 1)]


def test_right_claims_pass(isolate):
    trace_of(isolate, SETUP + textwrap.dedent("""
        sessions: {A: , B: {settings: {lock_timeout: 400ms}}}
        steps:
          - {session: A, sql: select * from t, expect: {rows: [[2, 20], [1, 10]], row_count: 2}}
          - session: A
            sql: select true, null, 'null', ''
            expect: {rows: [[true, ~, "null", ""]]}
          - {session: A, sql: select 1/0, expect: {error: 22012}}
          - {session: A, sql: begin; delete from t, expect: [ok, row_count 2]}
          - {session: B, sql: delete from t, expect: timeout}
          - {session: A, sql: rollback}
          - {session: A, sql: select from t where false, expect: {rows: []}}
        """))


def test_ok_claims_no_wait_unless_it_blocks(isolate):
    def run(claim, status):
        return trace_of(isolate, scenario(
            step("A", "begin; lock t"), step("B", "table t", expect=claim), step("A", "commit")),
            status=status)

    assert problems(run("ok", 1)) == ["step 2 should not block, but did"]
    assert problems(run("blocks, ok", 0)) == []


def test_variables_keep_their_types_and_belong_to_their_session(isolate):
    trace_of(isolate, scenario(
        step("A", "select 7, 2, array[4, 5, 6], 'b'::mood", into=["a", "b", "list", "mood"]),
        step("B", "select 1 where false", into="a"),
        step("A", "select :a / :b, (:list)[1:2], ':a', $$:a$$, :a::text, :mood < 'a' -- :none",
             expect={"rows": [[3, "{4,5}", ":a", ":a", 7, True]]}),
        step("B", "select :a is null, :row_count, :sqlstate, :own + :all",
             expect={"rows": [[True, 0, "00000", 3]]}),
        step("B", "select $1 + $2, $3::date - 1", args=[1, 2.5, "2020-03-01"],
             expect={"rows": [[3.5, "2020-02-29"]]}),
        setup="create type mood as enum ('b', 'a')", variables={"all": 1, "own": 0},
        sessions={"A": None, "B": {"variables": {"own": 2}}}))


def test_a_value_never_becomes_sql(isolate):
    text = "'; DROP TABLE t; -- :x $1 \\"
    trace = trace_of(isolate, scenario(
        step("A", "select :text::text", args={"text": text}, into="x"),
        step("A", "insert into t values (3, length(:x)) returning :'x'", when=":x <> ''",
             expect={"rows": [[text]]}),
        invariants=[{"eventually": "select n = length(:A.x) from t where id = 3"}]))
    assert len(trace["tables"]["t"]) == 3


def test_conditions_skip_steps(isolate):
    text = scenario(
        step("A", "insert into t values (1, 0)"),
        step("A", "update t set n = 0 where id = 9", when=":sqlstate = '23505'"),
        step("A", "delete from t", when=":row_count > 0"),
        step("A", "delete from t", when="null"),
        step("A", "select n from t where id = 1", into="n"),
        step("A", "delete from t where id = 2", when=":n = 10;"))
    trace = trace_of(isolate, text)
    assert (sent(trace), trace["steps"][2]["state"]) == ([1, 2, 5, 6], "skipped")
    report = isolate("run", "-", input=text).stdout
    assert report.index("skipped: only when :row_count > 0") < report.index("select n from t")


def test_a_skipped_step_cannot_pass_its_claims(isolate):
    trace = trace_of(isolate, scenario(step("A", "select 1", when="false", expect="ok")), status=1)
    assert "was skipped" in problems(trace)[0]


@pytest.mark.parametrize("keys, invariant, complaint", [
    ({"when": "exists (table t)"}, "true", "only variables"),
    ({"when": "1"}, "true", "must be type boolean"),
    ({"into": "a, b"}, "true", "no column to put into :b"),
    ({}, "select count(*) from t", "must be true or false"),
    ({}, "select true from nowhere", '"nowhere" does not exist'),
    ({}, "with d as (delete from t returning 1) select true", "read-only"),
    ({}, "pg_read_file('PG_VERSION') <> ''", "permission denied"),
])
def test_logic_that_cannot_work_makes_the_file_bad(isolate, keys, invariant, complaint):
    text = scenario(step("A", "select 1", **keys), invariants=[{"always": invariant}])
    assert complaint in trace_of(isolate, text, status=2)["error"]


def test_a_barrier_holds_a_step_until_the_others_come(isolate):
    steps = [step("A", "select 1", barrier="x"), step("B", "select 2"),
             step("B", "select 3", barrier="x")]
    assert sent(trace_of(isolate, scenario(*steps))) == [2, 1, 3]

    crossed = [step(session, "select", barrier=name) for session, name in ["Ax", "Ay", "By", "Bx"]]
    assert 'held before step 1, at the barrier "x"' in problems(
        trace_of(isolate, scenario(*crossed), status=1))[0]


def test_retries_are_bounded_and_restore_variables(isolate):
    trace = trace_of(isolate, scenario(
        step("A", "select 5", into="n"), step("A", "begin"),
        step("A", "select :n + :attempt", into="n"),
        step("A", "do $$begin raise sqlstate '40P01'; end$$", expect="deadlock"),
        step("A", "commit"), retry=2))
    assert [s["rows"] for s in trace["steps"] if ":n" in s["sql"]] == [[["6"]], [["7"]], [["8"]]]
    assert (sent(trace)[-1], trace["steps"][4]["tag"]) == (5, "ROLLBACK")


def test_a_retry_never_repeats_what_has_committed(isolate):
    trace = trace_of(isolate, scenario(
        step("A", "begin; update t set n = n + 1 where id = 1; commit; begin"),
        step("A", "do $$begin raise sqlstate '40001'; end$$"), step("A", "rollback"), retry=2))
    assert ["1", "11"] in trace["tables"]["t"]
    assert "was not retried" in trace["warnings"][0]["message"]


def test_a_failed_commit_is_retried_and_invariants_disturb_nothing(isolate):
    steps = [step(session, sql, **keys) for sql, keys in [
        ("begin", {}), ("select sum(n) from t", {"into": "total"}),
        ("update t set n = :total where id = :id", {}), ("commit", {})] for session in "AB"]
    keys = {"isolation": "serializable", "retry": 1,
            "sessions": {"A": {"variables": {"id": 1}}, "B": {"variables": {"id": 2}}}}
    plain = trace_of(isolate, scenario(*steps, **keys))
    watched = trace_of(isolate, scenario(*steps, **keys, invariants=[
        {"always": "select n > 0 from t"}, {"eventually": ":committed = '{A,B}'"}]))
    assert plain["steps"][7]["sqlstate"] == "40001"
    assert plain["tables"] == {"t": [["1", "30"], ["2", "50"]]}
    assert {**watched, "invariants": []} == plain


def test_invariants_see_each_committed_state_and_never_wait(isolate):
    trace = trace_of(isolate, scenario(
        step("A", "begin; update t set n = -2"), step("A", "lock t"), step("A", "rollback"),
        step("B", "update t set n = -1 where id = 2"), step("B", "delete from t"),
        invariants=[{"never": "select * from t where n < 0"}, {"always": "select n < 99 from t"},
                    {"never": "exists (select from t where n = -2)"},
                    {"eventually": ":committed = '{B,B}'"}]), status=1)
    assert [(i["holds"], i["step"], i["row"], i["unchecked"]) for i in trace["invariants"]] == [
        (False, 4, ["2", "-1"], [2]), (False, 5, None, [2]), (True, None, None, [2]),
        (True, None, None, [])]
    assert "from being checked after step 2" in trace["warnings"][0]["message"]


def test_declarations_in_sql_comments_are_checked_at_each_level(isolate):
    head = "-- @anomalies P4 at read committed\n-- @eventually select n = 11 from t where id = 1\n"
    declared = head + "-- @broken at read committed\n" + LOST_UPDATE
    trace_of(isolate, declared)
    trace_of(isolate, declared, "--isolation", "serializable")
    assert "is broken at the end" in problems(trace_of(isolate, head + LOST_UPDATE, status=1))[0]
    assert "declared broken, but held" in problems(
        trace_of(isolate, "-- @always true\n-- @broken\nselect; -- T1", status=1))[0]


def test_the_serial_replay_follows_variables_conditions_and_retries(isolate):
    # The join may have discarded the rows, so only a replay can clear this cycle.
    read = "select count(*), 'a'::kind from t join u using (id) where n > 0"
    trace = trace_of(isolate, scenario(
        step("A", "begin"), step("A", read, into="count, kind"),
        step("A", "select fail()", when=":attempt = 1"),
        step("B", "begin"), step("B", read),
        step("B", "update t set n = 0 where id = 1"),
        step("A", "update t set n = :count where id = 2 and :kind = 'a'::kind", when=":count = 0"),
        step("A", "commit"), step("B", "commit"), retry=1,
        setup=TABLE + """create table u (id int); insert into u values (3); create type kind as
            enum ('a'); create function fail() returns void language plpgsql
            as $$begin raise sqlstate '40001'; end$$""",
        settings={"enable_nestloop": "off", "enable_mergejoin": "off"}))
    assert (trace["replayed"], len(codes(trace["notes"]))) == (True, 1)
    assert sorted(trace["serial_order"]) == ["A.2", "B"]


def test_sessions_have_their_own_level_and_settings(isolate):
    show = "select current_setting('transaction_isolation'), current_setting('work_mem')"
    trace_of(isolate, scenario(
        step("A", show, expect={"rows": [["serializable", "5MB"]]}),
        step("B", show, expect={"rows": [["repeatable read", "6MB"]]}),
        isolation="serializable", settings={"work_mem": "5MB"},
        sessions={"A": {}, "B": {"isolation": "repeatable read", "settings": {"work_mem": "6MB"}}}))
    bad = scenario(step("A", "select"), settings={"isolate.record": "off"})
    assert isolate("run", "-", input=bad).returncode == 2


def test_a_skip_is_shown_and_fails_nothing_unless_nothing_runs(isolate, tmp_path):
    (tmp_path / "a.yaml").write_text(scenario(step("A", "select"), requires={"server": 99}))
    (tmp_path / "b.sql").write_text("-- @requires superuser\nselect; -- T1")
    assert isolate("run", tmp_path).returncode == 3
    proved = subprocess.run(["prove", "--exec", " ".join(isolate.command("run", "--format", "tap")),
                             tmp_path / "a.yaml"], capture_output=True, text=True)
    assert proved.returncode == 0 and "Result: PASS" in proved.stdout
    done = isolate("run", tmp_path, "--superuser", "--format", "json")
    assert done.returncode == 0
    assert [(t["skipped"], t["ok"]) for t in traces(done)] == [(True, False), (False, True)]


def test_invariants_work_on_the_users_server(isolate, server, database):
    dbname = f"host={server.host} port={server.port} user={server.user} dbname={database.name}"
    done = isolate("run", "-d", dbname, "--superuser", "test/scenarios/age.yaml",
                   "test/scenarios/age-retried.yaml")
    assert done.returncode == 0, done.stdout + done.stderr
