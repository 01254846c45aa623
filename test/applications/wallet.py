"""A small HTTP server with the habits that make requests hard to race.

Usage: wallet.py CONNINFO [single-threaded|pool-of-one|POLLER [in-pool]]. It prints its port.
"""

import contextlib
import json
import queue
import secrets
import socket
import struct
import sys
import threading
import time
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer, ThreadingHTTPServer
from typing import Any

import psycopg2

CONNINFO, HABITS = sys.argv[1], sys.argv[2:]
READ = "SELECT balance FROM wallet WHERE id = 1"
WRITE = "UPDATE wallet SET balance = %s WHERE id = 1"
ADD = "UPDATE wallet SET balance = balance + 1 WHERE id = 1"
BEAT = "INSERT INTO beat DEFAULT VALUES"
POLLERS = {"poller": ("SELECT max(balance) FROM wallet", 0.01), "same-poller": (READ, 0.01),
           "writing-poller": (BEAT, 0.01)}
SLOW_POLLERS = {"slow-writing-poller": BEAT, "counting-poller": "UPDATE beat SET id = id + 1"}

# The requests' writes are undone, and isolate has taken the entries and sends nothing.
LISTENS = """SELECT 1 FROM pg_stat_activity, wallet WHERE datname = current_database()
             AND state = 'idle' AND query ~ 'entries\\(' AND id = 1 AND balance = 100"""

pool: "queue.Queue[Any]" = queue.Queue()
remembered: list[object] = []
polls: list[None] = []
lock = threading.Lock()


@contextlib.contextmanager
def connected() -> Iterator[Callable[..., Any]]:
    connection = pool.get()

    def run(text: str, *values: object) -> Any:
        with connection.cursor() as cursor:
            cursor.execute(text, values or None)
            return (cursor.fetchone() or [None])[0] if cursor.description else cursor.rowcount

    try:
        yield run
    finally:
        if connection.get_transaction_status():
            run("ROLLBACK")
        pool.put(connection)


def sql(text: str, *values: object) -> Any:
    with connected() as run:
        return run(text, *values)


def later(seconds: float, work: Callable[[], object]) -> threading.Timer:
    timer = threading.Timer(seconds, work)
    timer.start()
    return timer


def lose() -> object:
    return sql(WRITE, sql(READ) + 1)


def add() -> object:
    return sql(ADD)


def locked() -> object:
    with connected() as run:
        run("BEGIN")
        balance = run(READ + " FOR UPDATE") + 1
        run(WRITE, balance)
        run("COMMIT")
    return balance


def volatile() -> object:
    token = secrets.token_urlsafe() + "0"
    entry = sql("INSERT INTO entry (note) VALUES (%s) RETURNING id", token)
    return {"id": entry, "token": token, "at": int(time.time()), "balance": locked()}


def handled() -> object:
    if not sql("SELECT count(*) FROM name"):
        with contextlib.suppress(psycopg2.IntegrityError):
            sql("INSERT INTO name VALUES ('one')")
    return sql("SELECT name FROM name")


def rescued() -> object:
    with connected() as run:
        run("BEGIN")
        try:
            if not run("SELECT count(*) FROM name"):
                run("INSERT INTO name VALUES ('one')")
            run("COMMIT")
        except psycopg2.IntegrityError:
            run("ROLLBACK")
        return run("SELECT name FROM name")


def unhandled() -> object:
    return sql("SELECT count(*) FROM name") or sql("INSERT INTO name VALUES ('one')")


def transfer(first: int, second: int) -> object:
    with connected() as run:
        run("BEGIN")
        for wallet in first, second:
            run("UPDATE wallet SET balance = balance + 1 WHERE id = %s", wallet)
        return run("COMMIT")


def parallel(work: Callable[[], object]) -> object:
    other = later(0.005, lambda: sql("SELECT count(*) FROM name"))
    sql("SELECT count(*) FROM entry")
    other.join()
    return work()


def retry() -> object:
    while True:
        balance = sql(READ)
        if sql(WRITE + " AND balance = %s", balance + 1, balance):
            return balance
        time.sleep(0.05)


def spin() -> object:
    while not sql("INSERT INTO name VALUES ('lock') ON CONFLICT DO NOTHING"):
        pass
    lose()
    return sql("DELETE FROM name")


def cached() -> object:
    if not remembered:
        remembered.append(lose())
    return remembered[0]


def counter() -> object:
    remembered.append(lose())
    return len(remembered)


def expiring() -> object:
    """The code is good for as many requests as the first serial runs send."""
    remembered.append(None)
    return {"verified": sql(READ) is not None and len(remembered) <= 6 and bool(add())}


def signed() -> object:
    """The whole document is written back, and no two signatures are alike."""
    document = sql("SELECT body FROM document").split(":")[0]
    return sql("UPDATE document SET body = %s", f"{document}x:{secrets.token_hex()}")


def noted() -> object:
    sql("INSERT INTO entry (note) VALUES ('mine')")
    return lose()


def paused() -> object:
    """After its first write, the third request says so, and waits for a line of input."""
    remembered.append(sql("INSERT INTO entry (note) VALUES ('mine')"))
    if len(remembered) == 3:
        print(flush=True)
        sys.stdin.readline()
    return lose()


def drowsy() -> object:
    """The first request that overlaps another is slow, until that one has ended."""
    with connected() as run:
        if pool.qsize() < 4 and not remembered:
            remembered.append(None)
            while pool.qsize() < 4:
                time.sleep(0.01)
        return run(ADD) + run(ADD)


def renamed() -> object:
    """As behind a pooler, a connection has whatever name its last user gave it."""
    with connected() as run:
        run("SET application_name = %s", secrets.token_hex())
        return run(WRITE, run(READ) + 1)


def straggler() -> object:
    """A second thread's statement comes well after the first's, and the request waits for it."""
    other = later(0.04, add)
    add()
    other.join()
    return True


def mutex() -> object:
    with lock:
        return lose()


def issued(secret: bool) -> object:
    """Both may pass the test, but the loser's token is dropped, and it is given the winner's."""
    if sql("SELECT count(*) FROM entry"):
        return "spent"
    sql("INSERT INTO entry VALUES (7, %s) ON CONFLICT DO NOTHING", secrets.token_hex() + "0")
    return {"token": sql("SELECT note FROM entry") if secret else True}


def lazy() -> object:
    """The first request reads more than the others."""
    if not remembered:
        remembered.append(sql("SELECT count(*) FROM name, pg_class"))
    return locked()


def forgetful(work: Callable[[], object], period: int = 3) -> object:
    """Now and then it reads its settings again, as if their cache had grown old."""
    remembered.append(None)
    if len(remembered) % period == 0:
        sql("SELECT count(*) FROM document")
    add()
    return work()


def stamping() -> object:
    """The row is stamped only now and then."""
    remembered.append(None)
    with connected() as run:
        run(ADD)
        return len(remembered) == 3 and run("UPDATE entry SET at = now()") < 0


def block() -> object:
    with connected() as run:
        run("BEGIN")
        run(WRITE, run(READ) + 1)
        return run("COMMIT")


def overtaken() -> object:
    """A slow poller first writes during the third request."""
    remembered.append(add())
    if len(remembered) == 3:
        written = threading.Event()
        threading.Thread(target=poll_slowly, args=(written,), daemon=True).start()
        written.wait()
    return True


def endless() -> object:
    """It sets off a job that never ends."""
    def work() -> None:
        while True:
            sql(BEAT)
            time.sleep(0.002)

    threading.Thread(target=work, daemon=True).start()
    return add()


def frame(kind: bytes, body: bytes) -> bytes:
    return kind + struct.pack("!i", len(body) + 4) + body


@contextlib.contextmanager
def pipelined() -> Iterator[Callable[..., Any]]:
    """Like Node's drivers, it sends several statements unanswered, and acts on an error at once."""
    options = psycopg2.extensions.parse_dsn(CONNINFO)
    with socket.socket(socket.AF_UNIX) as wire, wire.makefile("rb") as replies:
        def receive() -> list[bytes]:
            values = []
            while True:
                kind, length = struct.unpack("!ci", replies.read(5))
                body = replies.read(length - 4)
                values += [body[6:]] if kind == b"D" else []
                if kind in b"ZE":
                    return values

        def extended(text: str) -> bytes:
            return (frame(b"P", b"\0%s\0\0\0" % text.encode()) + frame(b"B", bytes(8))
                    + frame(b"E", bytes(5)))

        def run(*texts: str, prepares: bool = False) -> list[bytes]:
            if prepares:
                wire.sendall(frame(b"P", b"\0%s\0\0\0" % texts[0].encode()) + frame(b"S", b""))
                receive()
            wire.sendall(b"".join(
                b"".join(map(extended, text.split(";"))) + frame(b"S", b"") for text in texts))
            return [value for _ in texts for value in receive()]

        wire.connect(f"{options['host']}/.s.PGSQL.{options['port']}")
        wire.sendall(frame(b"", f"\0\3\0\0user\0{options['user']}\0database\0"
                                f"{options['dbname']}\0\0".encode()))
        receive()
        yield run


def pipeline(lock: str) -> object:
    with pipelined() as run:
        (balance,) = run("BEGIN", READ + lock)
        return run(WRITE % (int(balance) + 1), "COMMIT")


def pipelined_add() -> object:
    with pipelined() as run:
        return len(run(f"{READ};{ADD}"))


def prepared() -> object:
    """Like Go's database/sql, it parses a statement in a round trip of its own."""
    with pipelined() as run:
        run(ADD, prepares=True)
        return len(run("BEGIN") + run("LOCK wallet") + run(ADD) + run("COMMIT"))


def hasty() -> object:
    with pipelined() as run:
        run("INSERT INTO wallet VALUES (1, 0)")
        return lose()


ROUTES: dict[str, Callable[[], object]] = {
    **{route.__name__: route for route in (lose, add, locked, volatile, handled, unhandled, retry,
                                           spin, cached, counter, expiring, signed, noted,
                                           paused, drowsy, renamed, straggler, prepared, mutex,
                                           lazy, hasty, stamping, block, overtaken, rescued,
                                           endless)},
    "one-token": lambda: issued(True), "two-tokens": lambda: issued(False),
    "pipelined-lose": lambda: pipeline(""), "pipelined-locked": lambda: pipeline(" FOR UPDATE"),
    "pipelined-add": pipelined_add,
    "forth": lambda: transfer(1, 2), "back": lambda: transfer(2, 1),
    "parallel-lose": lambda: parallel(lose), "parallel-add": lambda: parallel(add),
    "forgetful-lose": lambda: forgetful(lose), "forgetful-add": lambda: forgetful(add),
    "stamped": lambda: sql("UPDATE entry SET at = now()") and unhandled(),
    "forgetful-first": lambda: forgetful(lambda: sql(
        "INSERT INTO entry (note) SELECT 'first' WHERE NOT EXISTS (SELECT FROM name)") + sql(
        "SELECT 0 FROM name RIGHT JOIN document ON true"), period=2),
    "late-lose": lambda: bool(later(0.03, lose)), "late-add": lambda: bool(later(0.03, add)),
    "refused": lambda: sql(READ), "polls": lambda: len(polls),
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        try:
            status, answer = 200, ROUTES[self.path[1:]]()
        except psycopg2.Error as error:
            status, answer = 500, error.pgcode
        body = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_: object) -> None:
        pass


def poll(connection: Any, text: str, seconds: float) -> None:
    connection.autocommit = True
    while True:
        (sql if "in-pool" in HABITS else connection.cursor().execute)(text)
        polls.append(None)
        time.sleep(seconds)


def poll_with_new_sql() -> None:
    """Its connection may be ended with a run that times out."""
    while True:
        with contextlib.suppress(psycopg2.OperationalError):
            connection = psycopg2.connect(CONNINFO)
            connection.autocommit = True
            while True:
                connection.cursor().execute(f"INSERT INTO beat AS b{len(polls)} DEFAULT VALUES")
                polls.append(None)
                time.sleep(0.02)


def poll_slowly(written: threading.Event) -> None:
    """After its first write, it waits until isolate listens, however long a run takes."""
    connection = psycopg2.connect(CONNINFO)
    watcher = psycopg2.connect(CONNINFO, options="-c isolate.record=off")
    connection.autocommit = watcher.autocommit = True
    watch = watcher.cursor()
    while True:
        watch.execute(LISTENS)
        if watch.rowcount or not written.is_set():
            connection.cursor().execute(SLOW_POLLERS[HABITS[0]])
            polls.append(None)
            written.set()
        time.sleep(0.01)


if __name__ == "__main__":
    for _ in range(1 if "pool-of-one" in HABITS else 5):
        opened = psycopg2.connect(CONNINFO)
        opened.autocommit = True
        pool.put(opened)
    for habit, work in POLLERS.items():
        if habit in HABITS:
            threading.Thread(target=poll, args=(psycopg2.connect(CONNINFO), *work),
                             daemon=True).start()
    if "changing-poller" in HABITS:
        threading.Thread(target=poll_with_new_sql, daemon=True).start()
    server = (HTTPServer if "single-threaded" in HABITS else ThreadingHTTPServer)(
        ("127.0.0.1", 0), Handler)
    print(server.server_port, flush=True)
    server.serve_forever()
