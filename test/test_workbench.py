"""The workbench's server: its guards, its store, and runs that happen at once."""

import http.client
import json
import os
import re
import signal
import socket
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness.schema import embedded
from harness.workbench import Refused, Workbench

WRITE_SKEW = "hermitage/write-skew.sql"
LOST_UPDATE = "hermitage/lost-update.sql"


def serve(isolate, store, *options, **environment):
    return Workbench(isolate.command("serve", "--port", 0, "--store", store, *options),
                     **environment)


@pytest.fixture(scope="module")
def bench(isolate, tmp_path_factory):
    workbench = serve(isolate, tmp_path_factory.mktemp("store") / "workbench.db")
    yield workbench
    workbench.stop()


@pytest.fixture
def home():
    """A TMPDIR for private clusters, which the server's user can enter."""
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o755)
        yield Path(directory)


@pytest.fixture
def start(isolate, tmp_path, home):
    """Starts a server on this test's own store, as often as it is called."""
    started = []

    def start_one(*options):
        started.append(serve(isolate, tmp_path / "workbench.db", *options, TMPDIR=str(home)))
        return started[-1]

    yield start_one
    for workbench in started:
        workbench.stop()


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def codes(run):
    return [anomaly["code"] for anomaly in run["trace"]["anomalies"]]


def finished(bench, number):
    return wait_for(lambda: (job := bench.call("job", job=number))["state"] != "running" and job)


def postmasters(home):
    return [int(path.read_text().split()[0]) for path in home.glob("*/data/postmaster.pid")]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.mark.parametrize("method, path", [("GET", "/"), ("GET", "/events"), ("POST", "/api/list")])
@pytest.mark.parametrize("credentials", [None, "Bearer " + "0" * 32, "Bearer short"])
def test_a_request_without_the_token_is_refused(bench, method, path, credentials):
    response = bench.request(method, path, Authorization=credentials)
    assert response.status == 401
    assert bench.token not in response.text and "hermitage" not in response.text


@pytest.mark.parametrize("header, value", [
    ("Origin", "http://example.com"), ("Origin", "null"), ("Origin", "http://127.0.0.1:1"),
    ("Host", "example.com"), ("Host", "127.0.0.1.example.com")])
def test_a_foreign_origin_or_host_is_refused_even_with_the_token(bench, header, value):
    before = bench.call("history")
    response = bench.request("POST", "/api/run", json.dumps({"scenario": WRITE_SKEW}),
                             **{header: value})
    assert response.status == 403
    assert bench.call("history") == before


def test_the_page_is_served_to_its_own_origin_under_a_strict_policy(bench):
    response = bench.request("GET", f"/?token={bench.token}", Authorization=None,
                             Origin=f"http://127.0.0.1:{bench.port}")
    policy = response.getheader("Content-Security-Policy")
    assert response.status == 200
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy and "*" not in policy


def test_it_listens_on_loopback_alone(bench):
    sockets = [line.split() for name in ("tcp", "tcp6") if Path("/proc/net", name).exists()
               for line in Path("/proc/net", name).read_text().splitlines()]
    assert [each[1] for each in sockets if each[3] == "0A"
            and each[1].endswith(f":{bench.port:04X}")] == [f"0100007F:{bench.port:04X}"]


def test_a_busy_port_is_named(isolate, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = isolate("serve", "--port", port, "--store", tmp_path / "workbench.db")
    assert result.returncode == 2
    assert f"could not listen on port {port}: Address already in use" in result.stderr


@pytest.mark.parametrize("command", ["serve", "mcp"])
@pytest.mark.parametrize("option", ["--format", "-o"])
def test_a_command_that_writes_no_report_refuses_its_options(isolate, command, option):
    result = isolate(command, option, "json")
    assert result.returncode == 2 and f"Unknown option {option}" in result.stderr


def test_an_oversized_request_is_refused_before_it_is_read(bench):
    assert bench.request("POST", "/api/check", **{"Content-Length": str(3 << 20)}).status == 413
    with pytest.raises((ConnectionError, http.client.HTTPException)):
        bench.request("POST", "/api/check", iter([b" " * (1 << 20)] * 3))
    assert bench.call("check", text="select 1; -- T1\n")["problems"] == []


@pytest.mark.parametrize("arguments, cause", [
    ({}, 'give either "scenario" or "text"'),
    ({"scenario": "scenarios/hermitage/write-skew.sql"}, "there is no scenario"),
    ({"scenario": 1}, 'needs "scenario" as a JSON string'),
    ({"scenario": WRITE_SKEW, "level": "x"}, 'no argument "level"'),
    ({"scenario": WRITE_SKEW, "isolation": "strict"}, "strict"),
    ({"scenario": WRITE_SKEW, "permutation": 1}, "no permutation 1"),
    ({"text": "session a step a1 { select 1; }", "permutation": 2}, "no permutation 2"),
    ({"scenario": WRITE_SKEW, "schedule": [9]}, "no step 9"),
    ({"scenario": WRITE_SKEW, "schedule": [1, 1]}, "twice"),
    ({"scenario": WRITE_SKEW, "schedule": [{"sql": "x"}]}, "item 1"),
    ({"scenario": WRITE_SKEW, "schedule": [{"session": "a'b", "sql": "x"}]}, "session's name"),
    ({"text": "select 1; -- T1\nselect 2;"}, "untitled:2:")])
def test_bad_arguments_get_their_cause(bench, arguments, cause):
    with pytest.raises(Refused, match=re.escape(cause)):
        bench.call("run", **arguments)


def test_a_level_or_a_move_removes_write_skew(bench):
    assert codes(bench.call("run", scenario=WRITE_SKEW)) == ["G2-item"]
    failed = bench.call("run", scenario=WRITE_SKEW, isolation="serializable")["trace"]
    assert (failed["anomalies"], failed["steps"][7]["sqlstate"]) == ([], "40001")
    moved = bench.call("run", scenario=WRITE_SKEW, schedule=[1, 2, 3, 5, 7, 4, 6, 8])["trace"]
    assert moved["ok"] and moved["serial_order"] == ["T1", "T2"]


def test_a_typo_in_typed_sql_is_only_that_steps_error(bench):
    typo = {"session": "Own", "sql": "select nam from lifeguard"}
    run = bench.call("run", scenario=WRITE_SKEW, schedule=[1, 2, 3, 4, typo, 5, 6, 7, 8])
    step = run["trace"]["steps"][4]
    assert (run["trace"]["error"], codes(run), step["sqlstate"]) == (None, ["G2-item"], "42703")
    assert '"lifeguard.name"' in step["hint"]
    assert "42703" in bench.call("run", text="select nam; -- T1\n")["trace"]["error"]


SPEC = """
setup { create table t (id int primary key, n int); insert into t values (1, 0); }
session a
setup { begin; }
step ar { select n from t; }
step aw { update t set n = 1; commit; }
session b
step bw { update t set n = 2; }
step typo { selec; }
permutation typo bw ar aw
permutation ar bw aw
"""


def test_a_spec_runs_a_permutation_at_a_time_and_is_searched_whole(bench):
    checked = bench.call("check", text=SPEC)
    assert checked["outline"]["permutations"] == [["typo", "bw", "ar", "aw"], ["ar", "bw", "aw"]]
    first = bench.call("run", text=SPEC)
    assert (first["trace"]["error"], codes(first)) == (None, [])
    assert [step["sqlstate"] for step in first["trace"]["steps"][:2]] == [None, "42601"]
    assert codes(bench.call("run", text=SPEC, permutation=2)) == ["P4"]
    assert codes(bench.call("run", text=SPEC, permutation=2, schedule=[1, 3, 2, 4])) == []
    result = finished(bench, bench.call("explore", text=SPEC)["job"])["result"]
    assert any("lost update" in each["title"] for each in result["violations"])
    [problem] = bench.call("check", text=SPEC + "permutation nobody\n")["problems"]
    assert problem["line"] == 12


def test_the_stamps_are_the_servers_own(bench):
    look = {"session": "Own", "sql": "select xmin, xmax, pg_current_snapshot() from account"}
    run = bench.call("run", scenario=LOST_UPDATE, schedule=[1, 2, 3, 4, 5, 6, look, 7, 8])
    xmin, xmax, snapshot = run["trace"]["steps"][6]["rows"][0]
    statement = next(each for each in run["trace"]["statements"] if each["step"] == 7)
    identities = run["identities"]
    assert (identities["versions"]["1.0"], identities["versions"]["1.1"]) == (xmin, xmax)
    assert identities["snapshots"][str(statement["id"])] == snapshot
    assert [(line["step"], line["waiting"], "still waiting" in line["message"])
            for line in identities["log"]] == [(6, True, True), (6, False, False)]


def test_the_trace_says_what_each_moment_needs(bench):
    trace = bench.call("run", text="""
        create table t (a int, b text, n int, primary key (a, b));
        insert into t values (1, 'x', 0), (1, 'y', 0), (2, 'x', 0);
        update t set n = 1 where a = 2; -- T1
        begin; select from t where b = 'y' for share; -- T2
        savepoint s; delete from t where a = 2; -- T2
        rollback to s; -- T2
    """)["trace"]
    assert trace["sheets"] == [{"name": "t", "recorded_as": "t", "from": 0, "held": {},
                                "columns": ["a", "b", "n"], "unwritten_count": 2,
                                "unwritten": [{"values": ["1", "x", "0"], "key": None},
                                              {"values": ["1", "y", "0"], "key": "a=1, b=y"}]}]
    assert [each["last_step"] for each in trace["transactions"]] == [1, None]
    assert [each["undone_step"] for each in trace["versions"]] == [None, None, 4]
    assert {each["step"]: each["horizon"] for each in trace["statements"]
            if each["snapshot_step"]} == {1: 0, 2: 1, 3: 1}


def test_pasted_sql_becomes_a_scenario(bench):
    script = "begin;\r\n-- look\r\nselect n from t;;\r\nupdate t set n = 1; commit -- done"
    text = bench.call("assemble", setup="create table t as select 0 as n",
                      sessions=[script, script])["text"]
    run = bench.call("run", text=text)
    assert [step["session"] for step in run["trace"]["steps"]] == ["T1", "T2"] * 4
    assert codes(run) == ["P4"]
    with pytest.raises(Refused, match="T2, line 2"):
        bench.call("assemble", setup="", sessions=["", "select 1;\nselect 'open"])


def greedy(number, seconds=0):
    """Holds a lock, a table and the name of a prepared transaction that every other wants too."""
    return f"""
        create table t (id int primary key, n int); insert into t values (1, {number});
        begin; select pg_advisory_xact_lock(1), n from t; -- T1
        update t set n = n + 100; -- T2
        update t set n = {number} + 1000; prepare transaction 'same'; -- T1
        select pg_sleep({seconds}), count(*) from pg_prepared_xacts; -- T2
        commit prepared 'same'; -- T1
    """


def assert_undisturbed(run):
    steps = run["trace"]["steps"]
    assert codes(run) == ["P4"]
    assert steps[3]["rows"] == [["", "1"]] and not any(step["blocked"] for step in steps)


def test_twenty_runs_at_once_do_not_disturb_each_other(bench):
    with ThreadPoolExecutor(20) as pool:
        runs = list(pool.map(lambda number: bench.call("run", text=greedy(number, 0.3)), range(20)))
    for number, each in enumerate(runs):
        assert_undisturbed(each)
        assert each["trace"]["tables"] == {"t": [["1", str(number + 1000)]]}
    assert len({each["run"] for each in runs}) == 20


def test_history_names_whatever_went_wrong(bench):
    bench.call("run", text="""-- @eventually select false
        create table t as select 1 as n;
        select 1 / 0; -- T1
    """)
    bench.call("run", text="""create table t as select 1 as n;
        begin; delete from t; -- T1
        delete from t; -- T2
    """)
    assert [each["summary"]["findings"] for each in bench.call("history")["runs"][:2]] == [
        ["ends blocked"], ["broken invariant", "error 22012"]]


def test_import_never_overwrites_and_saves_keep_revisions(bench):
    names = [bench.call("import", name="né <b>.sql", text=text)["scenario"] for text in "ab"]
    assert names == ["saved/né <b>", "saved/né <b> (2)"]
    for text in "cca":
        bench.call("save", name="né <b>", text=text)
    revisions = bench.call("revisions", scenario=names[0])["revisions"]
    assert [(each["revision"], each["text"]) for each in revisions] == [
        (3, "a"), (2, "c"), (1, "a")]
    assert bench.call("read", scenario=names[1])["text"] == "b"


def test_a_deleted_scenario_keeps_its_revisions_until_it_is_purged(bench):
    def places():
        listed = bench.call("list")
        return (any(each["id"] == "saved/old" for each in listed["scenarios"]),
                any(each["scenario"] == "saved/old" for each in listed["drafts"]), listed["bin"])

    for text in "ab":
        bench.call("save", name="old", text=text)
    bench.call("draft", scenario="saved/old", text="c")
    with pytest.raises(Refused, match="is not in the bin"):
        bench.call("purge", scenario="saved/old")
    with pytest.raises(Refused, match="is not a saved scenario"):
        bench.call("delete", scenario=WRITE_SKEW)

    bench.call("delete", scenario="saved/old")
    assert places() == (False, False, [{"name": "old", "revisions": 2}])
    assert bench.call("import", name="old", text="d")["scenario"] == "saved/old (2)"
    bench.call("undelete", scenario="saved/old")
    assert places() == (True, True, [])
    assert bench.call("read", scenario="saved/old") == {"text": "b", "draft": "c"}

    bench.call("delete", scenario="saved/old")
    bench.call("save", name="old", text="b")  # from a tab that still has it open
    assert places() == (True, True, [])

    bench.call("delete", scenario="saved/old")
    bench.call("purge", scenario="saved/old")
    assert places() == (False, False, [])
    assert bench.call("import", name="old", text="e")["scenario"] == "saved/old"
    assert bench.call("read", scenario="saved/old") == {"text": "e", "draft": None}


def test_killing_the_server_loses_nothing_and_leaves_no_cluster(start, home):
    first = start()
    first.call("save", name="kept", text="one")
    first.call("save", name="kept", text="two")
    first.call("draft", scenario="saved/kept", text="three")
    first.call("open", scenario=WRITE_SKEW)
    run = first.call("run", scenario=WRITE_SKEW)
    servers = postmasters(home)
    assert len(servers) == 2
    first.stop(signal.SIGKILL)
    wait_for(lambda: not any(map(is_running, servers)))

    second = start()
    assert second.call("read", scenario="saved/kept") == {"text": "two", "draft": "three"}
    assert len(second.call("revisions", scenario="saved/kept")["revisions"]) == 2
    assert second.call("recall", run=run["run"]) == run
    second.stop()
    assert list(home.iterdir()) == []


def test_an_open_run_steps_and_goes_back(bench):
    handle = bench.call("open", scenario=LOST_UPDATE)["handle"]
    for _ in range(6):
        view = bench.call("step", handle=handle)
    assert (view["next"], view["trace"]["steps"][5]["state"]) == (7, "blocked")
    assert bench.call("inspect", handle=handle) == view
    assert bench.call("back", handle=handle)["next"] == 6
    typed = bench.call("step", handle=handle, session="X", sql="table account")
    assert typed["trace"]["steps"][-1]["rows"] == [["1", "100"]]
    bench.call("close", handle=handle)


def test_an_open_run_is_closed_when_idle(start, home):
    bench = start("--idle", 1)
    handle = bench.call("open", scenario=LOST_UPDATE)["handle"]
    wait_for(lambda: bench.call("open_runs")["runs"] == [] and len(postmasters(home)) == 1)
    with pytest.raises(Refused, match="no open run"):
        bench.call("step", handle=handle)


def test_open_runs_are_limited_and_do_not_disturb_each_other(start):
    bench = start()
    with ThreadPoolExecutor(4) as pool:
        handles = list(pool.map(lambda number: bench.call("open", text=greedy(number))["handle"],
                                range(24)))
    for count in 3, 2:  # so every run holds all that it takes, at the same time
        views = [bench.call("step", handle=handle, count=count) for handle in handles]
    for number, view in enumerate(views):
        assert_undisturbed(view)
        assert view["trace"]["steps"][0]["rows"] == [["", str(number)]]
    with pytest.raises(Refused, match="24 runs are open"):
        bench.call("open", scenario=WRITE_SKEW)
    bench.call("close", handle=handles[0])
    assert bench.call("open", scenario=WRITE_SKEW)["next"] == 1


def endless_search():
    """Every order ends differently, and most lose an update."""
    steps = "begin;", "select n from t;", "update t set n = n * 7 + {};", "commit;"
    return "create table t as select 0::numeric as n;\n" + "".join(
        f"{step.format(session)} -- T{session}\n" for step in steps for session in range(1, 10))


def test_a_stopped_search_keeps_what_it_found(bench):
    number = bench.call("explore", text=endless_search())["job"]
    wait_for(lambda: re.search("[1-9] violation", bench.call("job", job=number)["progress"] or ""))
    bench.call("stop", job=number)
    job = finished(bench, number)
    assert (job["state"], job["result"]["complete"]) == ("stopped", False)
    assert codes(bench.call("run", text=job["result"]["violations"][0]["scenario"]))


def test_stopping_the_server_ends_its_jobs_and_streams(start, home):
    bench = start()
    bench.call("explore", text=endless_search())
    stream = http.client.HTTPConnection("127.0.0.1", bench.port, timeout=60)
    stream.request("GET", f"/events?token={bench.token}")
    assert b"data: jobs\n" in iter(stream.getresponse().readline, b"")
    bench.stop(signal.SIGINT)
    stream.close()
    assert list(home.iterdir()) == []


def test_an_html_report_is_the_same_each_time_and_keeps_markup_as_text(isolate):
    text = "-- @name </script><img src=x>\nselect '<!--<script>'; -- T1\n"
    first, second = (isolate("run", "-", "--format", "html", input=text).stdout for _ in range(2))
    [trace] = embedded(first)["scenarios"]
    assert first == second
    assert (trace["name"], trace["steps"][0]["rows"]) == ("</script><img src=x>",
                                                          [["<!--<script>"]])
    assert "<img src=x>" not in first


def test_a_search_as_html_holds_its_counterexample(isolate):
    report = embedded(isolate("explore", "write-skew", "--format", "html").stdout)
    assert report["verdict"][-1] == {
        "label": "ok", "text": "no violation in any order of these steps, but for those declared"}
    assert report["scenarios"][0]["anomalies"][0]["code"] == "G2-item"
    assert report["scenarios"][0]["locks"]


@pytest.mark.parametrize("options, replays", [([], ["P4"]), (["--redact"], [])])
def test_a_recording_as_html_replays_its_finding_unless_redacted(isolate, database, tmp_path,
                                                                 options, replays):
    database.execute("CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 4711)")
    application = f"""
import psycopg2
first, second = (psycopg2.connect({database.conninfo!r}).cursor() for _ in range(2))
for sql in "SELECT n FROM t WHERE id = 1", "UPDATE t SET n = 5 WHERE id = 1; COMMIT":
    first.execute(sql)
    second.execute(sql)
"""
    done = isolate("record", "-d", database.conninfo, "--format", "html", *options, "--",
                   sys.executable, "-c", application, cwd=tmp_path)
    report = embedded(done.stdout)
    [finding] = report["findings"]
    assert done.returncode == 1 and "lost update (P4)" in report["summary"]
    assert finding["statements"][0]["sql"] == "SELECT n FROM t WHERE id = ?"
    assert [trace["anomalies"][0]["code"] for trace in [finding["replay"]]
            if trace and trace["locks"]] == replays
    assert ("4711" in json.dumps(report)) == bool(replays)
    assert list(tmp_path.iterdir()) == []
