"""isolate race on a small web server: whole searches, and what isolate adds to one run."""

import json
import queue
import statistics
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import psycopg2

from harness.database import Database

from ..common import CLIENT, Bench, preload_isolate, print_table

READ = "SELECT cents FROM account WHERE id = 1"
ADD = "UPDATE account SET cents = cents + 1 WHERE id = 1"
WRITE = "UPDATE account SET cents = %(read)s + 1 WHERE id = 1"
LOOKUPS = [f"SELECT cents FROM account WHERE id = {row}" for row in range(2, 28)]
NOTE = "INSERT INTO note (body) VALUES ('paid')"

# Each request's statements, and the status that a race against its copy ends with.
REQUESTS: dict[str, tuple[list[str], int]] = {
    "lost": ([READ, WRITE], 1),
    "locked": (["BEGIN", f"{READ} FOR UPDATE", WRITE, "COMMIT"], 0),
    "long-lost": ([*LOOKUPS, NOTE, "BEGIN", READ, WRITE, NOTE, "COMMIT", *LOOKUPS, NOTE, NOTE], 1),
    "long-locked": ([*LOOKUPS, NOTE, "BEGIN", f"{READ} FOR UPDATE", WRITE, NOTE, "COMMIT",
                     *LOOKUPS, ADD, NOTE], 0),
    "adds": ([ADD] * 5, 0)}


@contextmanager
def application(database: Database) -> Iterator[str]:
    """Gives a command that lacks only the name of its request."""
    pool: queue.SimpleQueue[Any] = queue.SimpleQueue()
    for _ in range(2):
        connection = psycopg2.connect(database.conninfo)
        connection.autocommit = True
        pool.put(connection)

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *arguments: Any) -> None:
            pass

        def do_GET(self) -> None:
            connection = pool.get()
            cursor, read = connection.cursor(), None
            for sql in REQUESTS[self.path[1:]][0]:
                cursor.execute(sql, {"read": read})
                read = cursor.fetchone()[0] if cursor.description else read
            pool.put(connection)
            self.send_response(204)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"curl -sf --noproxy '*' http://127.0.0.1:{server.server_port}/"
        server.shutdown()
    while not pool.empty():
        pool.get().close()


def race(database: Database, command: str, status: int, *options: str) -> tuple[float, Any]:
    began = time.perf_counter()
    done = subprocess.run(
        [str(CLIENT), "race", "-d", database.conninfo, "--format=json", *options, command],
        capture_output=True, text=True)
    if done.returncode != status:
        raise RuntimeError(f"race ended with {done.returncode}:\n{done.stderr}{done.stdout}")
    return time.perf_counter() - began, json.loads(done.stdout)


def whole_search(database: Database, curl: str, name: str, repeats: int) -> list[object]:
    statements, status = REQUESTS[name]
    times, reports = zip(*(race(database, curl + name, status) for _ in range(repeats)))
    return [len(statements), "a lost update" if status else "safe", reports[0]["runs"],
            reports[0]["serial_runs"], f"{statistics.median(times):.2f} s"]


def one_run(database: Database, curl: str) -> tuple[float, float]:
    """The milliseconds by which a run lengthens a search, and those of its two requests alone."""
    (short, few), (long, many) = race(database, curl + "adds", 3, "--max-runs=2"), race(
        database, curl + "adds", 0)
    runs = many["runs"] + many["serial_runs"] - few["runs"] - few["serial_runs"]
    began = time.perf_counter()
    subprocess.run(["sh", "-c", f'for i in $(seq {2 * runs}); do sh -c "$0"; done', curl + "adds"],
                   check=True)
    return (long - short) / runs * 1000, (time.perf_counter() - began) / runs * 1000


def run(bench: Bench) -> None:
    repeats = 1 if bench.quick else 3
    searches: list[list[object]] = []
    shares = []
    with bench.workspace.cluster(extension=True) as cluster:
        for rows in 100, 10_000 if bench.quick else 1_000_000:
            database = cluster.create_database()
            database.execute(f"""
                CREATE TABLE note (id serial PRIMARY KEY, body text);
                CREATE TABLE account AS SELECT id, 100 cents FROM generate_series(1, {rows}) id;
                ALTER TABLE account ADD PRIMARY KEY (id); ANALYZE account""")
            preload_isolate(database)
            with application(database) as curl:
                if not searches:
                    searches = [whole_search(database, curl, name, repeats)
                                for name in ("lost", "locked", "long-lost", "long-locked")]
                samples = [one_run(database, curl) for _ in range(repeats)]
            whole, alone = (statistics.median(each[i] for each in samples) for i in (0, 1))
            shares.append([f"{rows:,}", *(f"{milliseconds:.1f} ms" for milliseconds in
                                          (whole, alone, whole - alone))])
    print_table("isolate race: a request against its copy, start and end included",
                ["Statements", "Verdict", "Runs", "Serial runs", "Time"], searches)
    print_table("One run of two requests of five statements",
                ["Rows", "In a search", "The requests alone", "isolate's share"], shares)
