"""Which engine a command takes, and what needs PostgreSQL."""

import pytest

from harness.agent import Agent
from harness.scenario import LOST_UPDATE, codes, traces, write_all

SCENARIO = "-- @isolation repeatable read\n" + LOST_UPDATE


def products(found):
    return [trace["server"].split()[0] for trace in found]


def test_each_file_runs_on_its_own_engine_unless_the_command_names_one(isolate, tmp_path):
    files = write_all(tmp_path, "-- @engine MariaDB\n" + SCENARIO, SCENARIO)
    found = traces(isolate("run", *files, "--format", "json"))
    assert products(found) == ["MariaDB", "PostgreSQL"]
    assert [codes(trace["anomalies"]) for trace in found] == [["P4"], []]
    found = traces(isolate("run", *files, "--format", "json", "--engine", "postgres"))
    assert products(found) == ["PostgreSQL"] * 2


def test_an_agent_gets_each_engine(isolate, tmp_path):
    agent = Agent(isolate.command("mcp", "--store", tmp_path / "store"))
    found = [agent.use("run", text=text) for text in (
        "-- @engine mariadb\nselect 'a\\';' as `b`; # T1", "select 1 # 3; -- T1",
        "steps: [{session: A, sql: \"select 'a\\\\';'\"}]\nengine: mariadb")]
    assert agent.stop() == 0
    assert products(found) == ["MariaDB", "PostgreSQL", "MariaDB"]
    assert [run["steps"][0]["rows"] for run in found] == [[["a';"]], [["2"]], [["a';"]]]


@pytest.mark.parametrize("arguments, complaint", [
    ("record -d mysql://root@/?socket=none -- true", "record needs PostgreSQL"),
    ("race --engine mysql -d none true", "race needs PostgreSQL"),
    ("run lost-update --engine oracle", 'unknown engine "oracle"'),
    ("run lost-update --engine mysql -d none", "-d names a PostgreSQL server"),
    ("run lost-update --mysqld /bin/true", "is neither mysqld nor mariadbd"),
    ("run lost-update --mysqld ./none", "is not a program"),
    ("run lost-update -d mysql://me:secret@/?socket=none&tls=1", "may come only"),
    ("run lost-update --engine mariadb --load-extension citext", "needs PostgreSQL")])
def test_what_cannot_be_done_is_said(isolate, arguments, complaint):
    done = isolate(*arguments.split())
    assert done.returncode == 2 and complaint in done.stderr and "secret" not in done.stderr
