"""The schema is sound and strict, and an operation has one shape through every front door.

The fixtures hold each report that any test gets to the schema; see harness/schema.py.
"""

import json
import re

import jsonschema
import pytest

from harness import ROOT, schema
from harness.agent import Agent
from harness.scenario import LOST_UPDATE, eventually
from harness.workbench import Workbench


@pytest.fixture(scope="module")
def bench(isolate, tmp_path_factory):
    started = Workbench(isolate.command("serve", "--port", 0,
                                        "--store", tmp_path_factory.mktemp("json") / "store"))
    yield started
    started.stop()


@pytest.fixture(scope="module")
def agent(isolate, tmp_path_factory):
    started = Agent(isolate.command("mcp", "--store", tmp_path_factory.mktemp("json") / "store"))
    yield started
    started.stop()


def test_schema_is_valid_and_uses_each_definition():
    text = (ROOT / "docs/report.schema.json").read_text()
    jsonschema.Draft202012Validator.check_schema(json.loads(text))
    assert set(re.findall(r'"#/\$defs/(\w+)"', text)) == schema.DEFINITIONS.keys() - {
        "Commands", "Pages", "Operations", "Tools"}


def test_schema_has_every_operation_and_tool(agent):
    tables = "".join(file.read_text().partition("const ApiOperation ")[2]
                     for folder in ("ops", "assistant")
                     for file in (ROOT / "client" / folder).glob("*.c"))
    assert set(re.findall(r'^    \{"(\w+)", "', tables, re.M)) == set(
        schema.DEFINITIONS["Operations"]["properties"])
    assert {tool["name"] for tool in agent.ask("tools/list")["result"]["tools"]} == set(
        schema.DEFINITIONS["Tools"]["properties"])


@pytest.mark.parametrize("spoil, cause", [
    (lambda step: step.update(extra=1), "'extra' was unexpected"),
    (lambda step: step.pop("sql"), "'sql' is a required property"),
    (lambda step: step.update(state="asleep"), "'asleep' is not one of"),
    (lambda step: step["rows"].append([1]), "1 is not of type 'string', 'null'")],
    ids=["undeclared", "missing", "value", "type"])
def test_check_finds_one_wrong_item_among_those_that_have_passed(spoil, cause):
    report = json.loads((ROOT / "test/released/run-0.1.json").read_text())
    schema.check("Commands", "run", report)
    spoil(report["scenarios"][0]["steps"][-1])
    for _ in range(2):
        with pytest.raises(AssertionError, match=cause):
            schema.check_command(["run", "--format=json"], json.dumps(report), ROOT)


def without(value, *names):
    if isinstance(value, dict):
        return {name: without(value[name], *names) for name in value if name not in names}
    return [without(item, *names) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("name, options", [("explore", ["--all"]), ("shrink", []), ("fix", [])])
def test_a_search_gives_one_document_and_one_verdict_everywhere(isolate, bench, agent, tmp_path,
                                                                name, options):
    (tmp_path / "untitled").write_text(LOST_UPDATE)
    command = [name, "untitled", *options]
    report = json.loads(isolate(*command, "--format", "json", cwd=tmp_path).stdout)
    job = bench.call(name, text=LOST_UPDATE)["job"]
    assert eventually(lambda: bench.call("job", job=job)["result"]) == report

    given = agent.use(name, text=LOST_UPDATE)
    assert given.pop("state") == "finished"
    assert without(given, "rejected") == without(report, "rejected", "trace")

    words = " ".join(f"{line['label'] or ''} {line['text']}" for line in report["verdict"]).split()
    assert words and isolate(*command, cwd=tmp_path).stdout.split()[-len(words):] == words


def test_matrix_gives_one_document_everywhere(isolate, bench, agent, tmp_path):
    (tmp_path / "untitled").write_text(LOST_UPDATE)
    report = json.loads(isolate("matrix", "untitled", "--format", "json", cwd=tmp_path).stdout)
    assert report == bench.call("matrix", text=LOST_UPDATE) == agent.use("matrix", text=LOST_UPDATE)
