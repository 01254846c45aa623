"""A private cluster: a child process that listens on a Unix socket in its own directory."""

import itertools
import os
import pwd
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import psycopg2
import psycopg2.extensions

from .database import Database
from .installation import Installation
from .session import POLL_SECONDS, TIMEOUT_SECONDS, Session

SUPERUSER = "postgres"

DEFAULT_SETTINGS: dict[str, Any] = {
    "listen_addresses": "",
    "port": 5432,
    "fsync": "off",
    "max_prepared_transactions": 10,
    "timezone": "UTC",
}

# Lines of the server's log that fail a test, whatever its statements returned.
FAULT = re.compile(
    r"was terminated by signal|TRAP: |PANIC: |ERROR: AddressSanitizer|: runtime error: "
    r"|VALGRIND-ERROR"
)


def server_identity() -> dict[str, Any]:
    """Arguments for subprocess. PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return {}
    account = pwd.getpwnam("nobody")
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}


def _make_server_directory(directory: Path) -> None:
    directory.mkdir(mode=0o700)
    if identity := server_identity():
        shutil.chown(directory, identity["user"], identity["group"])


def _run_as_server(*command: str | Path) -> None:
    subprocess.run(command, check=True, cwd="/", stdout=subprocess.DEVNULL, **server_identity())


def initdb(bindir: Path, directory: Path) -> None:
    """Make the data directory that every cluster starts as a copy of."""
    _make_server_directory(directory)
    _run_as_server(bindir / "initdb", "--pgdata", directory, "--username", SUPERUSER,
                   "--auth=trust", "--locale=C", "--encoding=UTF8", "--no-sync")


class Cluster:
    """`launcher` is a command, such as valgrind, that is put before the server's own."""

    def __init__(self, installation: Installation, template: Path, directory: Path,
                 settings: Mapping[str, Any], launcher: Sequence[str] = ()) -> None:
        settings = {**DEFAULT_SETTINGS, "unix_socket_directories": directory, **settings}
        self.bindir = installation.bindir
        self.host = str(directory)
        self.port = int(settings["port"])
        self.user = SUPERUSER
        self.data = directory / "data"
        self.log = directory / "server.log"
        self._command: list[str | Path] = [*launcher, installation.postgres, "-D", self.data]
        self._process: subprocess.Popen[bytes] | None = None
        self._log_checked = 0
        self._database_numbers = itertools.count(1)

        _make_server_directory(directory)
        _run_as_server("cp", "-Rp", template, self.data)
        with open(self.data / "postgresql.conf", "a") as conf:
            for name, value in settings.items():
                escaped = str(value).replace("'", "''")
                print(f"{name} = '{escaped}'", file=conf)

    def conninfo(self, dbname: str = "postgres", **options: object) -> str:
        defaults = {"host": self.host, "port": self.port, "user": self.user, "dbname": dbname}
        return str(psycopg2.extensions.make_dsn(**{**defaults, **options}))

    def create_database(self) -> Database:
        name = f"test_{next(self._database_numbers)}"
        Database(self, "postgres").execute(f"CREATE DATABASE {name} TEMPLATE template0")
        return Database(self, name)

    def log_files(self) -> list[Path]:
        """The files of every recording's log."""
        return list(self.data.glob("base/*/t1??????_*"))

    def start(self) -> None:
        with open(self.log, "ab") as log:
            self._process = subprocess.Popen(
                self._command, cwd="/", stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                **server_identity(),
            )
        self.wait_until_ready()

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while self._process and self._process.poll() is None and time.monotonic() < deadline:
            try:
                Session(self.conninfo()).close()
                return
            except psycopg2.OperationalError:
                time.sleep(POLL_SECONDS)
        raise RuntimeError(f"the server is not running:\n{self.log.read_text(errors='replace')}")

    def stop(self) -> None:
        """Shut down fast, or immediately if a backend is stuck. start() may follow."""
        if self._process is None:
            return
        self._process.send_signal(signal.SIGINT)
        try:
            self._process.wait(timeout=10)
        except subprocess.TimeoutExpired:
            self._process.send_signal(signal.SIGQUIT)
            self._process.wait()

    def check_log(self) -> None:
        """Fail if, since the last call, a backend crashed or a memory checker reported."""
        with open(self.log, "rb") as log:
            log.seek(self._log_checked)
            text = log.read().decode(errors="replace")
            self._log_checked = log.tell()
        if fault := FAULT.search(text):
            report = text[text.rfind("\n", 0, fault.start()) + 1:].splitlines()[:80]
            raise AssertionError("\n".join(["the server's log reports a fault:", *report]))
