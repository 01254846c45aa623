"""The library for MySQL and MariaDB: its claims hold, and between them it shows every lock."""

import json

import pytest

from harness import ROOT

pytestmark = pytest.mark.both_products

FILES = sorted(file.name for file in (ROOT / "scenarios/mysql").iterdir() if file.suffix != ".md")

HELD = {
    "record": {"S RECORD", "X RECORD"},
    "gap": {"S GAP", "X GAP"},
    "next-key": {"S NEXT-KEY", "X NEXT-KEY"},
    "insert intention": {"INSERT INTENTION"},
    "intention": {"IS", "IX"},
    "table": {"S", "X"},
    "auto-increment": {"AUTO-INC"},
    "metadata": {"SHARED READ", "SHARED WRITE", "SHARED UPGRADABLE", "SHARED READ ONLY",
                 "SHARED NO READ WRITE"},
    "advisory": {"EXCLUSIVE"},
}


@pytest.fixture(scope="module")
def library(isolate, mysql, tmp_path_factory):
    result = isolate("run", *mysql, "--format", "json", cwd=tmp_path_factory.mktemp("elsewhere"),
                     timeout=600)
    assert result.stdout, result.stderr
    return {trace["source"].removeprefix("mysql/"): trace
            for trace in json.loads(result.stdout)["scenarios"]}


def test_every_scenario_passes_but_those_for_the_other_product(library, mysql_product):
    other = "mysql" if mysql_product == "mariadb" else "mariadb"
    foreign = {name for name in FILES
               if f"{other}-only" in (ROOT / "scenarios/mysql" / name).read_text()}
    assert sorted(library) == FILES and len(FILES) - len(foreign) >= 32
    assert {name for name, trace in library.items() if trace["skipped"]} == foreign
    assert not {name: trace["error"] or trace["problems"] for name, trace in library.items()
                if not trace["ok"] and name not in foreign}


def test_only_a_declared_gap_gives_a_warning_and_no_verdict_on_anomalies(library):
    warned = {name: trace for name, trace in library.items() if trace["warnings"]}
    assert warned.keys() == {"prepared-statement.yaml", "queue-behind-alter.yaml"}
    for trace in warned.values():
        assert not trace["complete"] and trace["gaps"]
        assert "not judged for anomalies" in json.dumps(trace["verdict"])


def test_the_library_is_observed_to_cover_every_lock_mode(library):
    held, awaited = {}, set()
    for name, trace in library.items():
        for lock in trace.get("locks", []):
            assert lock["sentence"], (name, lock)
            if lock["granted"]:
                held.setdefault(lock["kind"], set()).add(lock["mode"])
            else:
                awaited.add((lock["kind"], lock["mode"]))
    assert held == HELD
    assert awaited >= {("record", "S RECORD"), ("record", "X RECORD"), ("metadata", "EXCLUSIVE"),
                       ("insert intention", "INSERT INTENTION"), ("auto-increment", "AUTO-INC")}


def test_every_wait_names_a_lock_in_its_way_and_the_step_of_that(library):
    waits = [(name, [trace["locks"][lock - 1]["step"] for lock in wait["blocked_by"]])
             for name, trace in library.items() for state in trace.get("states", [])
             for wait in state["waits"]]
    assert len(waits) > 40 and not [wait for wait in waits if not wait[1] or None in wait[1]]


def test_every_deadlock_is_told_from_its_victim(library):
    victims = {name: [step["number"] for step in trace["steps"] if step["error_number"] == 1213]
               for name, trace in library.items()}
    assert sum(map(len, victims.values())) >= 6
    for name, trace in library.items():
        assert [each["step"] for each in trace.get("deadlocks", [])] == victims[name], name
        assert all(len(each["cycle"]) == 2 for each in trace.get("deadlocks", [])), name
