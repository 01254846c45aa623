"""Races wallet.py, and checks what that leaves in its database."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from harness import ROOT
from harness.session import TIMEOUT_SECONDS

SCHEMA = """
    CREATE TABLE wallet (id int PRIMARY KEY, balance int);
    INSERT INTO wallet VALUES (1, 100), (2, 100);
    CREATE TABLE entry (id serial PRIMARY KEY, note text, at timestamptz DEFAULT now());
    CREATE TABLE name (name text UNIQUE);
    CREATE TABLE beat (id serial);
    CREATE TABLE document (id int PRIMARY KEY, body text);
    INSERT INTO document VALUES (1, 'x:0');
"""

STATE = """
    SELECT query_to_xml(format('SELECT t::text FROM %s t ORDER BY 1', oid::regclass),
                        false, false, '')::text
    FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind = 'r'
        AND relname <> 'beat'
    UNION ALL SELECT concat(sequencename, last_value) FROM pg_sequences WHERE sequencename !~ 'beat'
    UNION ALL SELECT nspname FROM pg_namespace WHERE nspname !~ '^pg_'
    UNION ALL SELECT setconfig::text FROM pg_db_role_setting
        WHERE setdatabase = (SELECT oid FROM pg_database WHERE datname = current_database())
    ORDER BY 1
"""


class Application:
    def __init__(self, isolate, database, processes, folder):
        self.isolate, self.database, self.processes = isolate, database, processes
        self.folder = folder
        self.port = self.process = None
        self.others = []  # the threads of meanwhile() that have been set going

    def serve(self, *habits, preloaded=True):
        if preloaded:
            self.database.execute(
                f"ALTER DATABASE {self.database.name} SET session_preload_libraries = isolate")
        process = self.processes.enter_context(subprocess.Popen(
            [sys.executable, ROOT / "test/applications/wallet.py", self.database.conninfo, *habits],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0))
        self.processes.callback(process.kill)
        self.port, self.process = int(process.stdout.readline()), process

    def get(self, route):
        return f"curl -s --noproxy '*' -w ' %{{http_code}}' http://127.0.0.1:{self.port}/{route}"

    def psql(self, *statements):
        return shlex.join([str(self.database.cluster.bindir / "psql"), "-XAtq",
                           self.database.conninfo, *(f"-c{each}" for each in statements)])

    def meanwhile(self, *statements, time=1):
        """A command during which, when it is run for that time, another process sends these.

        That has the application's role and name."""
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        count, go, done = (folder / name for name in ("count", "go", "done"))
        os.mkfifo(go)
        os.mkfifo(done)

        def work():
            go.read_text()
            self.others.append(threading.current_thread())
            try:
                with self.database.session() as session:
                    for statement in statements:
                        session.execute(statement)
            finally:
                threading.Thread(target=done.write_text, args=("",), daemon=True).start()

        threading.Thread(target=work, daemon=True).start()
        return (f"printf x >> {count}; read n < {count};"
                f" [ ${{#n}} != {time} ] || {{ : > {go}; cat {done}; }}")

    def saved(self):
        """The script that puts back what was undone without proof."""
        return "".join(path.read_text() for path in self.folder.glob("isolate/undone/*.sql"))

    def state(self):
        return self.database.execute(STATE)

    def race(self, *arguments, restores=True):
        before = self.state()
        done = self.isolate("race", "-d", self.database.conninfo, "--format=json", *arguments)
        assert done.stdout, done.stderr
        report = json.loads(done.stdout)
        assert done.returncode in (report["status"], -signal.SIGINT)
        assert (self.state() == before) == restores, report
        return report

    def start(self, *arguments):
        process = self.processes.enter_context(subprocess.Popen(
            self.isolate.command("race", "-d", self.database.conninfo, *arguments),
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
        self.processes.callback(process.kill)
        return process


def racing(isolate, database, folder, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(folder))
    database.execute(SCHEMA)
    with contextlib.ExitStack() as processes:
        yield Application(isolate, database, processes, folder)


def verdict(report):
    """The kind of its race; or else why it has no verdict; or else "safe"."""
    return report["races"][0]["kind"] if report["races"] else " ".join(report["gaps"]) or "safe"


def eventually(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)
