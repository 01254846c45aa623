"""The built-in library: its claims hold, and between them its scenarios show everything."""

import json
import re

import pytest

from harness import ROOT

FILES = sorted(file for file in ROOT.glob("scenarios/*/*") if file.suffix != ".md")

COVERAGE = {
    "table lock": {"ACCESS SHARE", "ROW SHARE", "ROW EXCLUSIVE", "SHARE UPDATE EXCLUSIVE", "SHARE",
                   "SHARE ROW EXCLUSIVE", "EXCLUSIVE", "ACCESS EXCLUSIVE"},
    "row lock": {"FOR KEY SHARE", "FOR SHARE", "FOR NO KEY UPDATE", "FOR UPDATE"},
    "siread lock": {"table", "page", "row"},
    # G0 and G1c arise only between whole sessions. PostgreSQL never shows G1a, G1b or OTV.
    "anomaly": {"G0", "G1c", "P4", "PMP", "G-single", "G2-item", "G2"},
}


@pytest.fixture(scope="module")
def library(isolate, tmp_path_factory):
    """Each scenario's trace, by its path, from a directory that holds none of them."""
    result = isolate("run", "--format", "json", cwd=tmp_path_factory.mktemp("elsewhere"))
    assert result.stdout, result.stderr
    return {trace["source"]: trace for trace in json.loads(result.stdout)["scenarios"]}


def test_every_file_is_built_in_under_a_name_of_its_own(library):
    assert sorted(library) == sorted(str(file.relative_to(ROOT / "scenarios")) for file in FILES
                                     if file.parent.name != "mysql")
    names = [file.stem for file in FILES] + list({file.parent.name for file in FILES})
    assert len(set(names)) == len(names) > 50


def test_every_scenario_passes_without_a_warning(library):
    assert not {source: trace["error"] or trace["problems"] + trace["warnings"]
                for source, trace in library.items() if not trace["ok"] or trace["warnings"]}


@pytest.mark.parametrize("subject", COVERAGE)
def test_the_library_is_observed_to_cover(library, subject):
    observed = {}
    for source, trace in library.items():
        seen = [("anomaly", anomaly["code"]) for anomaly in trace["anomalies"]]
        seen += [(f"{lock['kind']} lock", lock["granularity"] or lock["mode"])
                 for lock in trace["locks"] if lock["granted"]]
        for kind, name in seen:
            if kind == subject:
                observed.setdefault(name, set()).add(source)
    for name, sources in sorted(observed.items()):
        print(f"{subject} {name}: observed in {len(sources)}, such as {min(sources)}")
    assert observed.keys() == COVERAGE[subject]


def test_a_false_positive_is_judged_unneeded_and_no_other_failure_is(library):
    needed = {source: failure["needed"] for source, trace in library.items()
              for failure in trace["failures"]}
    assert {source for source in needed if not needed[source]} == {
        "serializable/false-positive-index-page.yaml", "serializable/false-positive-no-cycle.yaml",
        "serializable/false-positive-seq-scan.sql"}


def test_descriptions_name_only_scenarios_that_exist():
    named = {name for file in FILES for name in re.findall(r"`(\w+(?:-\w+)+)`", file.read_text())}
    assert named and not named - {file.stem for file in FILES}
