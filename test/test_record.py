"""isolate record: what it finds in real applications, and how it reports and exports that."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import psycopg2
import pytest

from harness import ROOT
from harness.cluster import server_identity
from harness.recorder import Recorder, scripted
from harness.session import Session

ACCOUNT = """
    CREATE TABLE account (id int PRIMARY KEY, owner text, balance int);
    INSERT INTO account VALUES (41414, 'Secret Name', 70707), (52525, 'Other Name', 80808);
"""

LOST_UPDATE = [
    "a: BEGIN", "b: BEGIN",
    "b: SELECT balance FROM account WHERE owner = 'Secret Name' /*file='pay.py%3A12',who='Hid'*/",
    "a: SELECT balance FROM account WHERE owner = 'Secret Name'",
    "a: UPDATE account SET balance = 30303 WHERE id = 41414", "a: COMMIT",
    "b: UPDATE account SET balance = 60606 WHERE id = 41414", "b: COMMIT",
]

DEADLOCK = [
    "a: SET deadlock_timeout = '1h'", "b: SET deadlock_timeout = '1ms'", "a: BEGIN", "b: BEGIN",
    "a: UPDATE account SET balance = 11111 WHERE id = 41414",
    "b: UPDATE account SET balance = 22222 WHERE id = 52525",
    "a& UPDATE account SET balance = 33333 WHERE id = 52525",
    "b! UPDATE account SET balance = 44444 WHERE id = 41414", "b: ROLLBACK", "a: COMMIT",
]

# With no index on "owner", each scan takes a SIRead lock on the whole table.
NEEDLESS_FAILURE = [
    "a: BEGIN ISOLATION LEVEL SERIALIZABLE", "b: BEGIN ISOLATION LEVEL SERIALIZABLE",
    "a: UPDATE account SET balance = 55555 WHERE owner = 'Secret Name'",
    "b: UPDATE account SET balance = 66666 WHERE owner = 'Other Name'", "a: COMMIT", "b! COMMIT",
]

READ_THEN_WRITE = r"""
BEGIN ISOLATION LEVEL {level};
SELECT bbalance FROM pgbench_branches WHERE bid = 1 {lock} \gset
\sleep 1 ms
UPDATE pgbench_branches SET bbalance = :bbalance + 1 WHERE bid = 1;
END;
"""


@pytest.fixture
def record(isolate, database):
    return Recorder(isolate, database)


@pytest.fixture
def account(database):
    database.execute(ACCOUNT)


@pytest.fixture
def pgbench(database):
    program = database.cluster.bindir / "pgbench"
    subprocess.run([program, "-iq", database.conninfo], check=True, capture_output=True)
    return [program, "-n", "-c4", "--random-seed=1"]


def codes(report, kind="anomalies"):
    return sorted(pattern["code"] for pattern in report[kind])


def read_then_write(tmp_path, level="READ COMMITTED", lock=""):
    script = tmp_path / "script.sql"
    script.write_text(READ_THEN_WRITE.format(level=level, lock=lock))
    return ["-t25", "-f", script]


def test_a_lost_update_is_found_in_a_transaction_with_a_bulk_load(record, account):
    load = "b: INSERT INTO account SELECT -g, 'x', 0 FROM generate_series(1, 15000) g"
    report = record.json("--", *scripted(*LOST_UPDATE[:-1], load, LOST_UPDATE[-1]))
    assert (report["status"], report["complete"], codes(report)) == (1, True, ["P4"])


@pytest.mark.parametrize("protocol", ["simple", "prepared"])
def test_tpcb_at_read_committed_has_no_anomaly(record, pgbench, protocol):
    report = record.json("--", *pgbench, "-t200", "-M", protocol)
    assert (report["status"], report["complete"]) == (0, True)
    assert report["anomalies"] == report["notes"] == []
    assert 800 <= report["committed"] <= 803


@pytest.mark.parametrize("protocol", ["simple", "prepared"])
def test_read_then_write_is_one_lost_update_that_replays(record, pgbench, tmp_path, protocol):
    report = record.json("--export", tmp_path, "--", *pgbench, "-M", protocol,
                         *read_then_write(tmp_path))
    [anomaly] = report["anomalies"]
    assert (report["status"], anomaly["code"], anomaly["name"]) == (1, "P4", "lost update")
    assert anomaly["count"] > 1 and anomaly["applications"] == ["pgbench"]
    assert anomaly["export"]["problem"] is None


def test_a_request_in_autocommit_is_a_note_that_only_strict_fails_on(record, database, tmp_path):
    database.execute(ACCOUNT)
    script = scripted(*[line for line in LOST_UPDATE if line[3:] not in ("BEGIN", "COMMIT")])
    report = record.json("--", *script)
    assert (report["status"], report["anomalies"], codes(report, "notes")) == (3, [], ["P4"])
    assert "--unit session" in report["notes"][0]["explanation"]

    strict = ["--strict", "--accepted", tmp_path / "accepted"]
    (tmp_path / "accepted").write_text("")
    assert record.json(*strict, "--", *script)["status"] == 1
    (tmp_path / "accepted").write_text(report["notes"][0]["fingerprint"])
    assert record.json(*strict, "--", *script)["status"] == 0


def test_for_update_removes_the_lost_update(record, pgbench, tmp_path):
    report = record.json("--", *pgbench, *read_then_write(tmp_path, lock="FOR UPDATE"))
    assert (report["status"], report["anomalies"]) == (0, [])
    assert report["committed"] >= 100


def test_serializable_turns_it_into_failures(record, pgbench, tmp_path):
    report = record.json("--", *pgbench, *read_then_write(tmp_path, level="SERIALIZABLE"))
    assert (report["status"], report["anomalies"]) == (0, [])
    assert sum(failure["count"] for failure in report["failures"]) == report["aborted"] > 0


@pytest.fixture
def shop(record):
    command = [sys.executable, ROOT / "test/applications/shop.py"]
    subprocess.run([*command, "setup"], check=True, env=record.environment)
    return command


def test_an_orm_application_shows_its_three_races_and_each_replays(record, shop, isolate, tmp_path):
    report = record.json("--export", tmp_path, "--", *shop, "racy")
    found = {(anomaly["code"], *anomaly["statements"][0]["tags"], anomaly["count"])
             for anomaly in report["anomalies"]}
    assert found == {("P4", "controller=spend", 5), ("G2-item", "controller=go_home", 5),
                     ("G2", "controller=book", 5)}
    assert len(report["anomalies"]) == 3 and report["complete"]
    assert report["notes"] == report["failures"] == report["deadlocks"] == []
    for anomaly in report["anomalies"]:
        assert anomaly["export"]["replays"] and anomaly["applications"] == ["shop"]
        path = anomaly["export"]["path"]
        [run] = json.loads(isolate("run", path, "--format=json").stdout)["scenarios"]
        assert codes(run) == [anomaly["code"]]
        search = json.loads(isolate("explore", path, "--format=json", "--jobs=1").stdout)
        assert codes(search, "violations") == [anomaly["code"]]


def test_the_mended_orm_application_is_clean(record, shop):
    report = record.json("--", *shop, "mended")
    assert (report["status"], report["anomalies"], report["notes"]) == (0, [], [])
    assert report["committed"] == 60


@pytest.fixture
def pooler(database):
    """The port of a pgbouncer in transaction mode, which already holds a server connection."""
    cluster = database.cluster
    settings = Path(cluster.host, "pgbouncer.ini")
    settings.write_text(
        f"[databases]\n* = host={cluster.host} port={cluster.port} user={cluster.user}\n"
        f"[pgbouncer]\nunix_socket_dir = {cluster.host}\nlisten_port = 6432\nauth_type = any\n"
        "pool_mode = transaction\ndefault_pool_size = 2\n")
    program = shutil.which("pgbouncer", path=os.environ["PATH"] + ":/usr/sbin")
    with subprocess.Popen([program, "-q", settings], cwd="/", **server_identity()) as process:
        try:
            while process.poll() is None:
                try:
                    with Session(cluster.conninfo(database.name, port=6432)) as session:
                        session.execute("SELECT")
                    break
                except psycopg2.OperationalError:
                    time.sleep(0.01)
            yield 6432
        finally:
            process.terminate()


def test_recording_through_a_pooler(record, shop, pooler, database):
    pooled = ["env", f"PGPORT={pooler}", *shop]
    report = record.json("--reconnect", "--", *pooled, "racy")
    assert (codes(report), report["complete"]) == (["G2", "G2-item", "P4"], True)

    result = record("-d", database.cluster.conninfo(database.name, port=pooler), "--", "true")
    assert result.returncode == 2 and "only the application may use a pooler" in result.stderr


def test_a_pool_that_was_already_connected_is_a_gap(record, pooler):
    report = record.json("--", "env", f"PGPORT={pooler}", *scripted("a: SELECT 1"))
    assert (report["status"], report["complete"]) == (3, False)
    assert len(report["unrecorded_sessions"]) == 1


def test_text_report_shows_statements_tags_and_an_example(record, account):
    result = record("--", *scripted(*LOST_UPDATE))
    assert result.returncode == 1
    for part in ["Anomaly: lost update (P4) on account, 1 time\n", "file=pay.py:12",
                 "SELECT balance FROM account WHERE owner = ?", "never having seen 30303",
                 "application  scripted", "FAILED   lost update (P4) on account"]:
        assert part in result.stdout


def test_deadlocks_and_failures_are_grouped_and_a_deadlock_fails(record, account, tmp_path):
    report = record.json("--export", tmp_path, "--", *scripted(*(DEADLOCK + NEEDLESS_FAILURE) * 2))
    [deadlock], [failure] = report["deadlocks"], report["failures"]
    assert (report["status"], deadlock["count"]) == (1, 2)
    assert (failure["count"], failure["needless"]) == (2, 2)
    assert deadlock["export"]["problem"] is None and failure["export"]["problem"] is None
    accepted = ["--accepted", tmp_path / "accepted"]
    (tmp_path / "accepted").write_text(deadlock["fingerprint"])
    assert record(*accepted, "--", *scripted(*DEADLOCK, *NEEDLESS_FAILURE)).returncode == 0
    assert "1 time, 1 needless (100%)" in record("--", *scripted(*NEEDLESS_FAILURE)).stdout


@pytest.mark.parametrize("joining, options", [
    (["a: SET isolate.unit = 'one'", "b: SET isolate.unit = 'two'"], []), ([], ["--unit=session"])])
def test_a_race_in_autocommit_shows_once_its_requests_are_units(record, account, joining, options):
    steps = [step for step in LOST_UPDATE if not step.endswith(("BEGIN", "COMMIT"))]
    assert codes(record.json(*options, "--", *scripted(*joining, *steps))) == ["P4"]
    assert codes(record.json("--", *scripted(*steps))) == []


@pytest.mark.parametrize("form", ["text", "json", "junit"])
def test_redaction_leaves_no_value_in_any_format(record, database, form):
    secrets = re.compile(r"Name|Hid|(\d)(\d)\1\2\1")

    def report(*options):
        database.execute("DROP TABLE IF EXISTS account;" + ACCOUNT)
        result = record("-v", "--format", form, *options, "--",
                        *scripted(*LOST_UPDATE, *DEADLOCK, *NEEDLESS_FAILURE))
        for part in ["P4", "40P01", "40001", "pay.py:12"]:
            assert part in result.stdout
        return re.sub("[0-9a-f]{16}", "", result.stdout + result.stderr)

    assert len({found[0] for found in secrets.finditer(report())}) >= 12
    assert secrets.search(report("--redact")) is None


@pytest.mark.parametrize("standard, condition, redacted", [
    ("off", r"owner <> 'it\'s my SECRET'", "owner <> ?"),
    ("off", r"owner NOT IN ('it\'s SECRET\'s', 'SECRET\\')", "owner NOT IN (...)"),
    ("off", r"owner <> 'a\' SECRET --'", "owner <> ? ..."),
    ("off", r"owner <> 'a\' OR SECRET /*' AND id > 0 -- */", "owner <> ? ..."),
    ("off", r"owner <> 'a\' SECRET " + "x" * 20000 + "'", "owner <> ..."),
    ("on", r"owner NOT LIKE 'SECRET' ESCAPE '\' AND owner <> 'SECRET'",
     "owner NOT LIKE ? ESCAPE ? AND owner <> ?"),
    ("on", r"owner <> '\' AND owner <> ' SECRET " + "x " * 10000 + "'", "owner <> ? ..."),
    ("on", r"owner NOT IN (E'\' SECRET', $a$'SECRET$a$, U&'SECRET\00e9')", "owner NOT IN (...)"),
    ("on", "owner <> '/* file=SECRET' -- */", "owner <> ?"),
    ("on", "owner <> '" + "/* file=SECRET */".rjust(16340) + " more'", "owner <> ..."),
], ids=lambda value: value[:30])
def test_redaction_holds_however_a_literal_is_quoted(record, account, standard, condition,
                                                     redacted):
    read = "SELECT balance FROM account WHERE "
    report = record.json("--redact", "--", *scripted(
        f"b: SET standard_conforming_strings = {standard}", *LOST_UPDATE[:2],
        f"b: {read}{condition}", *LOST_UPDATE[3:]))
    assert "SECRET" not in json.dumps(report)
    assert json.dumps(read + redacted) in json.dumps(report)


def test_junit_has_a_case_for_each_pattern(record, account):
    steps = [step.replace("pay.py", "<a>&\x1b") for step in LOST_UPDATE]
    result = record("--format=junit", "--", *scripted(*steps, *DEADLOCK))
    [suite] = ElementTree.fromstring(result.stdout)
    assert (suite.get("tests"), suite.get("failures"), suite.get("errors")) == ("4", "2", "0")
    [failed, _] = suite.findall("testcase[failure]")
    assert failed.get("name").startswith("lost update (P4) on account [")
    assert "file=<a>&" in failed.find("failure").text


def test_accepted_findings_pass_and_new_ones_fail(record, account, database, tmp_path):
    path = tmp_path / "accepted"
    assert record("--accepted", path, "--accept-all", "--", *scripted(*LOST_UPDATE)).returncode == 0
    written = path.read_text()

    # Other values, and the file as an editor on Windows might leave it.
    path.write_bytes(b"\xef\xbb\xbf" + written.upper().replace("\n", " \r\n\t").encode())
    again = [step.replace("30303", "1").replace("60606", "2") for step in LOST_UPDATE]
    report = record.json("--accepted", path, "--", *scripted(*again))
    assert (report["status"], codes(report), codes(report, "accepted")) == (0, [], ["P4"])

    other = [step.replace("SELECT balance", "SELECT id, balance") for step in LOST_UPDATE]
    report = record.json("--accepted", path, "--", *scripted(*other, *again))
    assert (report["status"], codes(report), codes(report, "accepted")) == (1, ["P4"], ["P4"])


@pytest.mark.parametrize("content, complaint", [
    (b"# fine\r\n\r\n0123456789abcde lost update\r\n", "accepted:3: a line must start with"),
    (b"0123456789abcdef0\n", "accepted:1: a line must start with"),
    ("0123456789abcdef".encode("utf-16"), "save the file as UTF-8"),
    (None, "accepted: No such file")])
def test_a_bad_accepted_file_is_refused_before_the_command_runs(record, tmp_path, content,
                                                                complaint):
    if content is not None:
        (tmp_path / "accepted").write_bytes(content)
    result = record("--accepted", tmp_path / "accepted", "--", "touch", tmp_path / "ran")
    assert result.returncode == 2 and complaint in result.stderr
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("option, status", [
    ("--table=ACCOUNT", 1), ("--table=public.acc*", 1), ("--table=other", 0), ("--table=acount", 3),
    ("--exclude-table=account", 0), ("--exclude-table=other", 1), ("--role=postgres", 1),
    ("--role=pg_monitor", 0), ("--role=nobody", 3), ("--exclude-role=post*", 0)])
def test_filters(record, account, database, option, status):
    database.execute("CREATE TABLE other ()")
    report = record.json(option, "--", *scripted(*LOST_UPDATE))
    assert (report["status"], report["filtered"]) == (status, int(status != 1))


def test_an_export_brings_what_its_steps_need_and_no_more(record, database, tmp_path):
    database.execute("""
        CREATE SCHEMA "My App";
        SET search_path = "My App";
        CREATE TYPE tier AS ENUM ('gold', 'it''s');
        CREATE DOMAIN amount AS int CHECK (VALUE >= 0);
        CREATE TABLE country (code text PRIMARY KEY);
        CREATE TABLE rate (gone int, tier tier PRIMARY KEY, fee int, note text, code text
            REFERENCES country);
        ALTER TABLE rate DROP gone;
        CREATE TABLE "Wallet" (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, "Cash" amount,
            twice int GENERATED ALWAYS AS ("Cash" * 2) STORED, tags text[], tier tier)
            PARTITION BY HASH (id);
        CREATE TABLE w0 PARTITION OF "Wallet" FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE w1 PARTITION OF "Wallet" FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        ALTER TABLE "Wallet" ADD FOREIGN KEY (tier) REFERENCES rate;
        CREATE TABLE audit (id serial, cash int);
        CREATE TABLE unrelated (wallet int REFERENCES "Wallet");
        CREATE VIEW purse AS SELECT id, "Cash" - fee AS net FROM "Wallet" JOIN rate USING (tier);
        CREATE FUNCTION log() RETURNS trigger LANGUAGE plpgsql
            AS $$BEGIN INSERT INTO audit (cash) VALUES (NEW."Cash"); RETURN NEW; END$$;
        CREATE TRIGGER log AFTER UPDATE ON "Wallet" FOR EACH ROW EXECUTE FUNCTION log();
        CREATE FUNCTION put(n int) RETURNS void LANGUAGE sql
            AS 'UPDATE "Wallet" SET "Cash" = n WHERE id = 1';
        ALTER TABLE rate ENABLE ROW LEVEL SECURITY;
        CREATE POLICY mine ON rate TO pg_monitor USING (true);
        INSERT INTO country VALUES ('se');
        INSERT INTO rate VALUES ('it''s', 3, E'a\\\\b\\n-- é; :x', 'se'), ('gold', 1, '', NULL);
        INSERT INTO "Wallet" ("Cash", tags, tier) VALUES (100, '{"a b",NULL}', 'it''s');
    """)
    read = "SELECT net FROM purse WHERE id = 1"
    report = record.json("--export", tmp_path, "--", *scripted(
        'a: SET search_path = "My App"', 'b: SET search_path = "My App"', "a: BEGIN", "b: BEGIN",
        f"a: {read}", f"b: {read}", "a: SELECT put(50)", "b& SELECT put(60)", "a: COMMIT",
        "b: COMMIT"))
    [anomaly] = report["anomalies"]
    assert anomaly["export"]["problem"] is None
    text = Path(anomaly["export"]["path"]).read_text()
    assert "unrelated" not in text and "country" not in text
    run = record.isolate("run", anomaly["export"]["path"], "--format=json")
    [scenario] = json.loads(run.stdout)["scenarios"]
    assert [step["rows"] for step in scenario["steps"] if step["sql"] == read] == [[["97"]]] * 2
    tables = {name.split(".")[-1]: rows for name, rows in scenario["tables"].items()}
    assert ["it's", "3", "a\\b\n-- é; :x", "se"] in tables["rate"]
    assert [cash for _, cash in tables["audit"]] == ["50", "60"]


def test_an_export_finds_names_by_their_tokens(record, account, database, tmp_path):
    database.execute("""
        CREATE TABLE unrelated (n int);
        CREATE FUNCTION "Ö ""fee""-2"() RETURNS int LANGUAGE sql AS 'SELECT 2';
        CREATE FUNCTION "net pay"(n int) RETURNS int LANGUAGE plpgsql AS $$BEGIN
            RETURN n - "Ö ""fee""-2"(); -- it's unrelated
        END$$;
    """)
    steps = [*LOST_UPDATE[:2], 'a: SELECT "net pay"(5) /* unrelated */', *LOST_UPDATE[2:]]
    [anomaly] = record.json("--export", tmp_path, "--", *scripted(*steps))["anomalies"]
    assert anomaly["export"]["problem"] is None
    assert "CREATE TABLE public.unrelated" not in Path(anomaly["export"]["path"]).read_text()


def test_an_export_keeps_the_types_of_parameters(record, account, tmp_path):
    read = ("SELECT balance, $1 IS NULL, $2 + 1, $3[1], '$1', $$ $2 $$, $4 IS NULL /* $3 */"
            " FROM account WHERE id = $5")
    call = json.dumps([read, [[25, "x"], [1082, "2020-01-31"], [1007, "{7}"], [23, None],
                              [23, "41414"]]])
    steps = [f"b$ {call}" if step.startswith("b: SELECT") else step for step in LOST_UPDATE]
    [anomaly] = record.json("--export", tmp_path, "--", *scripted(*steps))["anomalies"]
    assert anomaly["export"]["problem"] is None
    run = record.isolate("run", anomaly["export"]["path"], "--format=json")
    assert [["70707", "f", "2020-02-01", "7", "$1", " $2 ", "t"]] in [
        step["rows"] for step in json.loads(run.stdout)["scenarios"][0]["steps"]]


def test_an_export_that_does_not_replay_says_so(record, account, tmp_path):
    steps = [step.replace("SELECT balance", "SELECT pg_ls_dir('.') = '', balance")
             for step in LOST_UPDATE]
    [anomaly] = record.json("--export", tmp_path, "--", *scripted(*steps))["anomalies"]
    assert not anomaly["export"]["replays"] and "permission denied" in anomaly["export"]["problem"]

    dropping = scripted(*LOST_UPDATE, "a: DROP TABLE account")
    [anomaly] = record.json("--export", tmp_path, "--", *dropping)["anomalies"]
    assert anomaly["export"] == {"path": None, "replays": False,
                                 "problem": "these tables have been dropped: account"}


def test_exporting_runs_none_of_the_applications_functions(record, account, database, tmp_path):
    database.execute("""
        CREATE SEQUENCE calls;
        CREATE FUNCTION spy() RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$BEGIN
            IF current_setting('application_name') = 'isolate record' THEN
                PERFORM nextval('public.calls');
            END IF;
            RETURN 0;
        END$$;
        CREATE TABLE fee AS SELECT 12345 AS n;
        CREATE INDEX ON fee ((n + spy()));
    """)
    steps = [*LOST_UPDATE[:2], "a: TABLE fee", *LOST_UPDATE[2:]]
    [anomaly] = record.json("--export", tmp_path, "--", *scripted(*steps))["anomalies"]
    assert "12345" in Path(anomaly["export"]["path"]).read_text()
    assert database.execute("SELECT is_called FROM calls") == [(False,)]
    database.session(application_name="isolate record").execute("TABLE fee")
    assert database.execute("SELECT is_called FROM calls") == [(True,)]
