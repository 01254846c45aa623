"""isolate fix: the remedies that it lists hold, and those that do not are not listed."""

import json

import pytest

from harness import cases
from harness.scenario import DEADLOCK, LOST_UPDATE, TABLE, trace_of, traces
from test_explore import INCREMENT, explore, scenario

BOTH_COUNT = [{"eventually": "SELECT n = 12 FROM t WHERE id = 1"}]


@pytest.fixture(scope="module")
def fix(isolate):
    def fix(text, *options, status=0):
        done = isolate("fix", "-", "--format", "json", *options, input=text)
        assert done.returncode == status, done.stderr + done.stdout
        return json.loads(done.stdout)

    return fix


def by_kind(remedies):
    return {remedy["kind"]: remedy for remedy in remedies}


def changed(remedy):
    return sorted({change["text"] for change in remedy["changes"]})


def test_wider_remedies_get_a_small_budget_once_one_holds(fix):
    """Under one lock, the eight sessions have 20,160 orders."""
    others = [[f"SELECT {i}"] * 5 for i in range(6)]
    found = fix(scenario(INCREMENT, INCREMENT, *(["BEGIN", *sqls, "COMMIT"] for sqls in others)))
    last_resort = by_kind(found["rejected"])["global-lock"]
    assert found["remedies"][0]["kind"] == "atomic-update"
    assert last_resort["verdict"] == "undecided" and last_resort["runs"] <= 25000 // 50


@pytest.mark.parametrize("file", cases.ANOMALOUS)
def test_each_anomalous_case_is_found_and_fixed(isolate, fix, file):
    text = cases.one_after_the_other(file)
    assert explore(isolate, text, status=1)["violations"][0]["kind"] == "anomaly"

    narrowest = fix(text)["remedies"][0]
    assert not narrowest["last_resort"]
    assert explore(isolate, narrowest["scenario"], status=0)["declared"] == []


def test_remedies_come_best_first_with_their_price_and_run(isolate, fix, tmp_path):
    result = fix(scenario(INCREMENT, INCREMENT, invariants=BOTH_COUNT),
                 "--save", tmp_path / "best.yaml", "--save-all", tmp_path / "all")
    wait, retry = ({"waits": 1, "retries": retries, "deadlocks": 0} for retries in (0, 1))
    assert [(each["kind"], each["price"], each["last_resort"]) for each in result["remedies"]] == [
        ("atomic-update", wait, False), ("row-lock", wait, False),
        ("advisory-lock", wait, False),
        ("repeatable-read", retry, False), ("serializable", retry, False),
        ("global-lock", wait, True)]
    assert result["caveats"] == []
    assert (tmp_path / "best.yaml").read_text() == result["remedies"][0]["scenario"]

    runs = isolate("run", tmp_path / "all", "--format", "json")
    assert runs.returncode == 0
    assert [min(trace["tables"]["t"]) for trace in traces(runs)] == [["1", "12"]] * 6
    explore(isolate, result["remedies"][0]["scenario"], "--no-reduce", status=0)


def test_a_literal_write_gets_a_caveat(isolate):
    done = isolate("fix", "-", input=LOST_UPDATE)
    text = " ".join(done.stdout.split())
    assert done.returncode == 0
    assert (":6 (T2) - select n from t where id = 1; "
            "+ select n from t where id = 1 for update;") in text
    assert "No step uses what is read at T1 line 5, T2 line 6" in text
    assert "3. " in text and "4. " not in text and "The order that fails" not in text


@pytest.mark.parametrize("read, locked", [
    ("SELECT n FROM t WHERE id = 1 -- why; FOR UPDATE",
     "SELECT n FROM t WHERE id = 1 FOR UPDATE -- why; FOR UPDATE"),
    ("/* ( */ select n from t where id = 1 /* ; */ ;;",
     "/* ( */ select n from t where id = 1 for update /* ; */ ;;"),
    ("SELECT n, $a$);$$ for share$a$, E'\\');', ''')' AS \"(select\" FROM t WHERE id = 1 LIMIT 1",
     "{} FOR UPDATE"),
    ("SELECT n AS returning, extract(day FROM date '2000-01-01') FROM t WHERE id = 1",
     "{} FOR UPDATE"),
    ("SELECT (SELECT n FROM t WHERE id = 1)", "SELECT (SELECT n FROM t WHERE id = 1 FOR UPDATE)"),
    ("WITH r AS (SELECT n FROM t WHERE id = 1) SELECT n FROM r",
     "WITH r AS (SELECT n FROM t WHERE id = 1 FOR UPDATE) SELECT n FROM r"),
    ("SELECT n FROM t WHERE id = 1 FOR KEY SHARE OF t",
     "SELECT n FROM t WHERE id = 1 FOR UPDATE OF t"),
])
def test_the_lock_goes_where_the_server_reads_it(fix, read, locked):
    session = ["BEGIN", {"sql": read, "into": "n"}, *INCREMENT[2:]]
    remedies = by_kind(fix(scenario(session, session, invariants=BOTH_COUNT))["remedies"])
    assert changed(remedies["row-lock"]) == [locked.replace("{}", read)]


@pytest.mark.parametrize("read", [
    "SELECT max(n) FROM t WHERE id = 1",
    "SELECT n FROM t WHERE id = 1 UNION SELECT n FROM t WHERE id = 0"])
def test_a_read_that_cannot_lock_gets_a_lock_before_it(fix, read):
    session = ["BEGIN", {"sql": read, "into": "n"}, *INCREMENT[2:]]
    result = fix(scenario(session, session))
    assert "SELECT 1 FROM t WHERE id = 1 FOR UPDATE" in changed(
        by_kind(result["remedies"])["row-lock"])


def test_a_key_stays_text_in_the_name_of_a_lock(fix):
    setup = ["CREATE TABLE t (id text PRIMARY KEY, n int)",
             "INSERT INTO t VALUES ('a'')); -- :n \\', 1)"]
    session = ["BEGIN", {"sql": "SELECT n FROM t", "into": "n"},
               "UPDATE t SET n = :n + 1", "COMMIT"]
    assert "advisory-lock" in by_kind(fix(scenario(session, session, setup=setup))["remedies"])


def test_a_remedy_grows_to_cover_each_further_race_and_leaves_the_rest_alone(fix):
    other = [json.loads(json.dumps(step).replace("id = 1", "2 = id")) for step in INCREMENT]
    remedies = by_kind(fix(scenario(INCREMENT, INCREMENT, other, other, ["SELECT 1"]),
                           "--max-runs", 150)["remedies"])
    assert changed(remedies["row-lock"]) == [
        f"SELECT n FROM t WHERE {row} FOR UPDATE" for row in ("2 = id", "id = 1")]


def test_a_row_lock_goes_on_the_statement_whatever_its_literals(fix):
    other = ["BEGIN", "SELECT n FROM t WHERE id = 2", "SELECT id FROM t WHERE id = 2", "COMMIT"]
    remedies = by_kind(fix(scenario(INCREMENT, INCREMENT, other))["remedies"])
    assert changed(remedies["row-lock"]) == [
        f"SELECT n FROM t WHERE id = {i} FOR UPDATE" for i in (1, 2)]


def test_an_advisory_lock_is_taken_only_by_those_who_collide(fix):
    text = scenario(INCREMENT, INCREMENT, ["UPDATE t SET n = 0 WHERE id = 2"])
    remedies = by_kind(fix(text)["remedies"])
    assert [change["session"] for change in remedies["advisory-lock"]["changes"]] == ["S1", "S2"]
    assert changed(remedies["advisory-lock"]) == [
        "SELECT pg_advisory_xact_lock(hashtext('t.id=' || 1))"]
    assert "S3" in [change["session"] for change in remedies["global-lock"]["changes"]]


def test_write_skew_at_repeatable_read_needs_a_lock_with_retry_or_one_before_begin(fix):
    sessions = [["BEGIN", "SELECT n FROM t ORDER BY id", f"UPDATE t SET n = 0 WHERE id = {i}",
                 "COMMIT"] for i in (1, 2)]
    remedies = by_kind(fix(scenario(*sessions), "--isolation", "repeatable read")["remedies"])
    assert list(remedies)[-3:] == ["serializable", "advisory-lock", "global-lock"]
    assert "retry: 3" in changed(remedies["row-lock"])
    assert remedies["advisory-lock"]["changes"][0]["action"] == "before"
    assert remedies["advisory-lock"]["price"]["retries"] == 0
    assert "isolation: repeatable read" in remedies["advisory-lock"]["scenario"]


def test_a_rollback_that_answers_a_deadlock_becomes_a_commit(isolate, fix):
    result = fix(DEADLOCK)
    retry = by_kind(result["remedies"])["retry"]
    assert (result["failure"]["kind"], retry["price"]["deadlocks"]) == ("deadlock", 1)
    trace = trace_of(isolate, retry["scenario"])
    assert [each["status"] for each in trace["transactions"]].count("committed") == 2
    assert "T2 line 7" in result["caveats"][0]
    assert "serializable" not in by_kind(result["remedies"] + result["rejected"])


@pytest.mark.parametrize("invariants", [[], BOTH_COUNT])
def test_a_serialization_failure_with_no_retry_is_lost_work(fix, invariants):
    text = scenario(INCREMENT, INCREMENT, isolation="repeatable read", invariants=invariants)
    result = fix(text)
    assert result["failure"]["kind"] == ("invariant" if invariants else "error")
    assert "retry" in by_kind(result["remedies"])


def test_a_remedy_under_which_a_transaction_fails_for_good_does_not_hold(fix):
    """NOWAIT gives no anomaly at any level, but the loser's work is gone."""
    session = ["BEGIN", {"sql": "SELECT n FROM t WHERE id = 1 FOR UPDATE NOWAIT", "into": "n",
                         "expect": "error 55P03"}, *INCREMENT[2:]]
    result = fix(scenario(session, session))
    assert list(by_kind(result["remedies"])) == ["advisory-lock", "global-lock"]
    assert "55P03" in by_kind(result["rejected"])["serializable"]["reason"]


def test_a_search_cut_short_proves_no_remedy(fix):
    text = scenario(*[[*INCREMENT[:2], f"UPDATE t SET n = :n + {i} WHERE id = 1", "COMMIT"]
                      for i in (1, 2, 3, 4)])
    result = fix(text, "--max-runs", 8, "--jobs", 1, status=3)
    assert (result["failure"]["code"], result["remedies"], result["complete"]) == ("P4", [], False)
    assert {remedy["verdict"] for remedy in result["rejected"]} == {"undecided"}


def test_an_invariant_that_breaks_with_no_race_is_not_called_fixed(fix, tmp_path):
    result = fix("-- @eventually select n = 99 from t where id = 1\n" + LOST_UPDATE,
                 "--save", tmp_path / "none.yaml", status=1)
    assert result["remedies"] == [] and not (tmp_path / "none.yaml").exists()
    assert "one after the other" in result["incurable"][0]
    assert by_kind(result["rejected"])["row-lock"]["verdict"] == "partial"


def test_added_steps_change_no_condition_and_no_count_of_commits(fix):
    session = ["SELECT FROM t WHERE id = 3",
               {"sql": "INSERT INTO t VALUES (3, 0)", "when": ":row_count = 0"}]
    once = [{"eventually": "SELECT count(*) = 3 AND cardinality(:committed) = 3 FROM t"}]
    result = fix(scenario(session, session, invariants=once))
    assert "advisory-lock" in by_kind(result["remedies"])


def test_a_barrier_that_forces_the_race_gives_way_to_a_lock(fix):
    session = [*INCREMENT[:2], {"sql": INCREMENT[2], "barrier": "read"}, "COMMIT"]
    remedies = by_kind(fix(scenario(session, session, invariants=BOTH_COUNT))["remedies"])
    assert "barrier:" not in remedies["row-lock"]["scenario"]
    assert "barrier: read" in remedies["serializable"]["scenario"]


def test_a_request_split_over_transactions_is_locked_as_a_whole(fix):
    session = [*INCREMENT[:2], "COMMIT", "BEGIN", *INCREMENT[2:]]
    result = fix(scenario(session, session), "--unit", "session")
    assert list(by_kind(result["remedies"])) == ["atomic-update", "advisory-lock", "global-lock"]
    assert "unit: session" in result["remedies"][0]["scenario"]


def test_a_spec_is_fixed_with_its_sessions_set_ups(isolate, tmp_path):
    spec = tmp_path / "lost.spec"
    spec.write_text(f"setup {{ {TABLE} }}\nteardown {{ drop table t; }}\n" + "".join(
        f"session s{i}\nsetup {{ begin; }}\nstep r{i} {{ select n from t where id = 1; }}\n"
        f"step w{i} {{ update t set n = {i} where id = 1; }}\nteardown {{ commit; }}\n"
        for i in (1, 2)))
    assert isolate("fix", tmp_path, "--save", tmp_path / "fixed.yaml").returncode == 0
    assert "for update" in (tmp_path / "fixed.yaml").read_text()
    assert isolate("explore", tmp_path / "fixed.yaml").returncode == 0


def test_a_sound_scenario_has_nothing_to_fix(fix):
    result = fix(scenario(*[["UPDATE t SET n = n + 1 WHERE id = 1"]] * 2))
    assert (result["failure"], result["remedies"], result["complete"]) == (None, [], True)
