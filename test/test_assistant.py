"""The assistant, through the workbench's operations, against a scripted endpoint on loopback."""

import itertools
import json
import signal
import threading
import time

import pytest

from harness import ROOT
from harness.endpoint import (CUT, DONE, Endpoint, bare, chunk, event, llama, ollama, openai,
                              refusal)
from harness.workbench import Refused, Workbench

KEY = "sk-test-0123456789abcdef"
LOST_UPDATE = "hermitage/lost-update.sql"
SEAT = (ROOT / "client/web/page/test/seat.sql").read_text(encoding="utf-8")
MISSPELT = SEAT.replace("into seat", "into saet")
LIST = ("list_scenarios", {})


class Bench(Workbench):
    def __init__(self, isolate, directory, **environment):
        super().__init__(isolate.command("serve", "--port", 0, "--store", directory / "w.db"),
                         **environment)
        self.directory = directory

    def request(self, *arguments, **headers):
        """No answer of any test may hold the key, or much of it."""
        response = super().request(*arguments, **headers)
        assert KEY[:12] not in response.text
        return response

    def until(self, condition, chat="discuss"):
        deadline = time.monotonic() + 120
        while not condition(view := self.call("chat", chat=chat)):
            assert time.monotonic() < deadline, view
            time.sleep(0.01)
        return view

    def settled(self, chat="discuss"):
        return self.until(lambda view: not view["busy"], chat)

    def say(self, message="Why?", chat="discuss", **sight):
        self.call("chat_say", chat=chat, message=message, **sight)

    def ask(self, message="Why?", chat="discuss", **sight):
        self.say(message, chat, **sight)
        return self.settled(chat)["entries"]


@pytest.fixture(scope="module")
def shared(isolate, tmp_path_factory):
    """Its environment names a proxy, which must never be used for plain HTTP."""
    with Endpoint() as proxy:
        bench = Bench(isolate, tmp_path_factory.mktemp("store"), no_proxy="", NO_PROXY="",
                      http_proxy=proxy.url.removesuffix("/v1"))
        yield bench
        bench.stop()
        assert proxy.keys == []


@pytest.fixture
def endpoint():
    with Endpoint() as one:
        yield one


@pytest.fixture
def bench(shared, endpoint):
    shared.call("assistant_configure", url=endpoint.url, key=KEY, model="small")
    yield shared
    for chat in "discuss", "build":
        shared.call("chat_stop", chat=chat)
        shared.settled(chat)
        shared.call("chat_clear", chat=chat, discard=True)
    for kept in shared.call("assistant_settings")["kept"]:
        shared.call("assistant_forget", url=kept["settings"]["url"])


def kinds(entries):
    return [entry.get("name", entry["kind"]) for entry in entries]


def words(entry):
    return " ".join(line["text"] for line in entry["outcome"])


def last_sent(endpoint):
    return endpoint.requests[-1]["messages"][-1]["content"]


@pytest.mark.parametrize("server, field", [
    (openai, None), (llama, "reasoning_content"), (ollama, "reasoning"), (bare, None)])
def test_it_builds_runs_corrects_and_saves_a_scenario(bench, endpoint, isolate, server, field):
    name = f"seat of {server.__name__}"
    endpoint.answers = [
        server("A first try.", ("check_scenario", {"text": MISSPELT}), ("run", {"text": MISSPELT}),
               reasoning="Both read, then both write."),
        server("The table’s name was wrong.", ("run", {"text": SEAT})),
        server("", ("save_scenario", {"name": name, "text": SEAT})),
        server("The run shows a **lost update**.")]
    entries = bench.ask("Two buyers take one seat. Save it.", "build")

    assert kinds(entries) == ["user", *["reasoning"] * (server is not openai), "text",
                              "check_scenario", "run", "text", "run", "save_scenario", "text"]
    assert [entry["text"] for entry in entries if entry["kind"] in ("text", "reasoning")] == [
        *["Both read, then both write."] * (server is not openai), "A first try.",
        "The table’s name was wrong.", "The run shows a **lost update**."]
    wrong, right = (entry for entry in entries if entry.get("name") == "run")
    assert '"saet" does not exist' in words(wrong)
    printed = json.loads(isolate("run", "-", "--format", "json", input=SEAT).stdout)
    assert [line["label"] for line in right["outcome"][1:]] == [
        line["label"] for line in printed["scenarios"][0]["verdict"]]
    assert right["outcome"][0]["text"] == "8 steps at read committed; lost update"

    assert "saet" in endpoint.requests[1]["messages"][-1]["content"]
    assert '"code":"P4"' in endpoint.requests[2]["messages"][-1]["content"]
    first = endpoint.requests[1]["messages"][2]
    assert first.keys() - {"role", "content", "tool_calls"} == ({field} if field else set())

    drafts = bench.call("chat", chat="build")["drafts"]
    assert [draft["text"] for draft in drafts] == [MISSPELT, SEAT]
    assert (drafts[1]["run"], drafts[1]["scenario"]) == (right["run"], f"saved/{name}")
    assert bench.call("read", scenario=f"saved/{name}")["text"] == SEAT
    details = bench.call("chat_call", chat="build", entry=entries.index(right))
    assert json.loads(details["arguments"]) == {"text": SEAT}
    bench.call("delete", scenario=f"saved/{name}")


def test_it_has_the_tools_of_mcp_and_no_other_reach(bench, endpoint):
    endpoint.answers = [openai("", ("assistant_settings", {}), ("purge", {"scenario": "saved/x"}),
                               ("read_scenario", {"scenario": "../w.db-assistant.json"})),
                        openai("No.")]
    calls = bench.ask()[1:4]
    assert [(call["state"], words(call)[:17]) for call in calls] == [
        *[("failed", 'there is no tool ')] * 2, ("failed", "there is no scena")]
    listed = json.loads(bench.request("POST", "/mcp", json.dumps(
        {"jsonrpc": "2.0", "id": 1, "method": "tools/list"})).text)["result"]["tools"]
    request = endpoint.requests[0]
    assert [tool["function"] for tool in request["tools"]] == [
        {"name": tool["name"], "description": tool["description"],
         "parameters": tool["inputSchema"]} for tool in listed]
    assert "Run a claim before you state it" in request["messages"][0]["content"]


def test_each_kind_of_result_has_an_outcome(bench, endpoint):
    subject = {"scenario": LOST_UPDATE}
    endpoint.answers = [openai("", ("explore", {"text": SEAT}), ("matrix", subject),
                               ("list_scenarios", ""), ("check_scenario", {"text": "steps: 3"}),
                               ("start_run", subject), ("explore", subject)), openai("Done.")]
    search, matrix, listing, check, started, declared = bench.ask()[1:7]
    assert words(declared).startswith("lost update (P4), as declared")
    assert "FAILED" in [line["label"] for line in search["outcome"]]
    assert "lost update" in words(search)
    assert words(matrix).endswith("differences") and words(listing).endswith("scenarios")
    assert words(check).startswith("line 1: ") and started["state"] == "done"
    assert bench.call("chat", chat="discuss")["drafts"] == []


def test_calls_whose_pieces_are_interleaved_stay_apart(bench, endpoint):
    def piece(index, arguments, **more):
        return chunk(tool_calls=[{"index": index, "id": f"c{index}",
                                  "function": {"arguments": arguments, **more}}])

    endpoint.answers = [[piece(0, '{"search":', name="list_scenarios"),
                         piece(1, '{"search":', name="list_scenarios"),
                         piece(0, '"a"}', name="list_scenarios"), piece(1, '"b"}'),
                         piece(1, "", name="list_scenarios"), DONE], openai("Done.")]
    bench.ask()
    assert [(call["id"], call["function"]["arguments"])
            for call in endpoint.requests[1]["messages"][2]["tool_calls"]] == [
                ("c0", '{"search":"a"}'), ("c1", '{"search":"b"}')]


def test_an_answer_that_is_not_streamed_is_taken(bench, endpoint):
    endpoint.answers = [refusal(200, json.dumps({"choices": [
        {"message": {"content": "At once."}, "finish_reason": "stop"}]}, indent=1).encode())]
    assert bench.ask()[1:] == [{"kind": "text", "text": "At once."}]


def test_text_and_the_draft_show_while_they_stream(bench, endpoint):
    gate = threading.Event()
    begun = chunk(tool_calls=[{"index": 0, "id": "a", "function": {
        "name": "check_scenario", "arguments": '{"text": "begin; -- T1\\ncommit\\u00'}}])
    endpoint.answers = [[chunk(reasoning="Hm"), chunk(content="Here"), begun, gate, CUT]]
    bench.say(chat="build")
    view = bench.until(lambda view: view["writing"], "build")
    assert kinds(view["entries"]) == ["user", "reasoning", "text", "check_scenario"]
    assert (view["writing"], view["busy"]) == ("begin; -- T1\ncommit", True)
    gate.set()
    view = bench.settled("build")
    assert (view["writing"], view["drafts"], view["entries"][3]["state"]) == (None, [], "stopped")


def test_a_draft_can_be_tried_and_is_not_discarded_unasked(bench, endpoint):
    text = SEAT + "-- mine\n"
    endpoint.answers = [openai("", ("run", {"text": text, "isolation": "serializable"})),
                        openai("There.")]
    bench.ask(chat="build")
    assert bench.call("chat", chat="build")["drafts"] == [{"text": text}]
    bench.call("chat_try", draft=0)
    assert "lost update" in words(bench.call("chat", chat="build")["drafts"][0])
    with pytest.raises(Refused, match="not saved"):
        bench.call("chat_clear", chat="build")
    bench.call("import", name="mine", text=text)
    bench.call("chat_clear", chat="build")
    assert bench.call("chat", chat="build")["entries"] == []


def test_the_model_is_told_what_is_on_the_page_when_that_changes(bench, endpoint):
    run = bench.call("run", scenario=LOST_UPDATE, isolation="repeatable read")["run"]
    endpoint.answers = [ollama("Because.", reasoning="Hm.")] * 3
    assert bench.ask(run=run, step=6)[0]["about"].startswith(f"run {run} of ")
    assert all(fact in last_sent(endpoint) for fact in ("40001", "repeatable read", "at step 6"))
    bench.ask("And?", run=run)
    assert last_sent(endpoint) == "And?"
    bench.ask(scenario="untitled", text=SEAT)
    assert SEAT in last_sent(endpoint)
    assert endpoint.requests[-1]["messages"][2] == {"role": "assistant", "content": "Because."}


def test_the_model_is_told_of_a_job_and_of_two_compared_runs(bench, endpoint):
    job = bench.call("explore", text=SEAT)["job"]
    a, b = (bench.call("run", text=SEAT, isolation=level)["run"]
            for level in ("read committed", "serializable"))
    while bench.call("job", job=job)["state"] == "running":
        time.sleep(0.01)
    endpoint.answers = [openai("Because.")] * 2
    assert bench.ask(job=job)[0]["about"] == "the explore job for Two buyers, one café seat"
    assert "lost update" in last_sent(endpoint) and "'second'" in last_sent(endpoint)
    bench.ask(run=a, other_run=b)
    assert '"P4"' in last_sent(endpoint) and "40001" in last_sent(endpoint)


TOO_LONG = {"code": 400, "message": "the request exceeds the available context size"}
HALF = chunk(content="Half")
HALF_CALL = chunk(tool_calls=[{"index": 0, "id": "a", "function": {
    "name": "save_scenario", "arguments": '{"name": "never", "text": "x"}'}}])
ENDINGS = {
    "refusal": ([chunk(refusal="I can"), chunk(refusal="not."), chunk("stop"), DONE],
                "the model refused: I cannot."),
    "filter": ([HALF, chunk("content_filter"), DONE], "content filter"),
    "length": ([HALF_CALL, chunk("length"), DONE], "cut off at the limit on tokens"),
    "empty": ([chunk(reasoning="Hm"), chunk("stop", content="\n"), DONE], "empty answer"),
    "key": (refusal(401, {"error": {"message": f"Incorrect API key provided: {KEY}"}}),
            "check the key (HTTP 401): Incorrect API key provided: [key]"),
    "rate": (refusal(429, {"error": {"message": "Slow down"}}, Retry_After="20"),
             "rate limit or quota is reached; try again in 20 s (HTTP 429): Slow down"),
    "no tools": (refusal(400, {"error": "small does not support tools"}), "does not support tools"),
    "gateway": (refusal(502, b"<html>Bad gateway</html>"), "the endpoint failed (HTTP 502)"),
    "binary": (refusal(500, b"bad \xff byte"), "bad \ufffd byte"),
    "page": (refusal(200, b"<html>Welcome</html>"), "not a chat completion"),
    "error event": ([HALF, event({"error": TOO_LONG})], TOO_LONG["message"]),
    "error field": ([b"error: %s\n\n" % json.dumps(TOO_LONG).encode(), DONE], TOO_LONG["message"]),
    "error line": ([HALF, b'{"error": "out of memory"}\n'], "reported an error: out of memory"),
    "dropped": ([HALF, HALF_CALL, CUT], "stream was cut"),
    "dropped in an event": ([HALF, HALF[:40], CUT], "stream was cut"),
    "just ends": ([HALF, chunk(content="")], "stream was cut"),
    "garbage": ([HALF, b"data: {nonsense\n\n", DONE], "not JSON"),
    "endless text": (itertools.repeat(chunk(content="la " * 9000)), "past 1 MB"),
    "endless line": (itertools.repeat(b"x" * 60000), "past 1 MB"),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_bad_ending_is_told_and_the_conversation_goes_on(bench, endpoint, ending):
    answer, message = ENDINGS[ending]
    endpoint.answers = [answer, openai("Better.")]
    *_, notice = entries = bench.ask()
    assert notice["kind"] == "notice" and message in notice["text"]
    assert {entry.get("state") for entry in entries} <= {None, "stopped"}
    assert bench.ask("Again")[-1] == {"kind": "text", "text": "Better."}
    assert message in last_sent(endpoint)


def test_a_hang_is_given_up_though_comments_keep_coming(bench, endpoint):
    def pings():
        while not endpoint.never.wait(0.05):
            yield b": ping\n\n"

    bench.call("assistant_configure", url=endpoint.url, model="small", timeout=1)
    endpoint.answers = [pings()]
    assert "silent for 1 s" in bench.ask()[-1]["text"]


def test_an_endpoint_that_hangs_up_is_named(bench, endpoint):
    endpoint.verify_request = lambda *_: False
    assert f"no answer came from {endpoint.url}/chat/completions" in bench.ask()[-1]["text"]


def test_bad_arguments_go_back_to_the_model_until_too_many_fail(bench, endpoint):
    endpoint.answers = [openai("", ("run", arguments))
                        for arguments in ('{"text": ', "[1]", {"text": 7}, {"sql": "x"}, {})]
    _, *calls, notice = bench.ask()
    causes = ["not a JSON object: ", "not a JSON object", '"text" as a JSON string',
              'no argument "sql"', "give either"]
    assert [cause in words(call) for cause, call in zip(causes, calls)] == [True] * 5
    assert causes[3] in last_sent(endpoint)
    assert "5 of the model's calls failed in a row" in notice["text"]


def test_an_endless_loop_of_calls_is_ended(bench, endpoint):
    endpoint.answers = [ollama("", *[("check_scenario", {"text": SEAT})] * 7)] * 99
    entries = bench.ask()
    assert [entry.get("state") for entry in entries].count("done") == 50
    assert "made 50 calls without finishing" in entries[-1]["text"]
    assert len(endpoint.requests) == 8


def test_stop_ends_a_stream_and_tells_the_model(bench, endpoint):
    endpoint.answers = [[HALF, endpoint.never], openai("Very well.")]
    bench.say()
    bench.until(lambda view: len(view["entries"]) == 2)
    bench.call("chat_stop", chat="discuss")
    assert [entry["text"] for entry in bench.settled()["entries"]] == [
        "Why?", "Half", "you stopped this turn"]
    assert bench.ask("Be brief")[-1]["text"] == "Very well."
    assert "the user pressed Stop" in last_sent(endpoint)


def test_stop_ends_a_tool_and_the_calls_after_it(bench, endpoint):
    endpoint.answers = [openai("", ("run", {"text": "select pg_sleep(600); -- T1"}), LIST),
                        openai("Very well.")]
    bench.say()
    bench.until(lambda view: "running" in [entry.get("state") for entry in view["entries"]])
    bench.say("Not that")
    bench.call("chat_stop", chat="discuss")
    entries = bench.settled()["entries"]
    assert kinds(entries) == ["user", "run", "list_scenarios", "notice", "user", "text"]
    assert [entry["state"] for entry in entries[1:3]] == ["stopped", "stopped"]
    assert "not made" in endpoint.requests[1]["messages"][-2]["content"]


def test_messages_typed_during_a_turn_wait_for_its_end(bench, endpoint):
    gate = threading.Event()
    endpoint.answers = [[gate, *openai("", LIST)], openai("One."), openai("Two.")]
    for message in "a", "b", "c", "d":
        bench.say(message)
    queue = bench.call("chat", chat="discuss")["queue"]
    assert [message["text"] for message in queue] == ["b", "c", "d"]
    bench.call("chat_withdraw", chat="discuss", number=queue[1]["number"])
    with pytest.raises(Refused, match="stop it first"):
        bench.call("chat_clear", chat="discuss")
    gate.set()
    assert [entry.get("text") for entry in bench.settled()["entries"]] == [
        "a", None, "One.", "b", "d", "Two."]
    assert last_sent(endpoint) == "b\n\nd"


def test_settings_reach_the_request_and_can_be_restored(bench, endpoint):
    assert bench.call("assistant_models", url=endpoint.url)["models"] == ["small", "large"]
    kept = bench.call("assistant_configure", url=endpoint.url, model="large", temperature=0.2,
                      top_p=1, max_tokens=900, extra='{"top_k": 40}')["kept"]
    endpoint.answers = [openai("Yes.")] * 2
    bench.ask()
    assert bench.call("assistant_configure", **kept[1]["settings"])["kept"] == kept[::-1]
    bench.ask()
    assert [{name: request[name] for name in request.keys() - {"messages", "tools"}}
            for request in endpoint.requests] == [
        {"model": "large", "temperature": 0.2, "top_p": 1, "max_tokens": 900, "top_k": 40,
         "stream": True}, {"model": "small", "stream": True}]
    assert not bench.call("assistant_off")["on"]
    with pytest.raises(Refused, match="is off"):
        bench.say()


@pytest.mark.parametrize("change, cause", [
    ({"url": "127.0.0.1/v1"}, "http://"), ({"url": "file:///v1"}, "http://"),
    ({"url": f"http://me:{KEY}@127.0.0.1/v1"}, "password"),
    ({"url": f"http://127.0.0.1/v1?key={KEY}"}, "query"),
    ({"key": f"{KEY}\r\nX-Other: 1"}, "one word"), ({"model": ""}, "choose a model"),
    ({"temperature": 3}, "from 0 to 2"), ({"timeout": 0}, "from 1 to 3600"),
    ({"extra": '{\n"a": }'}, "line 2"), ({"extra": "[]"}, "an object"),
    ({"extra": '{"tools": []}'}, 'cannot set "tools"'),
    ({"extra": json.dumps({"api_key": KEY})}, '"extra" holds the key'),
    ({"url": f"http://127.0.0.1/{KEY}/v1", "key": KEY}, '"url" holds the key')])
def test_bad_settings_are_refused_and_change_nothing(bench, endpoint, change, cause):
    before = bench.call("assistant_settings")
    with pytest.raises(Refused, match=cause):
        bench.call("assistant_configure", **{"url": endpoint.url, "model": "large", **change})
    assert bench.call("assistant_settings") == before


def test_an_endpoint_with_no_model_says_so(bench, endpoint):
    endpoint.models = refusal(200, {"object": "list", "data": None})
    with pytest.raises(Refused, match="lists no model"):
        bench.call("assistant_models", url=endpoint.url)


def test_a_key_goes_only_to_the_url_that_it_was_given_for(bench, endpoint):
    with Endpoint() as other:
        endpoint.answers = [refusal(307, b"", Location=f"{other.url}/chat/completions")]
        assert "redirects" in bench.ask()[-1]["text"] and other.keys == []
        bench.call("assistant_models", url=other.url)
        kept = bench.call("assistant_configure", url=other.url, model="small")["kept"]
        assert [each["has_key"] for each in kept] == [False, True]
        bench.ask()
        assert other.keys == [None, None]
    with pytest.raises(Refused, match="usually ends in /v1"):
        bench.call("assistant_models", url=endpoint.url + "/other")
    bench.call("assistant_configure", url=f" {endpoint.url.replace('http', 'HTTP')}/ ", model="m")
    bench.ask()
    bench.call("assistant_configure", url=endpoint.url, model="m", key="")
    bench.ask()
    assert endpoint.keys == [f"Bearer {KEY}", None, f"Bearer {KEY}", None]


def test_a_key_that_is_echoed_is_kept_nowhere_but_in_its_own_file(bench, endpoint):
    gate = threading.Event()
    endpoint.answers = [[chunk(content="It is " + KEY[:-1]), gate,
                         *openai(KEY[-1], ("run", {"text": f"select '{KEY}'; -- T1"}))],
                        openai("Done.")]
    bench.say()
    assert bench.until(lambda view: len(view["entries"]) == 2)["entries"][1]["text"] == "It is "
    gate.set()
    _, text, call, _ = bench.settled()["entries"]
    assert text["text"] == "It is [key]"
    assert "[key]" in bench.call("report", run=call["run"])["html"]

    def holders():
        return [file for file in bench.directory.iterdir() if KEY.encode() in file.read_bytes()]

    assert [(file.name, file.stat().st_mode & 0o777) for file in holders()] == [
        ("w.db-assistant.json", 0o600)]
    assert bench.call("assistant_forget", url=endpoint.url) == {"on": False, "kept": []}
    assert holders() == []


@pytest.mark.parametrize("slash", ["/", "\\/", "\\u002F", "%2f"])
def test_a_key_is_hidden_however_it_is_escaped(bench, endpoint, slash):
    gate = threading.Event()
    bench.call("assistant_configure", url=endpoint.url, key=f"{KEY}/+=", model="small")
    begun = chunk(tool_calls=[{"index": 0, "id": f"{KEY}/+=", "function": {
        "name": "run", "arguments": '{"text": "select \'' + KEY + slash[:-1]}}])
    rest = chunk(tool_calls=[{"index": 0, "function": {"arguments": slash[-1] + '+=\'; -- T1"}'}}])
    endpoint.answers = [[begun, gate, rest, DONE], refusal(401, f"not {KEY}{slash}+=".encode())]
    bench.say(f"My key is {KEY}/+=", "build")
    assert bench.until(lambda view: view["writing"], "build")["writing"] == "select '"
    gate.set()
    view = bench.settled("build")
    assert view["entries"][0]["text"] == "My key is [key]"
    assert view["drafts"][0]["text"] == "select '[key]'; -- T1"
    assert view["entries"][-1]["text"].endswith("not [key]")
    assert KEY not in (bench.directory / "w.db-build.json").read_text()


def test_a_placeholder_for_a_key_spoils_no_word(bench, endpoint):
    bench.call("assistant_configure", url=endpoint.url, key="x", model="small")
    endpoint.answers = [refusal(400, {"error": "x may not exceed max_tokens"})]
    assert bench.ask("Is x 1?")[-1]["text"].endswith("[key] may not exceed max_tokens")
    assert last_sent(endpoint) == "Is x 1?"


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_settings_and_work_outlast_the_workbench(isolate, endpoint, tmp_path, open_directory,
                                                 capfd, ending):
    endpoint.answers = [openai("", ("check_scenario", {"text": SEAT})), [HALF, endpoint.never],
                        openai("Back.")]
    bench = Bench(isolate, tmp_path, TMPDIR=str(open_directory))
    try:
        assert bench.call("assistant_settings") == {"on": False, "kept": []}
        bench.call("assistant_configure", url=endpoint.url, key=KEY, model="small")
        bench.say(chat="build")
        bench.until(lambda view: len(view["entries"]) == 3, "build")
        bench.stop(ending)
        bench = Bench(isolate, tmp_path, TMPDIR=str(open_directory))
        view = bench.call("chat", chat="build")
        assert view["drafts"] == [{"text": SEAT}] and "shut down" in view["entries"][-1]["text"]
        assert bench.ask(chat="build")[-1]["text"] == "Back."
    finally:
        bench.stop()
    assert endpoint.keys == [f"Bearer {KEY}"] * 3 and KEY not in capfd.readouterr().err


def test_a_damaged_file_is_named_and_left_alone(bench, endpoint):
    file = bench.directory / "w.db-assistant.json"
    good = file.read_bytes()
    file.write_text(f'{{\n"keys": {KEY}')
    with pytest.raises(Refused, match=r"assistant\.json:2: this is not JSON"):
        bench.call("assistant_configure", url=endpoint.url, model="small")
    assert file.read_text().endswith(KEY)
    file.write_bytes(b"\xef\xbb\xbf" + good.replace(b"\n", b"\r\n"))
    assert bench.call("assistant_settings")["on"]
