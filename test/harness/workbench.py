"""A running "isolate serve", and its operations."""

import contextlib
import http.client
import json
import os
import signal
import sqlite3
import subprocess
from urllib.parse import parse_qs, urlsplit

from . import ROOT, schema


def released_store(directory):
    """Restores the store that 0.1 wrote, and gives its path."""
    with contextlib.closing(sqlite3.connect(directory / "released.db")) as store:
        store.executescript((ROOT / "test/released/store-0.1.sql").read_text(encoding="utf-8"))
    return directory / "released.db"


class Refused(Exception):
    """An operation answered with an error."""


class Workbench:
    def __init__(self, command, **environment):
        self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                                        text=True, env={**os.environ, **environment})
        self.address = self.process.stdout.readline().strip()
        assert self.address, "the server did not start"
        parts = urlsplit(self.address)
        self.port, self.token = parts.port, parse_qs(parts.query)["token"][0]

    def request(self, method, path, body=None, **headers):
        """The response, with its body read into .text.  A header that is None is left out."""
        headers = {"Authorization": f"Bearer {self.token}", **headers}
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(method, path, body,
                               {name: value for name, value in headers.items() if value})
            response = connection.getresponse()
            response.text = response.read().decode()
            return response
        finally:
            connection.close()

    def call(self, operation, **arguments):
        answer = json.loads(self.request("POST", f"/api/{operation}", json.dumps(arguments)).text)
        if "error" in answer:
            raise Refused(answer["error"])
        return schema.check("Operations", operation, answer["result"])

    def stop(self, number=signal.SIGTERM):
        if self.process.poll() is None:
            self.process.send_signal(number)
        self.process.wait(60)
        self.process.stdout.close()
