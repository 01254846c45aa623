"""Runs "isolate record" on a test's database, and applications for it to record."""

import contextlib
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

from . import ROOT
from .database import Database


def scripted(*steps: str) -> list[str]:
    """The command of an application that sends these steps; see applications/scripted.py."""
    return ["env", f"PYTHONPATH={ROOT / 'test'}", sys.executable,
            str(ROOT / "test/applications/scripted.py"), *steps]


class Recorder:
    """Call it with the arguments that follow "record -d DATABASE", or "record -d PATTERN"."""

    def __init__(self, isolate: Any, database: Database, pattern: str = "") -> None:
        cluster = database.cluster
        self.isolate = isolate
        self._start = ["record", "-d", pattern or database.name]
        self.environment = {**os.environ, "PGHOST": cluster.host, "PGPORT": str(cluster.port),
                            "PGUSER": cluster.user, "PGDATABASE": database.name}

    def __call__(self, *arguments: object, **options: Any) -> Any:
        return self.isolate(*self._start, *arguments, env=self.environment, **options)

    def json(self, *arguments: object) -> Any:
        result = self("--format=json", *arguments)
        assert result.stdout, result.stderr
        report = json.loads(result.stdout)
        print("gaps:", report.get("gaps"))  # pytest shows it if the test fails
        assert report["status"] == result.returncode != 4, result.stderr
        return report

    @contextlib.contextmanager
    def running(self, *arguments: object) -> Iterator["subprocess.Popen[str]"]:
        """Gives the process once it has said that it is recording."""
        with subprocess.Popen(self.isolate.command(*self._start, *arguments), env=self.environment,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              stderr=subprocess.PIPE, text=True) as process:
            try:
                assert any(line.startswith("isolate: recording") for line in process.stderr or [])
                yield process
            finally:
                process.kill()
