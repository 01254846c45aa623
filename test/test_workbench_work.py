"""The workbench acts on what the user has, says what the command line says, and loses nothing."""

import json
import signal
import time

import pytest

from harness import ROOT
from harness.schema import embedded
from harness.workbench import Refused, Workbench

LOST_UPDATE = (ROOT / "scenarios/hermitage/lost-update.sql").read_text()


def serve(isolate, directory):
    return Workbench(isolate.command("serve", "--port", 0, "--store", directory / "workbench.db"))


@pytest.fixture(scope="module")
def bench(isolate, tmp_path_factory):
    workbench = serve(isolate, tmp_path_factory.mktemp("store"))
    yield workbench
    workbench.stop()


def finish(bench, kind, **arguments):
    job = bench.call(kind, **arguments)
    while job["state"] == "running":
        time.sleep(0.02)
        job = bench.call("job", job=job["job"])
    return job


def test_a_run_keeps_its_revision_and_a_search_has_the_command_lines_verdict(isolate, bench):
    bench.call("save", name="edited", text=LOST_UPDATE)
    run = bench.call("run", scenario="saved/edited")["run"]
    bench.call("save", name="edited", text=LOST_UPDATE.replace("1; -- T", "1 for update; -- T", 2))
    result = finish(bench, "explore", **bench.call("recall", run=run)["request"])["result"]
    told = json.loads(isolate("explore", "--all", "--format", "json", "lost-update").stdout)
    assert (result["violations"], [each["code"] for each in result["declared"]]) == ([], ["P4"])
    assert result["verdict"][1:] == told["verdict"][1:]


def test_shrink_keeps_the_violation_that_it_is_given(bench):
    text = "-- @always select n < 2 from t\n-- @always select n < 1 from t\n" + """
        create table t as select 0 as n;
        update t set n = n + 1; -- T1
        update t set n = n + 1; -- T2
    """
    codes = [each["code"] for each in finish(bench, "explore", text=text)["result"]["violations"]]
    assert len(codes) == 2
    for code in codes:
        assert finish(bench, "shrink", text=text, to=code)["result"]["failure"]["code"] == code


def test_shrink_tells_a_wait_that_never_ends_from_a_deadlock(bench):
    text = """create table t as select generate_series(1, 2) as id;
        begin; delete from t where id = 1; -- T1
        begin; delete from t where id = 2; -- T2
        delete from t where id = 1; -- T2
        delete from t where id = 2; -- T1
    """
    assert [finish(bench, "shrink", text=text, to=name)["result"]["failure"]["title"]
            for name in ("hang", "40P01")] == ["a wait that never ends", "deadlock"]


def test_a_composed_run_is_judged_and_history_has_its_verdict(bench):
    for arguments, label, words in [
            ({"scenario": "deadlocks/opposite-order.yaml"}, "ok", "1 deadlock"),
            ({"scenario": "deadlocks/opposite-order.yaml", "schedule": [1, 2, 3, 4, 5, 6]},
             "FAILED", "victim of a deadlock"),
            ({"text": LOST_UPDATE, "schedule": [2, 1, 3, 4, 5, 6, 7, 8]}, "FAILED", "lost update"),
            ({"text": "select 1; -- T1 blocks"}, "FAILED", "should block")]:
        verdict = bench.call("run", **arguments)["trace"]["verdict"]
        outcome = bench.call("history")["runs"][0]["summary"]["outcome"]
        assert outcome in verdict and outcome["label"] == label and words in outcome["text"]


def test_a_search_as_html_says_that_a_declared_anomaly_is_declared(isolate):
    [trace] = embedded(isolate("explore", "lost-update", "--format", "html").stdout)["scenarios"]
    assert trace["verdict"] == [{"label": "ok", "text": "lost update (P4), as declared"}]
    assert "does not declare" not in json.dumps(trace)


@pytest.mark.parametrize("scenario", ["hermitage/lost-update.sql", "applications/oversell.yaml"])
def test_a_counterexample_is_expected_to_show_what_its_scenario_declares(bench, scenario):
    def labels(job, violation):
        run = bench.call("run_found", text=violation["scenario"], job=job["job"])
        assert bench.call("recall", run=run["run"])["request"]["job"] == job["job"]
        return {line["label"] for line in run["trace"]["verdict"]}

    job = finish(bench, "explore", scenario=scenario)
    violation = job["result"]["declared"][-1]
    assert labels(job, violation) == {"ok"}
    assert labels(finish(bench, "explore", text=violation["scenario"]), violation) == {"FAILED"}


PAUSED = """
setup: create table t (n int)
steps:
- {session: A, sql: insert into t values (1); table t; table t, pause: after statement 1}
- {session: B, sql: table t}
- {resume: A, pause: after statement 2}
- resume: A
- {session: B, sql: table t}
"""
TYPED = {"session": "C", "sql": "select 3"}


@pytest.mark.parametrize("schedule, order", [
    ([TYPED, 1, 2, 3], "C A B A A B"), ([1, TYPED, 2, 3], "A C B A A B"),
    ([1, 2, TYPED, 3], "A B C A A B"), ([1, 2, {**TYPED, "resumed": 1}, TYPED, 3], "A B A C C A B"),
    ([1, 2, {**TYPED, "resumed": 9}, 3], "A B A A C B"), ([1, 2, 3, TYPED], "A B A A B C"),
    ([2, 1, 3], "B A B")])
def test_typed_sql_keeps_the_pauses_and_so_does_the_composed_text(bench, schedule, order):
    composed = bench.call("compose", text=PAUSED, schedule=schedule)["text"]
    for run in bench.call("run", text=PAUSED, schedule=schedule), bench.call("run", text=composed):
        steps, events = run["trace"]["steps"], run["trace"]["events"]
        assert [steps[event["step"] - 1]["session"] for event in events
                if event["event"] in ("sent", "resumed")] == order.split()


def test_mixed_levels_are_not_the_strongest(bench):
    assert bench.call("run", scenario="serializable/mixed-levels.yaml")["trace"][
        "level"] == bench.call("history")["runs"][0]["summary"]["level"] == "mixed levels"
    assert "level" not in bench.call("run", text="table missing;\nselect 1; -- T1")["trace"]


def test_a_value_may_be_guessed_in_any_fair_spelling(bench):
    text = "".join(f"select {value}; -- T1\n" for value in ["true", "10.50", "'t'", "null"])
    assert [step["answers"] for step in bench.call("run", text=text)["trace"]["steps"]] == [
        ["t", "true"], ["10.50", "10.5"], ["t", "'t'"], ["null"]]


def test_an_error_does_not_quote_the_steps_comment(bench):
    typed = {"session": "T1", "sql": "select 'open"}
    [step] = bench.call("run", text=LOST_UPDATE, schedule=[typed])["trace"]["steps"]
    assert step["message"] == 'unterminated quoted string at or near "\'open"'


def test_each_editor_has_a_draft_of_its_own(bench):
    def draft(editor, **change):
        bench.call("draft", scenario="saved/two", editor=editor, **change)
        return [each["text"] for each in bench.call("drafts", scenario="saved/two")["drafts"]]

    assert draft("a", text="one") == ["one"]
    assert draft("b", text="two") == ["two", "one"]
    assert draft("b") == ["one"]
    assert draft("c", text="one more", replaces="one") == ["one more"]
    assert draft("a", text="one again", replaces="one") == ["one again", "one more"]


def test_a_deleted_scenario_says_so_and_does_not_run(bench):
    bench.call("save", name="gone", text=LOST_UPDATE)
    bench.call("delete", scenario="saved/gone")
    assert bench.call("read", scenario="saved/gone")["deleted"]
    with pytest.raises(Refused, match="is in the bin"):
        bench.call("run", scenario="saved/gone")


def test_pasted_sql_keeps_its_comments_and_none_becomes_a_tag(bench):
    script = "-- T2\n/* one */ begin; -- blocks\n-- three\nselect 1; /* four */\n-- five"
    text = bench.call("assemble", setup="select 0; -- T1 zero", sessions=[script])["text"]
    assert text == ("-- T1 zero\nselect 0;\n\n/* T2 */\n/* one */\n-- blocks\nbegin; -- T1\n"
                    "-- three\n/* four */\nselect 1; -- T1\n-- five\n")
    outline = bench.call("check", text=text)["outline"]
    assert (outline["setup"], outline["sessions"]) == (["select 0;"], ["T1"])
    with pytest.raises(Refused, match="no session has a statement"):
        bench.call("assemble", setup="", sessions=["", " -- nothing"])


TABLE = "create table t (n int)"
HEADED = "-- Session 1\nbegin;\ntable t;\n-- Session 2\ndelete from t;\n"
TRANSCRIPT = ("-- session 1\ndb=> begin;\nBEGIN\ndb=*> table t;\n n\n---\n(0 rows)\n\n"
              "-- session 2\ndb=> delete from t;\nDELETE 0\n")


@pytest.mark.parametrize("script", [
    HEADED, TRANSCRIPT, "begin; -- A\ntable t; -- A\ndelete from t; -- B",
    "begin; -- S1\ntable t; -- s1\ndelete from t; -- S2"])
def test_pasted_sql_that_names_its_sessions_keeps_them(bench, script):
    for setup, sessions in [(TABLE, [script, ""]), (f"{TABLE};\n{script}", ["", " "]),
                            (TABLE, ["", "\ufeff" + script.replace("\n", "\r\n")])]:
        text = bench.call("assemble", setup=setup, sessions=sessions)["text"]
        outline = bench.call("check", text=text)["outline"]
        first, second = outline["sessions"]
        assert outline["setup"] == [f"{TABLE};"]
        assert [(step["session"], step["sql"]) for step in outline["steps"]] == [
            (first, "begin;"), (first, "table t;"), (second, "delete from t;")]


def test_pasted_sql_of_two_sessions_never_becomes_one(bench):
    faulty = HEADED.replace("table t;", "table t")
    text = bench.call("assemble", setup="", sessions=[faulty])["text"]
    [problem] = bench.call("check", text=text)["problems"]
    assert problem["line"] == 4 and "a semicolon is missing" in problem["message"]
    with pytest.raises(Refused, match="T2 has the SQL of several sessions"):
        bench.call("assemble", setup="", sessions=["select 1", HEADED])


@pytest.mark.parametrize("name, text, saved, ending", [
    ("a.SQL", "select 1 as\nsteps ::int; -- T1", "a.SQL", ".sql"),
    ("b.yml", "  steps: [{session: A, sql: select 1}]", "b.yml", ".yaml"),
    ("c.spec", 'session "a b" step "c d" { select 1; }', "c.spec", ".spec"),
    ("d.yaml", '{"steps": [{"session": "A", "sql": "select 1"}]}', "d", ".json")])
def test_a_files_ending_picks_its_format_and_comes_back(bench, name, text, saved, ending):
    scenario = bench.call("import", name=name, text=text)["scenario"]
    checked = bench.call("check", scenario=scenario, text=text)
    assert (scenario, checked["ending"]) == (f"saved/{saved}", ending)
    assert len(checked["outline"]["steps"]) == 1


def test_jobs_outlast_a_restart_with_their_time_and_outcome(isolate, tmp_path):
    endless = "create table t as select 0::numeric as n;\n" + "".join(
        f"update t set n = n * 7 + {session}; -- T{session}\n" for session in range(1, 13))
    first = serve(isolate, tmp_path)
    try:
        done = finish(first, "explore", text=LOST_UPDATE)
        first.call("explore", text=endless)
    finally:
        first.stop(signal.SIGINT)
    second = serve(isolate, tmp_path)
    try:
        stopped, listed = second.call("jobs")["jobs"]
        assert second.call("job", job=done["job"]) == done
        assert (listed["outcome"], listed["time"]) == (done["result"]["verdict"][-1], done["time"])
        assert stopped["state"] in ("stopped", "failed")
        assert second.call("explore", text=LOST_UPDATE)["job"] == 3
    finally:
        second.stop()
