"""isolate record on real test runners, and the recipes of docs/units.md on real libraries."""

import json
import shutil
import subprocess
import sys

import pytest

from harness import ROOT
from harness.database import Database
from harness.recorder import Recorder
from test_docs import blocks


class Site:
    """A copy of one of test/applications."""

    def __init__(self, isolate, database, directory, name, pattern=""):
        self.root = shutil.copytree(ROOT / f"test/applications/{name}_site", directory / name)
        self.recorder = Recorder(isolate, database, pattern)

    def add_recipe(self, name):
        [text] = [text for file, _, text in blocks(ROOT / "docs/units.md") if file == name]
        (self.root / name).parent.mkdir(exist_ok=True)
        (self.root / name).write_text(text)

    def record(self, *command):
        done = self.recorder("--format=json", "--", *command, cwd=self.root, timeout=300)
        assert done.returncode in (0, 1, 3), done.stderr
        report = json.loads(done.stdout)
        assert report["gaps"] == []
        return report

    def assert_located(self, report, file):
        """Each statement of each anomaly has the file, and the line that is marked as its own."""
        lines = (self.root / file).read_text().splitlines()
        assert report["anomalies"] and not report["doubts"]
        for statement in (one for anomaly in report["anomalies"] for one in anomaly["statements"]):
            tags = dict(tag.split("=") for tag in statement["tags"])
            assert tags["file"] == file
            assert lines[int(tags["line"]) - 1].endswith(
                "the read" if statement["action"] == "read" else "the write")


@pytest.fixture
def site(isolate, database, tmp_path):
    yield lambda *arguments: Site(isolate, database, tmp_path, *arguments)
    for (name,) in database.execute("SELECT datname FROM pg_database WHERE datname ~ 'bank'"):
        Database(database.cluster, name).drop()


def lost_updates(report):
    return sum(anomaly["count"] for anomaly in report["anomalies"] if anomaly["code"] == "P4")


def test_djangos_runner_needs_no_set_up(site):
    report = site("django", "test_*").record(sys.executable, "manage.py", "test")
    assert (report["status"], lost_updates(report)) == (1, 1)


def test_djangos_parallel_runner_with_the_recipe(site):
    django = site("django", "test_*")
    django.add_recipe("isolate_tags.py")
    report = django.record(sys.executable, "manage.py", "test", "--parallel", "2")
    assert lost_updates(report) == 2
    assert set(report["databases"]) >= {"test_bank", "test_bank_1", "test_bank_2"}
    django.assert_located(report, "bank/views.py")


def test_djangos_wrapped_tests_are_pointed_to_race(site):
    report = site("django", "test_*").record(sys.executable, "manage.py", "test",
                                             "bank.tests.Wrapped")
    [doubt] = report["doubts"]
    assert report["status"] == 3 and "rolled back" in doubt and "isolate race" in doubt


def test_rails_test_needs_no_set_up(site, database):
    database.execute("CREATE DATABASE bank_test")
    report = site("rails", "bank_test*").record("rails", "test")
    assert (report["status"], lost_updates(report)) == (1, 1)
    assert set(report["databases"]) == {"bank_test", "bank_test-0", "bank_test-1"}


def test_rails_purges_its_database_with_the_recipe(site, database):
    database.execute("CREATE DATABASE bank_test")
    rails = site("rails", "bank_test*")
    rails.add_recipe("config/initializers/isolate_tags.rb")
    report = rails.record("sh", "-c", "rails test && RAILS_ENV=test rails db:test:purge")
    assert lost_updates(report) == 2
    rails.assert_located(report, "app/controllers/accounts_controller.rb")


def test_the_recipe_for_sqlalchemy(site):
    application = site("sqlalchemy")
    application.add_recipe("isolate_sqlalchemy.py")
    application.assert_located(application.record(sys.executable, "bank.py"), "bank.py")


def test_the_recipe_for_node_postgres(site):
    node = site("node")
    node.add_recipe("isolate-tags.cjs")
    subprocess.run(["npm", "ci", "--prefer-offline", "--no-audit", "--ignore-scripts"],
                   cwd=node.root, check=True)
    node.assert_located(node.record("node", "bank.mjs"), "bank.mjs")
