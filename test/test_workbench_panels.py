"""What the page shows of a run is what the server held, and its verdict is the command line's."""

import json
import subprocess
from collections import Counter

import pytest

from harness import ROOT
from harness.schema import embedded
from harness.workbench import Workbench


@pytest.fixture(scope="module")
def bench(isolate, tmp_path_factory):
    store = tmp_path_factory.mktemp("store") / "workbench.db"
    workbench = Workbench(isolate.command("serve", "--port", 0, "--store", store))
    yield workbench
    workbench.stop()


@pytest.fixture(scope="module")
def library(bench):
    return {each["id"]: bench.call("run", scenario=each["id"])["trace"]
            for each in bench.call("list")["scenarios"] if not each["id"].startswith("mysql/")}


def panels(*traces):
    """For each trace, what the page holds in each frame."""
    return json.loads(subprocess.run(["node", ROOT / "client/web/page/test/panels.js"], text=True,
                                     input=json.dumps(traces), stdout=subprocess.PIPE,
                                     check=True).stdout)


def bag(rows):
    return Counter(map(tuple, rows))


def probed(bench, scenario, trace, probes):
    """Runs it with probes(session, table) after each step, for each of its tables."""
    tables = sorted({sheet["name"] for sheet in trace["sheets"]})
    schedule = []
    for step in trace["steps"]:
        if step["repeats"] is None and step["undoes"] is None:
            schedule += [step["number"], *(probes(step["session"], table) for table in tables)]
    # Not bench.call(): to hold such long traces to the schema takes as long as to run them.
    answer = bench.request("POST", "/api/run", json.dumps({"scenario": scenario,
                                                           "schedule": schedule}))
    return json.loads(answer.text)["result"]["trace"]


def readings(trace, frames):
    """Each probe that got its answer at once: its table, its step and its frame."""
    for frame in frames[1:]:
        step = trace["steps"][frame["step"] - 1]
        if "/* probe */" in step["sql"] and frame["ended"] and step["sqlstate"] is None:
            yield step["sql"].split()[-1], step, frame


def test_tables_agrees_with_a_select_after_every_step_of_the_library(bench, library):
    def probe(_, table):
        return {"session": "Probe", "sql": "set transaction isolation level read committed; lock "
                f"only {table} in access share mode nowait; /* probe */ table only {table}"}

    traces = [probed(bench, *each, probe) for each in library.items()]
    count = 0
    for trace, frames in zip(traces, panels(*traces)):
        for name, step, frame in readings(trace, frames):
            table, place = frame["tables"][name], (trace["source"], step["number"])
            assert (table["columns"], table["stale"]) == (step["columns"], False), place
            assert len(table["rows"]) + table["unlisted"] == step["row_count"], place
            assert step["row_count"] > len(step["rows"]) or bag(table["rows"]) <= bag(
                step["rows"]), place
            count += 1
    assert count > 800


def test_row_versions_agrees_with_each_sessions_own_select_in_the_library(bench, library):
    def probe(session, table):
        return {"session": session, "sql": f"/* probe */ table only {table}"}

    traces = [probed(bench, *each, probe) for each in library.items()]
    count = 0
    for trace, frames in zip(traces, panels(*traces)):
        for name, step, frame in readings(trace, frames):
            versions = [each for each in frame["versions"] if each["table"] == name]
            seen = bag(each["values"] for each in versions if each["seen"])
            hidden = bag(each["values"] for each in versions if not each["seen"])
            rows, place = bag(step["rows"]), (trace["source"], step["number"])
            if step["row_count"] == len(step["rows"]):
                assert seen <= rows and not (rows - seen) & hidden, place
                count += len(versions)
    assert count > 1500


@pytest.mark.parametrize("level", [None, "serializable"])
def test_each_verdict_is_the_command_lines(isolate, bench, library, level):
    def verdict(trace, source):
        return [(line["label"], line["text"].replace(source, "")) for line in trace["verdict"]]

    names = ["--isolation", level, "hermitage", "snapshots", "deadlocks"] if level else []
    for told in json.loads(isolate("run", "--format", "json", *names).stdout)["scenarios"]:
        shown = (bench.call("run", scenario=told["source"], isolation=level)["trace"] if level
                 else library[told["source"]])
        assert verdict(shown, shown["source"]) == verdict(told, told["source"])


DDL = """
create table t (id int primary key, a int, b text);
insert into t values (1, 1, 'x'), (2, 2, 'y');
update t set a = 10 where id = 1; -- T1
alter table t add c int default 7; -- T1
alter table t rename a to z; -- T1
alter table t drop b; -- T1
alter table t alter z type text using z || '!'; -- T1
begin; alter table t rename to u; -- T1
commit; -- T1
update u set c = 8 where id = 2; -- T1
drop table u; -- T1
"""


def test_tables_follows_ddl_in_the_workbench_and_in_a_report(isolate, bench):
    [reported] = embedded(isolate("run", "-", "--format", "html", input=DDL).stdout)["scenarios"]
    for frames in panels(bench.call("run", text=DDL)["trace"], reported):
        assert [" ".join(f"{name}({','.join(table['columns'])}) "
                         + " ".join(sorted(map(",".join, table["rows"])))
                         for name, table in frame["tables"].items()) for frame in frames] == [
            "t(id,a,b) 1,1,x 2,2,y", "t(id,a,b) 1,10,x 2,2,y", "t(id,a,b,c) 1,10,x,7 2,2,y,7",
            "t(id,z,b,c) 1,10,x,7 2,2,y,7", "t(id,z,c) 1,10,7 2,2,7", "t(id,z,c) 1,10!,7 2,2!,7",
            "t(id,z,c) 1,10!,7 2,2!,7", "u(id,z,c) 1,10!,7 2,2!,7", "u(id,z,c) 1,10!,7 2,2!,8", ""]


@pytest.mark.parametrize("ddl", [
    "drop table t; create table t as select 1 as id, 30 as n",
    "alter table t rename to u; create table t as select 1 as id, 30 as n",
    "alter table t alter n type bigint using n * 10"])
def test_row_versions_has_only_the_rows_of_the_table_as_it_is(bench, ddl):
    trace = bench.call("run", text=f"""
        create table t as select 1 as id, 2 as n;
        update t set n = 3; -- T1
        {ddl}; -- T1
        update t set n = n + 1; -- T1
    """)["trace"]
    [frames] = panels(trace)
    assert [[each["values"][1] for each in frames[frame]["versions"] if each["table"] == "t"]
            for frame in (1, 3)] == [["2", "3"], ["30", "31"]]


def test_a_locked_row_far_down_a_large_table_is_there_under_its_present_key(bench):
    trace = bench.call("run", text="""
        create table t (id int primary key, n int);
        insert into t select generate_series(1, 3000), 0;
        update t set id = 7000 where id = 2500; -- T1
        begin; select n from t where id = 7000; -- T1
        begin; update t set n = 1 where id = 7000; -- T2
        update t set n = 2 where id = 7000; -- T1
        commit; -- T2
        commit; -- T1
    """)["trace"]
    table = panels(trace)[0][4]["tables"]["t"]
    assert (table["locked"], len(table["rows"]) + table["unlisted"]) == ([["7000", "0"]], 3000)
    assert {lock["key"] for lock in trace["locks"] if lock["kind"] == "row"} == {"id=7000"}
    [anomaly] = trace["anomalies"]
    assert anomaly["key"] == "id=7000" and "2500" not in anomaly["explanation"]
