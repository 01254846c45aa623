"""Hermitage's table on MySQL and MariaDB, and one file compared across engines."""

import json
import subprocess

import pytest

from harness import ROOT, schema

# Prevented, prevented only for a transaction that just reads, or not; by level from the weakest.
TABLE = {"G0": "pppp", "G1a": "-ppp", "G1b": "-ppp", "G1c": "-ppp", "OTV": "-ppp", "PMP": "--rp",
         "P4": "---p", "G-single": "--rp", "G2-item": "---p", "G2": "---p"}


def matrix(*arguments):
    """Without the fixture's --pg-config, which would add a server."""
    done = subprocess.run([ROOT / "build/isolate", "matrix", *arguments], stdout=subprocess.PIPE,
                          text=True, timeout=600)
    schema.check_command(["matrix", *arguments], done.stdout, ROOT)
    return done


@pytest.mark.both_products
def test_all_forty_cells_are_as_hermitage_publishes(mysql, mysql_product):
    done = matrix(*mysql, "--format", "json")
    report, table = json.loads(done.stdout), dict.fromkeys(TABLE, "")
    for cell in report["cells"]:
        table[cell["code"]] += ("r" if cell["only_if_writing"]
                                else {True: "-", False: "p", None: "?"}[cell["appeared"]])
    assert (done.returncode, table) == (0, TABLE)
    assert report["server"].lower().startswith(mysql_product)


def test_one_file_is_compared_on_two_engines(isolate, mysql):
    done = isolate("matrix", "lost-update", *mysql, "--isolation", "repeatable read",
                   "--format", "json")
    [comparison] = json.loads(done.stdout)["comparisons"]
    sides = {side["server"].startswith("PostgreSQL"): place
             for place, side in enumerate(comparison["sides"])}
    [findings] = [each["values"] for each in comparison["differences"]
                  if each["kind"] == "findings"]
    assert done.returncode == 0
    assert (findings[sides[True]], findings[sides[False]]) == ([], ["lost update (P4)"])


def test_a_scenario_for_mysql_is_compared_at_four_levels(mysql):
    done = matrix("dirty-read", *mysql)
    assert "at read uncommitted, read committed, repeatable read, serializable" in done.stdout
    assert "aborted read (G1a)" in done.stdout
