"""A running "isolate mcp", spoken to a line at a time."""

import itertools
import json
import os
import subprocess
from collections.abc import Sequence
from typing import Any

from . import schema

MODERN = "2026-07-28"
META = "io.modelcontextprotocol/"

Json = dict[str, Any]


class ToolError(Exception):
    """A tool's result had isError."""


def request(number: object, method: str, revision: str | None = MODERN, **params: Any) -> Json:
    """With a revision of None, a request as it is after "initialize"."""
    if revision:
        params["_meta"] = {META + "protocolVersion": revision, META + "clientCapabilities": {},
                           **params.get("_meta", {})}
    return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}


def cancellation(number: int) -> Json:
    return {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": number}}


def outcome(answer: Json) -> Json:
    result = answer["result"]
    if result["isError"]:
        raise ToolError(result["content"][0]["text"])
    return dict(result["structuredContent"])


class Agent:
    def __init__(self, command: Sequence[str], **environment: str) -> None:
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        env={**os.environ, **environment})
        assert self.process.stdin and self.process.stdout
        self._input, self._output = self.process.stdin, self.process.stdout
        self._numbers = itertools.count(1)

    def send(self, message: object) -> None:
        line = message if isinstance(message, bytes) else json.dumps(message).encode()
        self._input.write(line + b"\n")
        self._input.flush()

    def receive(self) -> Json:
        return dict(json.loads(self._output.readline()))

    def receive_batch(self) -> list[Json]:
        return list(json.loads(self._output.readline()))

    def ask(self, method: str, revision: str | None = MODERN, **params: Any) -> Json:
        """The answer, which must be the next message."""
        number = next(self._numbers)
        self.send(request(number, method, revision, **params))
        answer = self.receive()
        assert answer["id"] == number
        return answer

    def begin(self, tool: str, **arguments: object) -> int:
        """Calls a tool, and returns the request's id without waiting."""
        number = next(self._numbers)
        self.send(request(number, "tools/call", name=tool, arguments=arguments))
        return number

    def use(self, tool: str, **arguments: object) -> Json:
        result = outcome(self.ask("tools/call", name=tool, arguments=arguments))
        schema.check("Tools", tool, {name: result[name] for name in result if name != "omitted"})
        return result

    def stop(self) -> int:
        """Closes its input, and returns its exit status."""
        self._input.close()
        try:
            return self.process.wait(60)
        finally:
            self.process.kill()
            self._output.close()
