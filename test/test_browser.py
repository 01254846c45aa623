"""The pages in the system's browsers.  The tests themselves are in client/web/page/test."""

import os
import re
import subprocess

from harness import ROOT
from harness.recorder import Recorder, scripted
from harness.workbench import released_store


def record_two_lost_updates(isolate, database, path):
    """The report of a recording, which the browser's tests have no database to make."""
    steps = []
    for table in "stock", "credit":
        database.execute(f"CREATE TABLE {table} AS SELECT 1 AS id, 10 AS n")
        steps += [f"a: BEGIN; SELECT n FROM {table}", f"b: UPDATE {table} SET n = 9",
                  f"a: UPDATE {table} SET n = 8 /* <img src=x> */; COMMIT"]
    done = Recorder(isolate, database)("--format", "html", "-o", path, "--", *scripted(*steps))
    assert done.returncode == 1, done.stderr


def test_every_control_works_at_both_widths_in_both_themes(pg_config, isolate, database, tmp_path):
    record_two_lost_updates(isolate, database, tmp_path / "recording.html")
    done = subprocess.run(["npm", "test", "--silent"], cwd=ROOT / "client/web/page", text=True,
                          env={**os.environ, "PG_CONFIG": pg_config,
                               "DATABASE": database.conninfo,
                               "RELEASED_STORE": str(released_store(tmp_path)),
                               "RECORDING_REPORT": str(tmp_path / "recording.html")},
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT)
    assert done.returncode == 0 and re.search(r"[1-9]\d* passed", done.stdout), done.stdout
    assert " skipped" not in done.stdout
