"""MCP: the official client on each transport, then the tools, and the protocol on the wire."""

import http.client
import json
import signal
import subprocess

import jsonschema
import pytest

from harness import ROOT
from harness.agent import META, MODERN, Agent, ToolError, cancellation, outcome, request
from harness.leftovers import is_sleeping_in, leftovers, processes_in, sleepers
from harness.scenario import eventually
from harness.workbench import Workbench

LEGACY = "2025-11-25"
LOST_UPDATE = "hermitage/lost-update.sql"
SLEEPER = "select pg_sleep(600); -- T1"
RESULT_BYTES = 32000

ENDLESS = "create table t (n int); insert into t values (0);\n" + "".join(
    f"update t set n = (n * 3 + {session}) % 1000003; -- T{session}\n" * 8
    for session in range(1, 5))


@pytest.fixture(scope="module")
def agent(isolate, tmp_path_factory):
    started = Agent(isolate.command("mcp", "--store", tmp_path_factory.mktemp("mcp") / "store"))
    yield started
    assert started.stop() == 0


@pytest.fixture
def start(isolate, tmp_path):
    """start(*options, **environment) gives an agent a server to itself, with no step timing out."""
    started = []

    def start_one(*options, **environment):
        started.append(Agent(isolate.command("mcp", "--store", tmp_path / "store", "--timeout", 900,
                                             *options), **environment))
        return started[-1]

    yield start_one
    for each in started:
        each.stop()


@pytest.fixture(scope="module")
def bench(isolate, tmp_path_factory):
    started = Workbench(isolate.command("serve", "--port", 0, "--timeout", 900,
                                        "--store", tmp_path_factory.mktemp("mcp") / "store"))
    yield started
    started.stop()


def headers_for(message):
    return {"MCP-Protocol-Version": MODERN, "Mcp-Method": message["method"],
            "Mcp-Name": message["params"].get("name")}


def post(bench, message, **headers):
    return bench.request("POST", "/mcp", json.dumps(message), **{**headers_for(message), **headers})


def events(text):
    return [json.loads(line[5:]) for line in text.splitlines() if line.startswith("data:")]


def open_stream(bench, message, headers):
    connection = http.client.HTTPConnection("127.0.0.1", bench.port, timeout=60)
    connection.request("POST", "/mcp", json.dumps(message),
                       {"Authorization": f"Bearer {bench.token}", **headers})
    return connection, connection.getresponse()


def size(result):
    return len(json.dumps(result, separators=(",", ":"), ensure_ascii=False).encode())


@pytest.mark.parametrize("revision", [MODERN, LEGACY])
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_official_client_steps_into_a_deadlock_and_explores_it(transport, revision, isolate, bench,
                                                               tmp_path):
    target = (isolate.command("mcp", "--store", tmp_path / "store") if transport == "stdio"
              else [f"http://127.0.0.1:{bench.port}/mcp", bench.token])
    done = subprocess.run(["node", ROOT / "client/web/page/test/agent.js", revision, *target],
                          stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stdout) == (0, "done\n"), done.stderr


def test_manual_lists_every_tool_and_each_has_a_valid_schema(agent):
    manual = (ROOT / "docs/mcp.md").read_text()
    for tool in agent.ask("tools/list")["result"]["tools"]:
        jsonschema.Draft202012Validator.check_schema(tool["inputSchema"])
        assert f"`{tool['name']}`" in manual


def test_resources_are_the_manuals_pages(agent):
    resources = agent.ask("resources/list")["result"]["resources"]
    assert "scenarios.md" in [resource["name"] for resource in resources]
    for resource in resources:
        [contents] = agent.ask("resources/read", uri=resource["uri"])["result"]["contents"]
        assert contents["text"] == (ROOT / "docs" / resource["name"]).read_text()


def test_example_in_the_instructions_passes(agent):
    example = agent.ask("server/discover")["result"]["instructions"].split("\n\n")[1]
    assert agent.use("run", text=example)["ok"] is True


def test_step_gives_new_edges_and_the_findings_that_the_command_line_gives(agent, isolate):
    [trace] = json.loads(isolate("run", "lost-update", "--format", "json").stdout)["scenarios"]
    handle = agent.use("start_run", scenario=LOST_UPDATE)["handle"]
    assert agent.use("step", handle=handle, count=4)["edges"] == []
    [edge] = agent.use("step", handle=handle)["edges"]
    assert (edge["from"], edge["kind"], edge["to"], edge["provisional"]) == ("T2", "rw", "T1", True)

    with pytest.raises(ToolError, match='takes no "sql"'):
        agent.use("step", handle=handle, count=2, session="me", sql="select 1")
    aside = agent.use("step", handle=handle, session="me", sql="select 1")
    assert (aside["steps"][0]["rows"], aside["edges"]) == ([["1"]], [])
    assert agent.use("step_back", handle=handle)["next"]["number"] == 6

    last = agent.use("step", handle=handle, count=100)
    assert (last["next"], last["anomalies"]) == (None, trace["anomalies"])
    agent.use("close_run", handle=handle)


def test_steps_sent_at_once_take_their_turns(agent):
    handle = agent.use("start_run", scenario=LOST_UPDATE)["handle"]
    numbers = [agent.begin("step", handle=handle) for _ in range(8)]
    numbers.append(agent.begin("close_run", handle=handle))
    answers = [agent.receive() for _ in numbers]
    assert [answer["id"] for answer in answers] == numbers
    assert [outcome(answer)["steps"][0]["number"] for answer in answers[:8]] == list(range(1, 9))


def test_open_run_tells_only_of_invariants_that_have_broken(agent):
    text = """-- @always select n = 0 from t
        -- @eventually select false
        create table t as select 0 as n;
        update t set n = 1; -- T1"""
    opened = agent.use("start_run", text=text)
    assert not {"broken_invariants", "invariants", "ok", "complete"} & opened.keys()
    [broken] = agent.use("step", handle=opened["handle"])["broken_invariants"]
    assert (broken["kind"], broken["step"]) == ("always", 1)
    agent.use("close_run", handle=opened["handle"])


def test_run_gives_its_verdict_at_any_level(agent):
    text = agent.use("read_scenario", scenario=LOST_UPDATE)["text"].replace("@anomalies", "was")
    assert agent.use("run", text=text)["ok"] is False
    overridden = agent.use("run", text=text, isolation="read committed")
    assert (overridden["ok"], overridden["anomalies"][0]["code"]) == (False, "P4")


def test_strict_fails_a_run_on_its_note(agent):
    text = (ROOT / "test/cases/guard_retry.sql").read_text()
    runs = [agent.use("run", text=text, strict=strict) for strict in (False, True)]
    assert [(run["ok"], len(run["notes"])) for run in runs] == [(True, 1), (False, 1)]
    with pytest.raises(ToolError, match='needs "strict" as a JSON boolean'):
        agent.use("run", text=text, strict=1)


def test_diff_and_matrix_show_what_a_level_changes(agent):
    a, b = (agent.use("run", scenario=LOST_UPDATE, isolation=level)["run"]
            for level in ("read committed", "serializable"))
    for result, others in (agent.use("diff", a=a, b=b), 1), \
            (agent.use("matrix", scenario=LOST_UPDATE), 2):
        findings = result["comparisons"][0]["differences"][0]
        assert findings["values"] == [["lost update (P4)"]] + [[]] * others
    assert {cell["isolation"] for cell in agent.use("matrix")["cells"]
            if cell["code"] == "P4" and cell["appeared"]} == {"read committed"}


def test_what_shrink_and_fix_give_can_be_tested_in_turn(agent):
    text = "create table spare ();\n" + agent.use("read_scenario", scenario=LOST_UPDATE)["text"]
    shrunk = agent.use("shrink", text=text)["scenario"]
    assert "spare" not in shrunk
    assert agent.use("run", text=shrunk)["anomalies"][0]["code"] == "P4"

    proof = agent.use("explore", text=agent.use("fix", text=text)["remedies"][0]["scenario"])
    assert (proof["complete"], proof["violations"]) == (True, [])


def test_search_out_of_time_says_that_it_is_incomplete(agent):
    result = agent.use("explore", text=ENDLESS, seconds=1)
    assert (result["state"], result["complete"], result["violations"]) == ("stopped", False, [])


def test_search_narrows_the_list(agent):
    everything = agent.use("list_scenarios")
    assert "omitted" not in everything
    found = [entry["id"] for entry in agent.use("list_scenarios", search="SKIP lock")["scenarios"]]
    assert "waiting/skip-locked.yaml" in found and LOST_UPDATE not in found


def test_large_run_is_cut_with_a_count_and_can_be_read_in_pages(agent):
    text = ("create table t as select generate_series(1, 500) as n;\n"
            "select repeat('é', 100000), n from t limit 2; -- T1\n" + "table t; -- T1\n" * 299)
    run = agent.use("run", text=text)
    assert size(run) <= RESULT_BYTES
    assert len(run["steps"]) + run["omitted"]["steps"] == 300
    assert run["steps"][0]["rows"][0][0].endswith(" more bytes]")
    assert (len(run["steps"][1]["rows"]), run["steps"][1]["row_count"]) == (20, 500)

    [step] = agent.use("inspect", run=run["run"], part="steps", step=300)["steps"]
    assert len(step["rows"]) == 500
    pages = [{"next_offset": 0}]
    while pages[-1]["next_offset"] is not None:
        pages.append(agent.use("inspect", run=run["run"], part="reads",
                               offset=pages[-1]["next_offset"]))
    assert len(pages) > 2 and max(map(size, pages)) <= RESULT_BYTES
    assert [read["step"] for page in pages[1:] for read in page["reads"]] == list(range(1, 301))


@pytest.mark.parametrize("filler", ["é☃x", '"\x01'], ids=["wide", "escaped"])
def test_long_scenario_is_read_whole_in_pieces(agent, filler):
    text = f"select 1; -- T1 {filler * 20000}"
    scenario = agent.use("save_scenario", name="long", text=text)["scenario"]
    pieces = [{"text": "", "next_offset": 0}]
    while pieces[-1]["next_offset"] is not None:
        pieces.append(agent.use("read_scenario", scenario=scenario,
                                offset=pieces[-1]["next_offset"]))
    assert len(pieces) > 2 and "".join(piece["text"] for piece in pieces) == text


def test_no_name_leads_to_a_file(agent, tmp_path):
    (tmp_path / "mine.sql").write_text("select 1; -- T1")
    for tool in "read_scenario", "run":
        with pytest.raises(ToolError, match="there is no scenario"):
            agent.use(tool, scenario=str(tmp_path / "mine.sql"))
    for name in str(tmp_path / "new.sql"), "../new.sql":
        with pytest.raises(ToolError, match="with no /"):
            agent.use("save_scenario", name=name, text="select 1; -- T1")
    assert [path.name for path in tmp_path.iterdir()] == ["mine.sql"]


@pytest.mark.parametrize("tool, arguments, cause", [
    ("run", {}, 'give either "scenario" or "text"'),
    ("run", {"text": "select 1; -- T1 blokcs"}, "untitled:1: "),
    ("run", {"txet": ""}, 'run has no argument "txet"'),
    ("start_run", {"text": "selct 1;\nselect 1; -- T1"}, "syntax error"),
    ("explore", {"text": "selct 1;\nselect 1; -- T1"}, "syntax error"),
    ("explore", {"scenario": LOST_UPDATE, "seconds": 0}, '"seconds" must be from 1'),
    ("step", {"handle": "1"}, 'step needs "handle" as a JSON integer'),
    ("step", {"handle": 999}, "no open run"),
    ("inspect", {}, 'either "handle" or "run"'),
    ("inspect", {"handle": 1, "part": "tables"}, "no final tables"),
    ("read_scenario", {"scenario": LOST_UPDATE, "offset": 1 << 40}, '"offset" must be'),
])
def test_mistake_is_the_tools_error_with_its_cause(agent, tool, arguments, cause):
    with pytest.raises(ToolError, match=cause):
        agent.use(tool, **arguments)


@pytest.mark.parametrize("wanted, given", [(LEGACY, LEGACY), ("2024-11-05", "2024-11-05"),
                                           (MODERN, LEGACY), ("1999-01-01", LEGACY)])
def test_initialize_agrees_on_a_revision_that_has_it(agent, wanted, given):
    answer = agent.ask("initialize", None, protocolVersion=wanted, capabilities={})
    assert answer["result"]["protocolVersion"] == given


def test_each_revision_keeps_its_own_rules(agent):
    assert agent.ask("ping", None)["result"] == {}
    assert agent.ask("ping")["error"]["code"] == -32601
    assert agent.ask("resources/read", None, uri="isolate://docs/none")["error"]["code"] == -32002
    assert agent.ask("resources/read", uri="isolate://docs/none")["error"]["code"] == -32602
    assert agent.ask("tools/list", None)["result"].keys() == {"tools"}
    assert agent.ask("tools/list")["result"].keys() == {"tools", "resultType", "ttlMs",
                                                        "cacheScope", "_meta"}
    error = agent.ask("tools/list", "2099-01-01")["error"]
    assert (error["code"], error["data"]["supported"][0]) == (-32022, MODERN)


@pytest.mark.parametrize("message, code, number", [
    (b"{", -32700, None),
    (b"\xff", -32700, None),
    ([], -32600, None),
    ([request(1, "ping", None)] * 65, -32600, None),
    (request(None, "tools/list"), -32600, None),
    ({"jsonrpc": "2.0", "id": "x"}, -32600, "x"),
    (request(7, "tools/call", name="run", arguments={"text": "\0"}), -32700, 7),
    (request(7, "tools/call", name="none"), -32602, 7),
    (request(7, "tools/call", name="run", arguments=[]), -32602, 7),
    (request(7, "tools/list", None, _meta={META + "protocolVersion": MODERN}), -32602, 7),
    (request(7, "tools/list", padding="x" * (5 << 20)), -32600, None),
], ids=range(11))
def test_bad_message_gets_one_error_and_the_server_goes_on(agent, message, code, number):
    agent.send(message)
    answer = agent.receive()
    assert (answer["error"]["code"], answer["id"]) == (code, number)
    assert "result" in agent.ask("tools/list")


BATCH = [request(1, "ping", None), cancellation(99), 7,
         request(2, "tools/call", None, name="run", arguments={"scenario": LOST_UPDATE}),
         request(3, "tools/call", None, name="list_scenarios"),
         request(4, "initialize", None), request(5, "tools/list")]


def assert_answers_batch(answers):
    assert {answer.get("id"): answer.get("error", {}).get("code") for answer in answers} == {
        1: None, None: -32600, 2: None, 3: None, 4: -32600, 5: -32600}
    assert [outcome(answer)["ok"] for answer in answers if answer.get("id") == 2] == [True]


def test_batch_gets_one_array_of_answers(agent):
    agent.send([cancellation(99)])
    agent.send(BATCH)
    assert_answers_batch(agent.receive_batch())
    assert "result" in agent.ask("tools/list")


def test_batch_is_answered_without_its_cancelled_call(start):
    agent = start()
    agent.send([request(1, "tools/call", None, name="run", arguments={"text": SLEEPER}),
                request(2, "ping", None)])
    agent.send(cancellation(1))
    assert [answer["id"] for answer in agent.receive_batch()] == [2]


def test_route_takes_a_batch_unless_its_revision_has_none(bench):
    def send(batch, revision=None):
        return bench.request("POST", "/mcp", json.dumps(batch),
                             **{"MCP-Protocol-Version": revision})

    response = send(BATCH[:-1] + [request(5, "initialize", None)])
    [answers] = events(response.text) or [json.loads(response.text)]
    assert_answers_batch(answers)
    assert json.loads(send(BATCH[:1], "2025-03-26").text)[0]["result"] == {}
    assert send([cancellation(99)]).status == 202
    assert [send(BATCH[:1], later).status for later in ("2025-06-18", MODERN)] == [400, 400]


def test_piped_requests_are_answered_however_the_lines_end(isolate, tmp_path):
    first, second = (json.dumps(request(number, "tools/list")) for number in (1, 2))
    done = isolate("mcp", "--store", tmp_path / "store", input=f"\ufeff{first}\r\n\r\n \n{second}")
    assert done.returncode == 0
    assert [json.loads(line)["id"] for line in done.stdout.splitlines()] == [1, 2]


@pytest.mark.parametrize("tool", ["run", "matrix", "step"])
def test_cancelled_call_stops_its_sql_and_is_never_answered(start, server, tool):
    agent = start("-d", server.conninfo())
    subject = {"text": SLEEPER}
    if tool == "step":
        subject = {"handle": agent.use("start_run", **subject)["handle"]}
    number = agent.begin(tool, **subject)
    eventually(lambda: sleepers(server))
    agent.send(cancellation(number))
    eventually(lambda: not sleepers(server))
    assert agent.use("run", scenario=LOST_UPDATE)["ok"] is True
    if tool == "step":
        assert agent.use("step", session="T1", sql="select 1", **subject)["next"]["number"] == 1
    assert agent.stop() == 0 and not leftovers(server)


@pytest.mark.parametrize("number", [None, signal.SIGTERM], ids=["input", "signal"])
def test_ending_in_the_middle_of_work_leaves_no_server(start, open_directory, number):
    agent = start(TMPDIR=str(open_directory))
    agent.use("start_run", scenario=LOST_UPDATE)
    agent.begin("explore", text=ENDLESS, seconds=600)
    agent.begin("run", text=SLEEPER)
    eventually(lambda: is_sleeping_in(open_directory))
    if number:
        agent.process.send_signal(number)
        agent.process.wait(60)
    assert agent.stop() == -(number or 0)
    assert not processes_in(open_directory) and not list(open_directory.iterdir())


def test_route_is_behind_the_workbenchs_guards(bench):
    message = request(1, "tools/list")
    assert post(bench, message).status == 200
    assert post(bench, message, Authorization=None).status == 401
    assert post(bench, message, Authorization="Bearer " + "0" * 32).status == 401
    assert post(bench, message, Origin="https://example.com").status == 403
    assert post(bench, message, Host="example.com").status == 403
    for method, path, allowed in [("GET", "/mcp", "POST"), ("DELETE", "/mcp", "POST"),
                                  ("PUT", "/", "GET")]:
        refusal = bench.request(method, path)
        assert (refusal.status, refusal.headers["Allow"]) == (405, allowed)


@pytest.mark.parametrize("message, headers, status, code", [
    (request(1, "tools/list"), {"MCP-Protocol-Version": None}, 400, -32020),
    (request(1, "tools/list"), {"MCP-Protocol-Version": LEGACY}, 400, -32020),
    (request(1, "tools/list"), {"Mcp-Method": "tools/call"}, 400, -32020),
    (request(1, "tools/call", name="run"), {"Mcp-Name": "step"}, 400, -32020),
    (request(1, "tools/call", name="run"), {"Mcp-Name": None}, 400, -32020),
    (request(1, "tools/call", name="é"), {"Mcp-Name": "=?base64?w6k=?="}, 200, -32602),
    (request(1, "tools/list", None), {}, 400, -32602),
    (request(1, "tools/list", None), {"MCP-Protocol-Version": "1999-01-01"}, 400, -32022),
    (request(1, "prompts/list"), {}, 404, -32601),
    (request(1, "prompts/list", None), {"MCP-Protocol-Version": LEGACY}, 200, -32601),
], ids=range(10))
def test_headers_must_agree_with_the_body(bench, message, headers, status, code):
    response = post(bench, message, **headers)
    assert (response.status, json.loads(response.text)["error"]["code"]) == (status, code)


def newest_job(bench):
    return bench.call("jobs")["jobs"][0]["state"]


def test_hanging_up_cancels_a_search(bench):
    message = request(1, "tools/call", name="explore", arguments={"text": ENDLESS, "seconds": 600})
    connection, response = open_stream(bench, message, headers_for(message))
    eventually(lambda: bench.call("jobs")["jobs"] and newest_job(bench) == "running")
    response.close()
    connection.close()
    eventually(lambda: newest_job(bench) == "stopped")


def test_only_its_own_session_can_cancel_a_call(bench):
    def tell(message, session):
        return bench.request("POST", "/mcp", json.dumps(message), **{"Mcp-Session-Id": session})

    mine, other = (tell(request(0, "initialize", None), None).headers["Mcp-Session-Id"]
                   for _ in range(2))
    message = request(1, "tools/call", None, name="explore", _meta={"progressToken": "p"},
                      arguments={"text": ENDLESS, "seconds": 600})
    connection, response = open_stream(bench, message, {"Mcp-Session-Id": mine})
    assert [tell(cancellation(1), session).status for session in (other, None)] == [202, 202]
    reports = []
    while len(reports) < 3:
        line = response.readline().decode()
        assert line, "the stream ended"
        reports += events(line)
    assert [report["params"]["progress"] for report in reports] == [1, 2, 3]

    tell(cancellation(1), mine)
    assert not any("id" in event for event in events(response.read().decode()))
    assert newest_job(bench) == "stopped"
    connection.close()
