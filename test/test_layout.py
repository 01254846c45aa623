"""The source keeps to docs/architecture.md: includes point one way, and nothing is left unused."""

import re
from collections import Counter, defaultdict
from graphlib import TopologicalSorter

import pytest

from harness import ROOT

# A folder may include from those of earlier layers alone.
LAYERS = {
    "client": ["sql", "scenario", "engine", "run", "replay record", "search",
               "spec shrink fix compare race", "report store", "ops", "tools", "mcp",
               "assistant", "web", "cli"],
    "extension": ["log", "history capture", "edges", "explain", "inspect", "pattern",
                  "search sieve", "race", "api"],
}


def top(file):
    return file.relative_to(ROOT).parts[1]


def sources(part):
    return {file: file.read_text() for pattern in ("*.[ch]", "*/*.[ch]", "engine/*/**/*.[ch]")
            for file in (ROOT / part).glob(pattern)}


@pytest.mark.parametrize("part", LAYERS)
def test_includes_point_one_way(part):
    depth = {folder: i for i, layer in enumerate(LAYERS[part]) for folder in layer.split()}
    pairs = {(top(file), folder) for file, text in sources(part).items()
             for folder, name in re.findall(r'^#include "(\w+)/(.+)"', text, re.M)
             if top(file) not in (file.name, folder) and (ROOT / part / folder / name).exists()}
    assert pairs and not {pair for pair in pairs if depth[pair[0]] <= depth[pair[1]]}


def test_common_includes_neither_part():
    included = {name for text in sources("common").values()
                for name in re.findall(r'^#include "(.+)"', text, re.M)}
    assert included and not {name for name in included for part in LAYERS
                             if (ROOT / part / name).exists()}


def folders_naming(pattern):
    """The client's folders whose code, comments aside, matches the pattern."""
    return {str(file.parent.relative_to(ROOT / "client"))
            for file, text in sources("client").items()
            if re.search(pattern, re.sub(r"/\*.*?\*/", "", text, flags=re.S))}


def test_only_the_engine_speaks_libpq():
    assert folders_naming(r"libpq-fe\.h|\bPQ[a-z]\w+\(|\bPG(conn|result)\b") == {"engine/postgres"}


def test_the_rest_of_the_client_knows_the_engine_by_its_interface():
    assert folders_naming(r'#include "engine/postgres/') == {
        "engine", "engine/postgres", "record", "race"}
    assert {folder for folder in folders_naming(r'#include "engine/mysql/|mysql\.h|\bMYSQL\b')
            if not folder.startswith("engine/mysql")} == {"engine"}
    assert folders_naming(r"\bpostgres_engine\b") == {"engine/postgres", "engine"}


def test_the_runner_the_search_and_the_reports_name_no_dialect():
    naming = folders_naming(r"\b(DIALECT_(MYSQL|POSTGRES)|ENGINE_(MYSQL|MARIADB))\b")
    assert "sql" in naming and not naming & {"run", "search", "shrink", "fix", "report"}


def test_only_the_engine_and_record_name_the_extensions_views_and_functions():
    """The engine itself declares search_* and parse_*, in the scratch database alone."""
    script = "".join(file.read_text() for file in (ROOT / "extension/api").glob("*.sql"))
    names = set(re.findall(r"CREATE (?:VIEW|FUNCTION) isolate\.(\w+)", script))
    assert {"anomalies", "start"} <= names
    names |= {r"search_\w+", r"parse_\w+"}
    assert folders_naming(rf"\bisolate\.({'|'.join(names)})\b") == {"engine/postgres", "record"}


# What each of these matches is not SQL.
REGEX_USERS = {
    "scenario/tag.c", "scenario/directive.c",                                  # comment tags
    "scenario/load.c", "scenario/transcript.c", "ops/compare.c",               # a file's format
    "scenario/arrange.c", "scenario/vocabulary.c", "shrink/goal.c", "run/guess.c",
    "ops/api_scenarios.c", "ops/stepper.c", "web/access.c",                    # names and options
    "record/accepted.c", "record/result.c", "record/dump.c",                   # lists and tags
    "record/location.c", "report/record_text.c", "ops/race_findings.c",        # tags, indents, rows
    "engine/postgres/installation.c", "engine/postgres/wire.c",                # control file, trace
    "replay/new_values.c",                                                     # returned values
}


def test_no_regular_expression_is_applied_to_sql():
    """A string or a comment would fool it. client/sql/ says what a statement is."""
    users = {str(file.relative_to(ROOT / "client")) for file, text in sources("client").items()
             if re.search(r"\bg_regex_\w+\(", text)}
    assert "scenario/tag.c" in users and users - REGEX_USERS == set()
    assert not folders_naming(r"\bregexp_(split|match)")  # nor may the server do it for the client


def test_every_function_in_a_clients_header_is_used():
    """The compiler finds unused static ones. Two mentions are a declaration and a definition."""
    text = "\n".join(sources("client").values())
    declared = set(re.findall(r"^extern [^(;]*?(\w+)\(", text, re.M))
    mentions = Counter(re.findall(r"\w+", re.sub(r"/\*.*?\*/", "", text, flags=re.S)))
    assert len(declared) > 100 and not {name for name in declared if mentions[name] <= 2}


@pytest.mark.parametrize("part", [*LAYERS, "common"])
def test_no_modules_include_each_other_in_a_circle(part):
    """A module is x.c with x.h."""
    includes = defaultdict(set)
    for file, text in sources(part).items():
        module = str(file.relative_to(ROOT / part).with_suffix(""))
        names = re.findall(rf'^#include "(?:{part}/)?(.+)\.h"', text, re.M)
        includes[module] |= set(names) - {module}
    assert any(includes.keys() & names for names in includes.values())
    TopologicalSorter(includes).prepare()  # raises an error that lists a circle
