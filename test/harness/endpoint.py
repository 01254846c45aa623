"""A scripted OpenAI-compatible endpoint on loopback, and the streams of each kind of server.

An answer is a list of what to do in turn: bytes to send, an Event to wait for, or CUT.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DONE = b"data: [DONE]\n\n"
CUT = object()  # drops the connection in the middle of the body


def event(value):
    return b"data: " + json.dumps(value, ensure_ascii=False).encode() + b"\n\n"


def chunk(finish=None, **delta):
    return event({"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "m",
                  "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})


def pieces(text):
    return [text[start:start + 7] for start in range(0, len(text), 7)]


def spelt(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def openai(text="", *calls, reasoning=""):
    """A call's name comes first, then its arguments in pieces. The last chunk has no choice."""
    stream = [chunk(role="assistant", content="", refusal=None)]
    stream += [chunk(content=piece) for piece in pieces(text)]
    for index, (name, arguments) in enumerate(calls):
        stream.append(chunk(content=None, tool_calls=[{
            "index": index, "id": f"call_{index}", "type": "function",
            "function": {"name": name, "arguments": ""}}]))
        stream += [chunk(tool_calls=[{"index": index, "function": {"arguments": piece}}])
                   for piece in pieces(spelt(arguments))]
    return [*stream, chunk("tool_calls" if calls else "stop"),
            event({"choices": [], "usage": {"total_tokens": 9}}), DONE]


def llama(text="", *calls, reasoning=""):
    """llama.cpp: reasoning_content, a name with the first piece, and no line after [DONE]."""
    stream = [chunk(role="assistant", content=None)]
    stream += [chunk(reasoning_content=piece) for piece in pieces(reasoning)]
    stream += [chunk(content=piece) for piece in pieces(text)]
    for index, (name, arguments) in enumerate(calls):
        first, *rest = pieces(spelt(arguments))
        stream.append(chunk(tool_calls=[{"index": index, "id": f"Zq{index}", "type": "function",
                                         "function": {"name": name, "arguments": first}}]))
        stream += [chunk(tool_calls=[{"index": index, "function": {"arguments": piece}}])
                   for piece in rest]
    return [*stream, chunk("tool_calls" if calls else "stop"), b"data: [DONE]"]


def ollama(text="", *calls, reasoning=""):
    """Ollama: reasoning, and each call in one piece. Older ones index every call 0, and "stop"."""
    stream = [chunk(role="assistant", content="", reasoning=piece) for piece in pieces(reasoning)]
    stream += [chunk(role="assistant", content=piece) for piece in pieces(text)]
    stream += [chunk(role="assistant", content="", tool_calls=[{
        "id": f"call_o{number}", "index": 0, "type": "function",
        "function": {"name": name, "arguments": spelt(arguments)}}])
        for number, (name, arguments) in enumerate(calls)]
    return [*stream, chunk("stop", role="assistant", content=""), DONE]


def bare(text="", *calls, reasoning=""):
    """The loosest: reasoning in tags, calls with no index or id, CRLF, a BOM, and no [DONE]."""
    stream = [chunk(content=piece)
              for piece in pieces(f"<think>{reasoning}</think>{text}" if reasoning else text)]
    stream += [chunk("", tool_calls=[{"id": "", "function": {"name": name, "arguments": given}}])
               for name, given in calls]
    whole = b": ping\n\n".join([*stream, chunk("stop")]).replace(b"data: ", b"data:")
    whole = b"\xef\xbb\xbf" + whole.replace(b"\n", b"\r\n")
    return [whole[start:start + 5] for start in range(0, len(whole), 5)]


def refusal(status, body, **headers):
    return status, headers, [body if isinstance(body, bytes) else json.dumps(body).encode()]


def fault_in(messages):
    """What one of those servers would refuse in a history."""
    awaited, seen, last = [], set(), None
    for message in messages:
        if not isinstance(message["content"], str):
            return "invalid message content type"
        if message["role"] == last != "tool":
            return "roles must alternate"
        if awaited[:1] != ([message["tool_call_id"]] if message["role"] == "tool" else []):
            return "each call must be followed by its result"
        awaited, last = awaited[1:], message["role"]
        for call in message.get("tool_calls", []):
            if not call["id"] or call["id"] in seen:
                return "each call needs an id of its own"
            if not isinstance(json.loads(call["function"]["arguments"]), dict):
                return "invalid tool call arguments"
            seen.add(call["id"])
            awaited.append(call["id"])
    return "the last message must be a user's or a tool's" if last == "assistant" else None


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def do_GET(self):
        self.server.keys.append(self.headers["Authorization"])
        self.play(self.server.models if self.path == "/v1/models" else refusal(404, b"not found"))

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.keys.append(self.headers["Authorization"])
        self.server.requests.append(request)
        fault = fault_in(request["messages"])
        if self.path != "/v1/chat/completions" or fault or not self.server.answers:
            self.play(refusal(400, {"error": {"message": fault or "not in the script"}}))
        else:
            self.play(self.server.answers.pop(0))

    def play(self, answer):
        status, headers, moves = answer if isinstance(answer, tuple) else (200, {}, answer)
        self.close_connection = True
        try:
            self.send_response(status)
            kind = "application/json" if isinstance(answer, tuple) else "text/event-stream"
            for name, value in {"Content_Type": kind, "Transfer_Encoding": "chunked",
                                **headers}.items():
                self.send_header(name.replace("_", "-"), value)
            self.end_headers()
            for move in moves:
                if move is CUT:
                    return
                if isinstance(move, threading.Event):
                    move.wait()
                else:
                    self.wfile.write(b"%x\r\n%s\r\n" % (len(move), move))
            self.wfile.write(b"0\r\n\r\n")
        except ConnectionError:
            pass  # the client has had enough


class Endpoint(ThreadingHTTPServer):
    """Gives its answers in order, and keeps each request and each Authorization header."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.models = refusal(200, {"object": "list", "data": [{"id": "small"}, {"id": "large"}]})
        self.answers, self.requests, self.keys = [], [], []
        self.never = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *failure):
        self.never.set()
        self.shutdown()
        self.server_close()
