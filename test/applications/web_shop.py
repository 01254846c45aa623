"""A small web application, with a thread for each client. It prints its port, and then serves.

Its database is named by the standard PG* variables, and must hold TABLES.
"""

import gzip
import hashlib
import itertools
import json
import os
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import psycopg2

TABLES = """
    CREATE TABLE account (id int PRIMARY KEY, owner text, balance int);
    CREATE TABLE note (id serial PRIMARY KEY, body text);
    CREATE TABLE visit (id int PRIMARY KEY, at timestamptz, epoch bigint);
    INSERT INTO visit VALUES (1, '2001-01-01', 1000000000);
    INSERT INTO account VALUES (1, 'Secret Name', 70707), (2, 'ann', 100), (3, 'bob', 100);
"""
VISITS = itertools.count()
CALLS = itertools.count()


def query(sql: str, *values: object) -> Any:
    connection = psycopg2.connect("")
    try:
        connection.autocommit = True
        cursor = connection.cursor()
        cursor.execute(sql, values)
        row = cursor.fetchone() if cursor.description else None
        return row[0] if row else None
    finally:
        connection.close()


class Shop(BaseHTTPRequestHandler):
    """/NAME/ARGUMENT is served by on_NAME, whatever the method."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments: Any) -> None:
        pass

    def read_body(self) -> bytes:
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()
        return body

    def start(self, status: int, *headers: tuple[str, str]) -> None:
        self.send_response_only(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()

    def reply(self, value: object, status: int = 200, *headers: tuple[str, str]) -> None:
        body = json.dumps(value).encode()
        if "gzip" in self.headers.get("Accept-Encoding", ""):
            body = gzip.compress(body, mtime=0)
            headers += (("Content-Encoding", "gzip"),)
        self.start(status, *headers, ("Content-Length", str(len(body))))
        if self.command != "HEAD":
            self.wfile.write(body)

    def chunk(self, data: bytes) -> None:
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def do_GET(self) -> None:
        self.body = self.read_body()
        name, _, argument = self.path[1:].partition("/")
        getattr(self, f"on_{name}")(argument)

    do_HEAD = do_POST = do_PUT = do_DELETE = do_GET

    def on_deposit(self, account: str) -> None:
        balance = query("SELECT balance FROM account WHERE id = %s", account) + 10
        query("UPDATE account SET balance = %s WHERE id = %s", balance, account)
        self.reply({"balance": balance})

    def on_accounts(self, names: str) -> None:
        """Only the first name reaches the database."""
        owner = names.split("/")[0]
        balance = query("SELECT balance FROM account WHERE owner = %s", owner) + 10
        query("UPDATE account SET balance = %s WHERE owner = %s", balance, owner)
        self.reply("paid")

    def on_guarded(self, blame: str) -> None:
        """An optimistic lock.  With an argument, the loser leaves a row behind."""
        seen = query("SELECT balance FROM account WHERE id = 2")
        won = query("UPDATE account SET balance = %s WHERE id = 2 AND balance = %s RETURNING 1",
                    seen + 10, seen)
        if blame and not won:
            query("INSERT INTO note (body) VALUES ('lost')")
        self.reply("saved" if won else "stale", 200 if won else 409)

    def on_close(self, account: str) -> None:
        found = query("SELECT 1 FROM account WHERE id = %s", account or 2)
        query("DELETE FROM account WHERE id = %s", account or 2)
        self.reply("closed" if found else "unknown", 200 if found else 404)

    on_delete = on_close

    def on_busy(self, _: str) -> None:
        """It writes many rows, and the one that should be single comes last."""
        for _ in range(3):
            query("INSERT INTO note (body) VALUES (%s)", os.urandom(8).hex())
        if not query("SELECT 1 FROM visit WHERE id > 1"):
            query("INSERT INTO visit (id) SELECT max(id) + 1 FROM visit")
        self.reply("done")

    def on_leave(self, account: str) -> None:
        """The loser is refused at either of two places."""
        if not query("SELECT 1 FROM account WHERE id = %s", account):
            return self.reply("who are you?", 401)
        left = query("DELETE FROM account WHERE id = %s RETURNING 1", account)
        self.reply("bye" if left else "gone", 200 if left else 404)

    def on_page(self, account: str) -> None:
        """The last read can only spoil the reply, but the first can lose a deposit."""
        if account:
            balance = query("SELECT balance FROM account WHERE id = %s", account)
            query("UPDATE account SET balance = %s WHERE id = %s", balance + 10, account)
        before = query("SELECT count(*) FROM note")
        query("INSERT INTO note (body) VALUES ('page')")
        self.reply([os.urandom(8).hex(), *["filler"] * 100, f"{before} notes"])

    def on_visit(self, _: str) -> None:
        """Its stamp changes the row only on some calls, as one in whole seconds does."""
        query("""UPDATE visit SET at = CASE %s WHEN 0 THEN now() ELSE at END,
                 epoch = CASE %s WHEN 0 THEN extract(epoch FROM now()) ELSE epoch END""",
              *[next(VISITS) % 3] * 2)
        self.on_credit("2")

    def on_member(self, _: str) -> None:
        """Does nothing until there is a note."""
        if query("SELECT count(*) FROM note"):
            query("UPDATE account SET balance = 5 WHERE id = 2")
        self.reply("done")

    def on_cursor(self, _: str) -> None:
        """Django names its cursors so."""
        query(f"DECLARE c{next(VISITS)} CURSOR WITH HOLD FOR SELECT * FROM account")
        self.on_credit("2")

    def on_balance(self, account: str) -> None:
        self.reply(query("SELECT balance FROM account WHERE id = %s", account))

    def on_count(self, _: str) -> None:
        self.reply(query("SELECT count(*) FROM note"))

    def on_credit(self, account: str) -> None:
        query("UPDATE account SET balance = balance + 10 WHERE id = %s", account)
        self.reply("credited")

    def on_cap(self, account: str) -> None:
        """Safe against itself, but it can lose a credit."""
        balance = query("SELECT balance FROM account WHERE id = %s", account)
        query("UPDATE account SET balance = %s WHERE id = %s", min(balance, 1000), account)
        self.reply("capped")

    def on_notes(self, note: str) -> None:
        if self.command == "POST":
            self.reply({"id": query("INSERT INTO note (body) VALUES ('new') RETURNING id")}, 201)
        else:
            query("UPDATE note SET body = %s WHERE id = %s", self.body.decode(), note)
            self.reply("saved")

    def on_remark(self, _: str) -> None:
        """Its reply has the id of an old row."""
        note = query("INSERT INTO note (body) VALUES ('remark') RETURNING id")
        self.reply({"id": note, "author": {"id": 2}}, 201)

    def on_upload(self, _: str) -> None:
        """As if it made a file, which is then in its way.  A refusal is logged."""
        query("INSERT INTO note (body) VALUES ('upload')")
        self.reply("stored", 500 if next(CALLS) else 201)

    def on_settings(self, _: str) -> None:
        """Makes a row if it is missing, but looks for it only now and then, as a cache would."""
        if next(CALLS) in (0, 3) and not query("SELECT 1 FROM account WHERE id = 9"):
            query("INSERT INTO account VALUES (9, %s, 0)", os.urandom(8).hex())
        self.on_credit("2")

    def on_wrapped(self, _: str) -> None:
        """As Sequelize's findOrCreate does."""
        query("""CREATE OR REPLACE FUNCTION pg_temp.add() RETURNS void LANGUAGE sql
                 AS $$INSERT INTO note (body) VALUES ('wrapped')$$;
                 SELECT pg_temp.add(); DROP FUNCTION IF EXISTS pg_temp.add()""")
        self.reply("added")

    def on_migrate(self, _: str) -> None:
        query("CREATE TABLE extra AS SELECT 1 AS one")
        self.reply("migrated")

    def on_echo(self, _: str) -> None:
        self.reply([self.command, self.path, sorted(self.headers.items()),
                    hashlib.sha256(self.body).hexdigest()])

    def on_redirect(self, _: str) -> None:
        self.reply("moved", 303, ("Location", f"http://{self.headers['Host']}/echo/"),
                   ("Set-Cookie", "a=1; HttpOnly"), ("Set-Cookie", "b=2; Path=/"), ("X-Empty", ""))

    def on_nothing(self, status: str) -> None:
        self.start(int(status), ("ETag", '"x"'))

    def on_chunks(self, count: str) -> None:
        self.start(200, ("Transfer-Encoding", "chunked"))
        for i in range(int(count)):
            self.chunk(bytes([i % 256]) * 100_000)
        self.chunk(b"")

    def on_events(self, _: str) -> None:
        self.start(200, ("Content-Type", "text/event-stream"), ("Transfer-Encoding", "chunked"))
        self.chunk(b"data: hello\n\n")
        time.sleep(600)

    def on_socket(self, _: str) -> None:
        self.start(101, ("Upgrade", "websocket"), ("Connection", "Upgrade"),
                   ("Sec-WebSocket-Accept", self.headers["Sec-WebSocket-Key"]))
        self.wfile.write(b"hello\n")
        for line in self.rfile:
            self.wfile.write(line.upper())

    def on_crash(self, _: str) -> None:
        self.close_connection = True


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Shop)
    print(server.server_port)
    sys.stdout.flush()
    server.serve_forever()
