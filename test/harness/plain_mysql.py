"""A MySQL or MariaDB that isolate did not start, and enough of the protocol to talk to it."""

import contextlib
import getpass
import os
import re
import select
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from .session import TIMEOUT_SECONDS

# Found rows, protocol 4.1, transactions, secure connection, several results and plugins.
CAPABILITIES = 0x2 | 0x200 | 0x2000 | 0x8000 | 0x20000 | 0x80000

QUICK = ["--skip-networking", "--innodb-buffer-pool-size=32M", "--innodb-doublewrite=0",
         "--innodb-flush-log-at-trx-commit=0", "--innodb-flush-method=nosync",
         "--innodb-stats-persistent=0", "--innodb-file-per-table=0"]
MYSQL = ["--innodb-redo-log-capacity=8M", "--loose-mysqlx=0", "--auto-generate-certs=0",
         "--tls-version=", "--sync-binlog=0"]


def _number(data, at):
    """A length-encoded integer, and where it ends."""
    size = {0xFC: 2, 0xFD: 3, 0xFE: 8}.get(data[at], 0)
    return int.from_bytes(data[at + 1:at + 1 + size], "little") if size else data[at], at + 1 + size


def _cells(data):
    at = 0
    while at < len(data):
        if data[at] == 0xFB:
            at += 1
            yield None
        else:
            length, start = _number(data, at)
            at = start + length
            yield data[start:at].decode(errors="replace")


class Client:
    """Logs in as root. An answer is ("error", number), ("count", n) or ("rows", sorted rows)."""

    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(TIMEOUT_SECONDS)
        self.socket.connect(str(path))
        greeting = self._read()
        self.is_mariadb = b"MariaDB" in greeting
        self.id = int.from_bytes(greeting[greeting.index(0) + 1:][:4], "little")
        self._write(CAPABILITIES.to_bytes(4, "little") + bytes([0, 0, 0, 1, 45]) + bytes(23)
                    + b"root\0\0" + greeting.split(b"\0")[-2] + b"\0", 1)
        if (packet := self._read())[0] == 0xFE:  # asks for the empty password again
            self._write(b"", 3)
            packet = self._read()
        assert packet[0] == 0, packet

    def _write(self, data, number=0):
        self.socket.sendall(len(data).to_bytes(3, "little") + bytes([number]) + data)

    def _take(self, size):
        data = b""
        while len(data) < size:
            more = self.socket.recv(size - len(data))
            assert more, "the server has gone"
            data += more
        return data

    def _read(self):
        return self._take(int.from_bytes(self._take(4)[:3], "little"))

    def send(self, sql):
        self._write(b"\3" + sql.encode())

    def has_answer(self, patience=0.0):
        return bool(select.select([self.socket], [], [], patience)[0])

    def answer(self):
        packet = self._read()
        if packet[0] == 0:
            return "count", _number(packet, 1)[0]
        rows = []
        if packet[0] != 0xFF:
            while (packet := self._read())[0] not in (0xFE, 0xFF):
                pass
        while packet[0] != 0xFF and (packet := self._read())[0] not in (0xFE, 0xFF):
            rows.append(list(_cells(packet)))
        if packet[0] == 0xFF:
            return "error", int.from_bytes(packet[1:3], "little")
        return "rows", sorted(rows, key=repr)

    def ask(self, sql):
        self.send(sql)
        return self.answer()

    def execute(self, *statements):
        """Each must succeed. Gives the last one's rows or count."""
        for sql in statements:
            kind, value = self.ask(sql)
            assert kind != "error", f"error {value}: {sql}"
        return value

    def waiting(self):
        """The ids of the connections that wait for a row lock."""
        if not self.is_mariadb:  # its status leaves out a transaction that has not written
            return {int(row[0]) for row in self.execute(
                "select processlist_id from performance_schema.data_lock_waits"
                " join performance_schema.threads on thread_id = requesting_thread_id")}
        status = self.execute("show engine innodb status")[0][2].split("\nTRANSACTIONS\n")[1]
        return {int(found[1]) for part in status.split("---TRANSACTION")
                if (found := re.search(r"\nLOCK WAIT .*\n\w+ thread id (\d+)", part))}


@contextlib.contextmanager
def plain_mysql(product):
    """Gives the path of its socket. The server is MariaDB, or the one that MYSQLD names."""
    program = os.environ.get("MYSQLD") or shutil.which("mariadbd", path=os.defpath + ":/usr/sbin")
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "socket")
        options = ["--no-defaults", f"--datadir={directory}/data", f"--tmpdir={directory}",
                   f"--user={getpass.getuser()}", *QUICK,
                   *(MYSQL if product == "mysql" else ["--innodb-log-file-size=4M"])]
        subprocess.run([program, *options, "--initialize-insecure"] if product == "mysql" else
                       ["mariadb-install-db", *options, "--skip-test-db", "--force",
                        "--auth-root-authentication-method=normal"],
                       check=True, capture_output=True)
        server = subprocess.Popen([program, *options, f"--socket={path}"],
                                  stderr=subprocess.DEVNULL)
        try:
            while server.poll() is None and not _listens(path):
                time.sleep(0.02)
            yield path
        finally:
            server.kill()
            server.wait()


def _listens(path):
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0
