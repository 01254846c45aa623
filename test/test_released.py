"""What isolate 0.1 stored still opens whole. 0.1 itself wrote the files in released/."""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

import pytest

from harness import ROOT, schema
from harness.scenario import codes, traces
from harness.workbench import Workbench, released_store

SAVED_RUN = ROOT / "test/released/run-0.1.json"
SCENARIO = "lost-update"


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """A copy that the workbench does not touch."""
    path = released_store(tmp_path_factory.mktemp("copy"))
    with contextlib.closing(sqlite3.connect(path)) as store:
        yield store


@pytest.fixture(scope="module")
def bench(isolate, tmp_path_factory):
    path = released_store(tmp_path_factory.mktemp("released"))
    workbench = Workbench(isolate.command("serve", "--port", 0, "--store", path))
    yield workbench
    workbench.stop()


def members(value, path=""):
    """The path of each member, at any depth."""
    if isinstance(value, dict):
        return {path}.union(*(members(member, f"{path}.{name}") for name, member in value.items()))
    if isinstance(value, list):
        return {path}.union(*(members(item, path) for item in value))
    return {path}


def test_a_report_has_every_member_that_it_had(isolate):
    saved = schema.check("Commands", "run", json.loads(SAVED_RUN.read_text()))
    [today] = traces(isolate("run", SCENARIO, "--format", "json"))
    assert ".steps.rows" in members(today) >= members(saved["scenarios"][0])


def test_a_saved_report_can_be_compared_with_a_run_of_today(isolate):
    def differences(*options):
        today = isolate("run", SCENARIO, "--format", "json", *options).stdout
        done = isolate("diff", SAVED_RUN, "-", "--format", "json", input=today)
        [comparison] = json.loads(done.stdout)["comparisons"]
        assert comparison["complete"]
        return comparison["differences"]

    assert differences() == []
    assert differences("--isolation", "serializable")[0]["values"] == [["lost update (P4)"], []]


def test_scenarios_keep_their_revisions_drafts_and_place_in_the_bin(bench, stored):
    texts = [text for text, in stored.execute(
        "SELECT text FROM revision WHERE name = 'café' ORDER BY revision DESC")]
    listed = bench.call("list")
    assert listed["scenarios"][0]["id"] == listed["drafts"][0]["scenario"] == "saved/café"
    assert listed["bin"] == [{"name": "deleted", "revisions": 1}]
    assert [each["text"] for each in bench.call("revisions", scenario="saved/café")["revisions"]
            ] == texts and len(texts) == 2
    assert bench.call("read", scenario="saved/café") == {
        "text": texts[0], "draft": texts[0] + "select 'unsaved'; -- T1\n"}


def test_history_gives_each_run_as_it_was_and_goes_on_from_it(bench, stored):
    rows = stored.execute("SELECT run, time, summary, result FROM run ORDER BY run DESC").fetchall()
    assert bench.call("history")["runs"] == [
        {"run": run, "time": time, "summary": json.loads(summary)}
        for run, time, summary, _ in rows]
    for run, _, _, result in rows:
        recalled = bench.call("recall", run=run)
        if recalled["request"].get("scenario") == "saved/café":  # which gains its text of then
            assert recalled["trace"]["steps"][-1]["sql"] in recalled["request"].pop("text")
        assert recalled == {**json.loads(result), "run": run}
        page = schema.check("Pages", "run", schema.embedded(bench.call("report", run=run)["html"]))
        assert page["scenarios"] == [json.loads(result)["trace"]]

    again = bench.call("run", **bench.call("recall", run=1)["request"])
    assert (again["run"], codes(again["trace"]["anomalies"])) == (3, ["P4"])
    assert bench.call("diff", a=1, b=3)["comparisons"][0]["differences"] == []


MEMBERS = """
    SELECT pg_describe_object(classid, objid, 0),
           CASE classid WHEN 'pg_proc'::regclass THEN pg_get_functiondef(objid)
                        WHEN 'pg_class'::regclass THEN pg_get_viewdef(objid) END,
           (SELECT initprivs::text FROM pg_init_privs WHERE classoid = classid AND objoid = objid)
    FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
    WHERE extname = 'isolate' AND deptype = 'e' ORDER BY 1"""


def test_an_installed_extension_updates_to_a_fresh_one_and_keeps_its_grants(make_server):
    server = make_server()
    control = next(Path(server.host).parent.rglob("isolate.control"))
    shutil.copy(ROOT / "test/released/isolate--0.1.sql", control.parent)
    fresh, updated = server.create_database(), server.create_database()
    fresh.execute("CREATE EXTENSION isolate")
    updated.execute("""
        CREATE EXTENSION isolate VERSION '0.1';
        CREATE ROLE "a tester" LOGIN;
        CREATE ROLE stranger;
        CREATE VIEW codes AS
            SELECT code FROM isolate.anomalies UNION SELECT code FROM isolate.notes;
        GRANT USAGE ON SCHEMA isolate TO "a tester";
        GRANT SELECT ON ALL TABLES IN SCHEMA isolate, public TO "a tester";
        GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA isolate TO "a tester";""")
    assert updated.execute(MEMBERS) != fresh.execute(MEMBERS)

    updated.execute("ALTER EXTENSION isolate UPDATE")
    assert updated.execute(MEMBERS) == fresh.execute(MEMBERS)
    assert updated.execute(
        "SELECT has_function_privilege('stranger', 'isolate.get_findings()', 'EXECUTE')"
    ) == [(False,)]
    tester = updated.session(user="a tester")
    tester.execute("SELECT isolate.start()")
    assert tester.execute("TABLE codes") == []


def test_store_gets_its_version_and_a_newer_one_is_refused_untouched(isolate, tmp_path):
    path = released_store(tmp_path)
    assert isolate("mcp", "--store", path).returncode == 0
    with contextlib.closing(sqlite3.connect(path)) as store:
        assert store.execute("PRAGMA user_version").fetchall() == [(1,)]
        store.executescript("PRAGMA user_version = 2; PRAGMA journal_mode = DELETE; DROP TABLE bin")
    before = path.read_bytes()
    done = isolate("mcp", "--store", path)
    assert done.returncode == 3 and "a newer isolate wrote it" in done.stderr
    assert path.read_bytes() == before
