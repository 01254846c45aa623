"""One connection, on which a statement may be left waiting for a lock."""

import select
import time
from typing import Any

import psycopg2
import psycopg2.extensions

TIMEOUT_SECONDS = 120
POLL_SECONDS = 0.005

Rows = list[tuple[Any, ...]]


class Session:
    """Sends SQL as psql does: there is no transaction until the test says BEGIN.

    A failed statement raises psycopg2.Error, whose `pgcode` is the SQLSTATE.
    """

    def __init__(self, conninfo: str) -> None:
        self._conninfo = conninfo
        self._connection = psycopg2.connect(conninfo, async_=True)
        self._wait("connecting")
        self._cursor = self._connection.cursor()
        self.pid = self._connection.get_backend_pid()

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def notices(self) -> Any:
        return self._connection.notices

    @property
    def tag(self) -> Any:
        """The last statement's command tag, such as "UPDATE 1"."""
        return self._cursor.statusmessage

    def execute(self, sql: str, parameters: Any = None) -> Rows:
        """Run `sql` to its end, and return its rows as tuples."""
        self._cursor.execute(sql, parameters)
        return self.finish()

    def value(self, sql: str, parameters: Any = None) -> Any:
        """Run a query that gives one row of one column."""
        [(value,)] = self.execute(sql, parameters)
        return value

    def block(self, sql: str, parameters: Any = None) -> None:
        """Send `sql`, and return once the server says that it waits for another session."""
        self._cursor.execute(sql, parameters)
        deadline = time.monotonic() + TIMEOUT_SECONDS
        with Session(self._conninfo) as observer:
            while not observer.value(
                "SELECT pg_blocking_pids(%(pid)s) || pg_safe_snapshot_blocking_pids(%(pid)s)",
                {"pid": self.pid},
            ):
                if self._poll():
                    raise AssertionError(f"finished without blocking: {sql}")
                if time.monotonic() > deadline:
                    raise TimeoutError(f"neither finished nor blocked: {sql}")

    def send(self, sql: str) -> None:
        """Send `sql`, and do not wait."""
        self._cursor.execute(sql)

    def is_idle(self) -> bool:
        """Say whether the statement that was sent has ended; if it failed, raise its error."""
        return bool(self._connection.poll() == psycopg2.extensions.POLL_OK)

    def finish(self) -> Rows:
        """Wait for the statement that block() sent, and return its rows."""
        self._wait(self._cursor.query)
        return list(self._cursor.fetchall()) if self._cursor.description is not None else []

    def close(self) -> None:
        self._connection.close()

    def _poll(self) -> bool:
        """Say whether the connection is idle; if not, give it a moment."""
        state = self._connection.poll()
        if state == psycopg2.extensions.POLL_OK:
            return True
        writers = [self._connection] if state == psycopg2.extensions.POLL_WRITE else []
        select.select([self._connection], writers, [], POLL_SECONDS)
        return False

    def _wait(self, activity: object) -> None:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not self._poll():
            if time.monotonic() > deadline:
                raise TimeoutError(f"no answer in {TIMEOUT_SECONDS} s: {activity}")
