"""isolate race --proxy: what passes through it, which pairs it races, and its reports."""

import contextlib
import gzip
import json
import re
import signal
import socket
import subprocess
import sys
from http.client import HTTPConnection
from types import SimpleNamespace
from xml.etree import ElementTree
from pathlib import Path

import pytest

from applications.web_shop import TABLES
from harness import ROOT, schema
from harness.recorder import Recorder

# A serial test: sends each "METHOD PATH", and prints the reply.
SEND = """
import os, sys, http.client
connection = http.client.HTTPConnection(os.environ["ISOLATE_URL"].removeprefix("http://"))
for request in sys.argv[1:]:
    connection.request(*request.split(), body=request.split()[0])
    reply = connection.getresponse()
    print("reply", reply.status, reply.read().decode())
"""


@pytest.fixture
def shop(isolate, database):
    """The application, and ways to put the proxy before it."""
    environment = Recorder(isolate, database).environment
    database.execute(TABLES)
    with subprocess.Popen([sys.executable, ROOT / "test/applications/web_shop.py"],
                          env=environment, stdout=subprocess.PIPE) as process:
        port = int(process.stdout.readline())
        start = ["race", "-d", database.name, "--proxy", f"http://127.0.0.1:{port}"]

        def race(requests, *options, **more):
            return isolate(*start, *options, "--", sys.executable, "-c", SEND, *requests,
                           env=environment | more)

        def report(requests, *options, **more):
            done = race(requests, "--format=json", *options, **more)
            assert done.stdout, done.stderr
            replies = [line[6:] for line in done.stderr.splitlines() if line.startswith("reply ")]
            return json.loads(done.stdout) | {"exit": done.returncode, "replies": replies}

        @contextlib.contextmanager
        def serving(*options):
            """Gives the proxy's port, and after Ctrl-C its report."""
            with subprocess.Popen(isolate.command(*start, "--format=json", *options), text=True,
                                  env=environment, stdout=subprocess.PIPE,
                                  stderr=subprocess.PIPE) as running:
                try:
                    line = next(line for line in running.stderr if "listening on" in line)
                    proxy = SimpleNamespace(port=int(line.split(":")[3].split()[0].strip(",;")))
                    yield proxy
                    running.send_signal(signal.SIGINT)
                    proxy.report = json.loads(running.communicate(timeout=30)[0])
                finally:
                    running.kill()

        yield SimpleNamespace(port=port, race=race, report=report, serving=serving, start=start,
                              environment=environment)
        process.kill()


def routes(report):
    return [race["routes"] for race in report["races"]]


def test_a_request_races_its_copy_and_the_test_sees_only_the_real_one(shop, database):
    report = shop.report(["POST /deposit/2"] * 3)
    assert report["replies"] == [f'200 {{"balance": {balance}}}' for balance in (110, 120, 130)]
    assert database.execute("SELECT balance FROM account WHERE id = 2") == [(130,)]
    assert [race["requests"] for race in report["races"]] == [["POST /deposit/2"] * 2]
    assert (report["exit"], report["pairs"]) == (1, 1)


def test_a_request_races_an_earlier_one_that_touched_its_rows(shop, database):
    report = shop.report(["POST /cap/2", "POST /notes/", "POST /credit/2"])
    assert routes(report) == [["POST /cap/:id", "POST /credit/:id"]]
    assert database.execute("SELECT id FROM note") == [(1,)]
    assert database.execute("SELECT balance FROM account WHERE id = 2") == [(110,)]


def test_a_request_races_one_that_touched_its_rows_long_before(shop):
    report = shop.report(["POST /cap/2", *["GET /count/"] * 35, "POST /credit/2"])
    assert routes(report) == [["POST /cap/:id", "POST /credit/:id"]]


def test_a_pair_of_routes_is_raced_once(shop):
    report = shop.report([f"POST /credit/{account}" for account in (1, 1, 2, 2, 1, 2)])
    assert (report["exit"], report["races"], report["complete"]) == (0, [], True)
    assert report["pairs"] == 2  # against a copy, and against another account


def test_a_pair_on_different_rows_does_not_stand_for_one_on_the_same(shop):
    report = shop.report(["POST /cap/2", "POST /credit/1", "POST /credit/2"])
    assert routes(report) == [["POST /cap/:id", "POST /credit/:id"]]


def test_a_request_is_not_raced_against_the_one_that_made_its_id(shop):
    report = shop.report(["POST /notes/", "PUT /notes/1"])
    assert (report["exit"], report["pairs"]) == (0, 2)
    assert any("PUT /notes/:id was not raced against POST /notes/" in note
               for note in report["notes"])


@pytest.mark.parametrize("account", [1, 2])
def test_a_number_is_a_new_id_only_if_it_is_a_new_rows_key(shop, database, account):
    """The remark's reply has a note's new id, 1, and an account's old one, 2."""
    database.execute("UPDATE account SET balance = 100")
    report = shop.report([f"POST /cap/{account}", "POST /remark/", f"POST /credit/{account}"])
    assert routes(report) == [["POST /cap/:id", "POST /credit/:id"]]


def test_a_request_that_fares_otherwise_when_repeated_is_not_safe(shop):
    report = shop.report(["POST /upload/", "POST /notes/"])
    (gap,) = report["gaps"]
    assert "got the status 201, but 500" in gap and (report["exit"], report["pairs"]) == (3, 2)


def test_a_row_that_one_run_makes_again_gives_way_to_the_real_one(shop, database, tmp_path):
    report = shop.report(["POST /settings/"], XDG_DATA_HOME=str(tmp_path))
    assert report["replies"] == ['200 "credited"'] and "gave way" in " ".join(report["notes"])
    [(owner,)] = database.execute("SELECT owner FROM account WHERE id = 9")
    saved = "".join(path.read_text() for path in tmp_path.glob("isolate/undone/*"))
    assert "VALUES ('9'" in saved and owner not in saved
    assert database.execute("SELECT balance FROM account WHERE id = 2") == [(110,)]


@pytest.mark.parametrize("requests, status", [
    (["POST /guarded/"], 0), (["POST /guarded/blame"], 1),
    (["DELETE /close/2"], 0), (["POST /delete/"], 0), (["POST /close/2"], 1),
    (["POST /visit/"], 0), (["POST /leave/2"], 0),
    (["GET /balance/2", "POST /notes/", "POST /member/"], 0)])
def test_what_does_no_harm_is_neither_a_race_nor_a_gap(shop, requests, status):
    report = shop.report(requests)
    assert (report["exit"], report["gaps"]) == (status, [])


def test_a_cursors_name_makes_no_statement_a_new_one(shop):
    report = shop.report(["POST /cursor/"] * 2)
    assert (report["exit"], report["pairs"]) == (0, 1), report["gaps"]


def test_a_wrong_reply_does_not_hide_wrong_rows(shop):
    (race,) = shop.report(["POST /page/2"])["races"]
    assert not race["only_wording"] and "balance=110" in json.dumps(race["run"]["changes"])


def test_a_long_reply_is_shown_where_it_differs(shop):
    text = " ".join(shop.race(["POST /page/"]).stdout.split("overlapping")[1].split())
    assert re.search(r'B status 200: \.\.\..*"0 notes"', text)


def test_of_many_rows_those_are_shown_whose_count_is_wrong(shop):
    text = shop.race(["POST /busy/2.0"]).stdout
    rows = text.split("overlapping")[1]
    assert (rows.count("inserted visit"), rows.count("inserted note")) == (2, 0)
    assert "POST /busy/2.0 against itself" in text


def test_ddl_is_passed_on_and_counted(shop, database):
    report = shop.report(["POST /credit/1", "POST /migrate/", "POST /deposit/1"])
    assert report["replies"][1] == '200 "migrated"'
    assert database.execute("SELECT one FROM extra") == [(1,)]
    assert routes(report) == [["POST /deposit/:id"] * 2]
    assert any(note.startswith("POST /migrate/ was not raced") for note in report["notes"])


def test_a_temporary_function_is_no_obstacle(shop, database):
    report = shop.report(["POST /wrapped/"])
    assert (report["exit"], report["pairs"]) == (0, 1), report["verdict"]
    assert database.execute("SELECT * FROM note") == [(1, "wrapped")]


@pytest.mark.parametrize("requests, cause", [
    ([], "no request came"), (["POST /echo/"], "no request made a write"),
    (["POST /credit/1", "POST /crash/"], "did not answer POST /crash/")])
def test_racing_nothing_is_no_verdict(shop, requests, cause):
    report = shop.report(requests)
    assert (report["exit"], report["complete"]) == (3, False)
    assert cause in report["gaps"][0]


def test_a_failed_test_command_is_status_4(shop):
    done = shop.race(["POST /deposit/1", "no-path"])
    assert done.returncode == 4
    assert "exited with status 1" in done.stdout and "POST /deposit/" in done.stdout
    assert "many times" in done.stderr


def exchanges(port):
    """What a client sees of several kinds of request, all on one connection."""
    connection, seen, sockets = HTTPConnection("127.0.0.1", port), [], set()
    upload = bytes(range(256)) * 8000
    for method, path, body, headers in [
            ("GET", "/echo/a%2Fb/../c?x=%20+&y", None, {"Cookie": "a=1; b=2", "X-Empty": ""}),
            ("PUT", "/echo/", upload, {"Content-Type": "multipart/form-data; boundary=x"}),
            ("POST", "/echo/", iter([upload, b"end"]), {}),
            ("POST", "/echo/", gzip.compress(b"x", mtime=0), {"Content-Encoding": "gzip"}),
            ("GET", "/echo/", None, {"Accept-Encoding": "gzip", "Cookie": "c=" + "x" * 40000}),
            ("DELETE", "/echo/", None, {}), ("HEAD", "/echo/", None, {}),
            ("POST", "/redirect/", b"", {}),
            ("POST", "/credit/1", b"", {"Accept-Encoding": "gzip"}),
            ("GET", "/nothing/204", None, {}),
            ("GET", "/chunks/3", None, {}), ("GET", "/chunks/200", None, {})]:
        connection.request(method, path, body, {"Host": "shop.test", **headers})
        sockets.add(connection.sock)
        reply = connection.getresponse()
        seen.append((reply.status, sorted(reply.getheaders()), hash(reply.read())))
    assert len(sockets) == 1
    return seen


def test_traffic_passes_unchanged(shop):
    with shop.serving() as proxy:
        assert exchanges(proxy.port) == exchanges(shop.port)
    assert (proxy.report["pairs"], proxy.report["races"]) == (1, [])


def test_a_reply_without_a_body_leaves_no_bytes_on_the_connection(shop):
    requests = [b"GET /nothing/304", b"GET /nothing/204", b"HEAD /echo/", b"HEAD /nothing/200"]
    with shop.serving() as proxy, socket.create_connection(("127.0.0.1", proxy.port)) as raw:
        raw.settimeout(30)
        raw.sendall(b"".join(line + b" HTTP/1.1\r\nHost: x\r\n\r\n" for line in requests))
        *heads, rest = raw.makefile("rb").read().split(b"\r\n\r\n")
    assert [head[:12] for head in heads] == [b"HTTP/1.1 %d" % n for n in (304, 204, 200, 200)]
    assert rest == b""


def test_streams_and_websockets_stay_open_while_others_are_raced(shop):
    with shop.serving() as proxy, socket.create_connection(("127.0.0.1", proxy.port)) as raw:
        events, other = (HTTPConnection("127.0.0.1", proxy.port) for _ in range(2))
        events.request("GET", "/events/")
        assert events.getresponse().readline() == b"data: hello\n"
        raw.sendall(b"GET /socket/ HTTP/1.1\r\nHost: x\r\nConnection: Upgrade\r\n"
                    b"Upgrade: websocket\r\nSec-WebSocket-Key: key\r\n\r\n")
        lines = raw.makefile("rb")
        head = list(iter(lines.readline, b"\r\n"))
        assert b" 101 " in head[0] and b"Sec-WebSocket-Accept: key\r\n" in head
        other.request("POST", "/deposit/2")
        assert other.getresponse().read() == b'{"balance": 110}'
        raw.sendall(b"again\n")
        assert [lines.readline(), lines.readline()] == [b"hello\n", b"AGAIN\n"]
    assert routes(proxy.report) == [["POST /deposit/:id"] * 2]
    notes = "\n".join(proxy.report["notes"])
    assert "WebSocket was passed on, and not raced (1 time)" in notes
    assert "GET /events/ was not raced: its reply is a stream" in notes


def test_it_listens_on_loopback_alone(shop):
    with shop.serving() as proxy, open("/proc/net/tcp") as table:
        listeners = [fields[1] for fields in map(str.split, table)
                     if fields[1].endswith(f":{proxy.port:04X}") and fields[3] == "0A"]
    assert [address.split(":")[0] for address in listeners] in (["0100007F"], ["7F000001"])


def test_the_environments_proxy_is_ignored(shop):
    with socket.create_server(("127.0.0.1", 0)) as decoy:
        address = f"http://127.0.0.1:{decoy.getsockname()[1]}"
        report = shop.report(["POST /credit/1"], http_proxy=address, ALL_PROXY=address,
                             no_proxy="", NO_PROXY="")
        decoy.setblocking(False)
        with pytest.raises(BlockingIOError):
            decoy.accept()
    assert (report["exit"], report["replies"]) == (0, ['200 "credited"'])


# Each host leads to the test's own socket, though not every one plainly so.
@pytest.mark.parametrize("arguments, cause", [
    (["--proxy", "http://127.1:PORT"], "not a loopback address"),
    (["--proxy", "http://127.0.0.1.localhost:PORT"], "not a loopback address"),
    (["--proxy", "http://[::ffff:127.0.0.1]:PORT"], "not a loopback address"),
    (["--proxy", "http://localhost@127.1:PORT"], "http://HOST:PORT"),
    (["--proxy", "https://localhost:PORT"], "http://HOST:PORT"),
    (["--proxy", "localhost:PORT"], "http://HOST:PORT"),
    (["--proxy", "http://localhost:PORT/api"], "http://HOST:PORT"),
    (["--proxy", "http://localhost:PORT", "--port", "70000"], "--port"),
    (["--proxy", "http://localhost:PORT", "--order", "AB"], "--order"),
    (["--port", "8000"], "--proxy"),
    (["--accept-all"], "--accepted"),
    (["--redact", "--export", "x"], "--redact")])
def test_bad_usage_is_refused_before_anything_is_sent(isolate, tmp_path, arguments, cause):
    with socket.create_server(("127.0.0.1", 0)) as own:
        arguments = [each.replace("PORT", str(own.getsockname()[1])) for each in arguments]
        done = isolate("race", "-d", f"host={tmp_path}", *arguments, "--", "true", cwd=tmp_path)
    assert done.returncode == 2 and cause in done.stderr


def test_a_host_that_is_not_plainly_loopback_can_be_allowed(shop):
    shop.start[-1] = f"http://127.1:{shop.port}"
    report = shop.report(["POST /credit/1"], "--allow-remote")
    assert (report["exit"], report["replies"]) == (0, ['200 "credited"'])


def test_the_command_in_a_finding_repeats_its_order_alone(shop, database):
    text = shop.race(["POST /deposit/1", "POST /cap/2", "POST /credit/2"]).stdout
    command = text.split("This runs that order again:\n")[1].split("\n")[0]
    order = command.split("--order ")[1].split()[0]
    assert f"--proxy 'http://127.0.0.1:{shop.port}' --order {order} -- '" in command
    report = shop.report(["POST /deposit/2", "POST /cap/3", "POST /credit/3"], "--order", order)
    assert [race["order"] for race in report["races"]] == [order] and report["pairs"] == 1
    assert "did not send the pair" in shop.report(["POST /credit/1"], "--order", order)["gaps"][0]


def test_a_name_in_a_path_is_no_part_of_its_route_and_is_redacted(shop):
    requests = ["POST /accounts/ann/smith", "POST /accounts/bob/smith"]
    assert routes(shop.report(requests)) == [["POST /accounts/:id/smith"] * 2]
    report = shop.report(requests, "--redact")
    assert routes(report) == [["POST /accounts/:id/*"] * 2]
    assert not re.search(r"\b(ann|bob|smith)\b", json.dumps(report | {"replies": None}))


def test_an_accepted_race_fails_nothing_whatever_its_values(shop, tmp_path):
    accepted = tmp_path / "accepted"
    first = shop.report(["POST /deposit/1"], "--accepted", accepted, "--accept-all")
    assert (first["exit"], first["races"], len(first["accepted"])) == (0, [], 1)
    assert f"\n{first['accepted'][0]['fingerprint']} " in accepted.read_text()
    assert "70707" not in accepted.read_text()
    assert shop.report(["POST /deposit/2"], "--accepted", accepted)["exit"] == 0
    assert shop.report(["POST /cap/2", "POST /credit/2"], "--accepted", accepted)["exit"] == 1


@pytest.mark.parametrize("form", ["text", "json", "junit", "html"])
def test_a_redacted_report_holds_no_values(shop, database, tmp_path, form):
    database.execute("UPDATE account SET id = 41414 WHERE id = 1")
    texts = []
    for options in [], ["--redact"]:
        done = shop.race(["POST /deposit/41414"], "--format", form, "-o", tmp_path / "r", *options)
        assert done.returncode == 1
        texts.append((tmp_path / "r").read_text())
    assert "41414" in texts[0] and "7071" in texts[0]
    assert not [value for value in ("41414", "7071", "7072", "7073", "Secret") if value in texts[1]]
    assert "POST /*/:id" in texts[1] and "balance" in texts[1]


def test_junit_has_a_case_for_each_finding(shop):
    done = shop.race(["POST /deposit/1"], "--format=junit")
    cases = {case.get("name"): [part.tag for part in case]
             for case in ElementTree.fromstring(done.stdout).iter("testcase")}
    assert list(cases.values()) == [[], [], ["failure"]]
    assert "POST /deposit/:id against itself" in list(cases)[2]


def test_html_replays_each_finding(shop):
    (finding,) = schema.embedded(shop.race(["POST /deposit/1"], "--format=html").stdout)["findings"]
    assert finding["fails"] and "UPDATE account" in finding["text"]
    assert [anomaly["code"] for anomaly in finding["replay"]["anomalies"]] == ["P4"]


def test_an_export_replays_and_can_be_fixed(shop, isolate, tmp_path):
    (race,) = shop.report(["POST /deposit/2"], "--export", tmp_path)["races"]
    path = tmp_path / f"{race['fingerprint']}.yaml"
    assert race["export"] == {"path": str(path), "replays": True, "problem": None}
    assert "'100'" in path.read_text()
    assert """concat("balance") = '120'""" in path.read_text().split("serial_outcomes:")[1]
    assert json.loads(isolate("fix", "--format=json", path).stdout)["remedies"]


def test_commands_are_accepted_redacted_and_exported_too(shop, isolate, database, tmp_path):
    shop.environment["ISOLATE_URL"] = f"http://127.0.0.1:{shop.port}"
    (tmp_path / "send.py").write_text(SEND)

    def race(*options):
        return isolate("race", "-d", database.name, *options,
                       f"{sys.executable} -S send.py 'POST /deposit/1' # 41414",
                       env=shop.environment, cwd=tmp_path)

    redacted = race("--redact")
    assert redacted.returncode == 1
    assert "41414" not in redacted.stdout and "7071" not in redacted.stdout
    assert race("--export", "out").returncode == 1
    assert isolate("run", tmp_path / "out").returncode == 1
    assert race("--accepted", "list", "--accept-all").returncode == 0
    assert race("--accepted", "list").returncode == 0


def test_the_demo_finds_its_race(pg_config, shop):
    if (Path(pg_config).parents[1] / "conda-meta").exists():
        pytest.skip("a conda server cannot be moved, and the demo moves its server")
    done = subprocess.run([ROOT / "demo/run"], cwd=ROOT, capture_output=True, text=True,
                          env=shop.environment | {"PG_CONFIG": pg_config})
    assert done.returncode == 0, done.stderr
    assert "credited 50" in done.stdout
