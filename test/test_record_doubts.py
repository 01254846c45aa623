"""isolate record never passes on a recording in which nothing could have been found."""

import pytest

from harness.recorder import Recorder, scripted

READ = "SELECT n FROM t WHERE id = 1"
WRITE = "UPDATE t SET n = 1 + floor(random() * 1e9) WHERE id = 1"
OTHER = "UPDATE t SET n = n + 1 WHERE id = 2"
SPEND = "DELETE FROM t WHERE id = 1"
TRACE = "00-{0}bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b{1}-01"


@pytest.fixture
def record(isolate, database):
    database.execute("CREATE TABLE t (id int PRIMARY KEY, n int);"
                     "INSERT INTO t VALUES (1, 0), (2, 0)")
    return Recorder(isolate, database)


@pytest.mark.parametrize("pattern", ["", "no_such_*"])
def test_an_empty_recording_names_the_databases_that_were_busy(isolate, database, pattern):
    report = Recorder(isolate, database, pattern).json(
        "--", "env", "PGDATABASE=template1", *scripted("a: SELECT 1"))
    [doubt] = report["doubts"]
    assert report["status"] == 3 and doubt.startswith("no transaction was recorded")
    assert 'Busy instead: "template1".' in doubt


@pytest.mark.parametrize("steps, cause", [
    ([f"a: {READ}", f"a: {WRITE}", f"b: {READ}", f"b: {WRITE}"], "no two transactions overlapped"),
    (["a: BEGIN; SELECT 1", f"b: {WRITE}", "a: COMMIT"], "no two transactions overlapped"),
    ([f"a: {WRITE}", f"b: {WRITE}", f"a: {WRITE}"], "no two transactions overlapped"),
    (["a: SET isolate.unit = u", f"a: {READ}", f"a: {WRITE}", f"b: {OTHER}"], "no two"),
    ([f"a: BEGIN; {WRITE}", f"b: BEGIN; {OTHER}", "a: ROLLBACK", "b: ROLLBACK"], "2 wrote and"),
    ([f"a: BEGIN; {READ}; COMMIT; BEGIN; {WRITE}; COMMIT"], "no two"),
    ([f"a: {READ}", f"b: {WRITE}", f"a: {WRITE}"], "no units of work were named"),
    ([f"c: {OTHER} /*job_id='7'*/", f"a: {READ}", f"b: {WRITE}", f"a: {WRITE}"], "in no unit"),
    ([f"a: {OTHER}", f"b: BEGIN; {OTHER}", f"a& {OTHER}", "b: COMMIT", "a: SELECT"], None),
    ([f"a: BEGIN; {READ}", f"b: {OTHER}", "a: COMMIT"], None),
    ([f"a: BEGIN; {WRITE}", f"b: {OTHER}", "a: ROLLBACK"], None),
    (["a: SET isolate.unit = u", f"a: {READ}", f"b: {OTHER}", f"a: {WRITE}"], None)])
def test_it_passes_only_if_something_could_have_raced(record, steps, cause):
    report = record.json("--", *scripted(*steps))
    assert (report["status"], report["gaps"]) == (3 if cause else 0, [])
    assert [cause in doubt for doubt in report["doubts"]] == [True] * bool(cause)


def test_a_note_that_is_filtered_out_does_not_pass_a_serial_recording(record):
    steps = scripted(f"a: {WRITE}", f"b: {WRITE}", f"a: {WRITE}")
    assert record("--exclude-table=t", "--", *steps).returncode == 3


def test_a_statement_overlaps_another_while_it_is_parsed(record, database):
    database.execute("CREATE VIEW gate AS SELECT * FROM t")
    report = record.json("--", *scripted("b: BEGIN; LOCK gate", "a& SELECT n FROM gate",
                                         f"b: {OTHER}; COMMIT", "a: SELECT"))
    assert (report["status"], report["doubts"]) == (0, [])


def test_sessions_that_take_turns_overlap_as_units(record):
    steps = scripted(f"a: {READ}", f"b: {OTHER}", f"a: {WRITE}")
    assert [record(*unit, "--", *steps).returncode for unit in ([], ["--unit=session"])] == [3, 0]


@pytest.mark.parametrize("first, second, status", [
    (f"traceparent='{TRACE.format(4, 1)}'", f"traceparent='{TRACE.format(4, 2)}'", 1),
    (f"traceparent='{TRACE.format(4, 1)}'", f"traceparent='{TRACE.format(5, 1)}'", 3),
    ("X-Request-Id:7f,action:pay", "action:pay,x_request_id:7f", 1),
    ("request_id='a',trace_id='t'", "request_id='b',trace_id='t'", 3),
    ("request_id='None'", "request_id='None'", 3),
    (f"traceparent='00-{'0' * 32}-{'0' * 16}-00'",) * 2 + (3,)])
def test_a_frameworks_tags_name_the_unit(record, first, second, status):
    report = record.json("--", *scripted(f"a: {READ} /*{first}*/", f"b: {WRITE}",
                                         f"c: /* {second} */ {WRITE}"))
    assert report["status"] == status
    assert not [tag for anomaly in report["anomalies"] for statement in anomaly["statements"]
                for tag in statement["tags"] if tag != "action=pay"]


@pytest.mark.parametrize("setting", ["isolate.unit = other", "isolate.request_tags = off"])
def test_a_setting_overrules_such_tags(record, setting):
    report = record.json("--", *scripted(f"a: {READ} /*request_id='1'*/", f"b: {WRITE}",
                                         f"c: SET {setting}", f"c: {WRITE} /*request_id='1'*/"))
    assert not report["anomalies"]


def test_a_race_with_no_units_is_noticed_late_in_a_large_recording(record, database):
    database.execute(f"ALTER DATABASE {database.name} SET isolate.max_whole_transactions = 100;"
                     "CREATE PROCEDURE serially() LANGUAGE plpgsql AS"
                     f" 'BEGIN FOR i IN 1..1500 LOOP {OTHER}; COMMIT; END LOOP; END'")
    report = record.json("--", *scripted(
        f"a: BEGIN; {READ}", "c: CALL serially()", "a: COMMIT",
        f"d: {READ}", f"b: {WRITE}", f"d: {WRITE}", "c: CALL serially()"))
    [doubt] = report["doubts"]
    assert report["status"] == 3 and "no units of work were named" in doubt


@pytest.mark.parametrize("whole", [5000, 0])
@pytest.mark.parametrize("padding, status", [(0, 3), (30, 0)])
def test_brief_connections_are_taken_whole_however_long_the_recording(
        record, database, whole, padding, status):
    """Two requests spend one code.  Connections that do much else are taken to be a pool's."""
    database.execute(f"ALTER DATABASE {database.name} SET isolate.max_whole_transactions = {whole};"
                     "CREATE TABLE token (n int)")
    request = [*[READ] * padding, READ, "INSERT INTO token VALUES (1)", SPEND]
    requests = [f"{session}: {sql}" for sql in request for session in "ab"]
    report = record.json("--", *scripted("c: BEGIN; TABLE token", *requests,
                                         *[f"d: {OTHER}"] * 60, "c: COMMIT"))
    assert report["status"] == status
    assert ["no units of work" in doubt for doubt in report["doubts"]] == [True] * bool(status)


@pytest.mark.parametrize("then, status", [([], 3), ([f"a: {READ}"], 0)])
def test_a_pooled_request_that_is_turned_away_and_writes_without_reading_again(
        record, then, status):
    report = record.json("--", *scripted(
        "c: BEGIN; SELECT FROM t WHERE id = 3", *[f"{session}: {OTHER}" for session in "ab" * 30],
        f"a: {READ}", f"b: {READ}", f"b: {SPEND}", f"a: {SPEND}", *then, f"a: {OTHER}",
        "c: COMMIT"))
    assert (report["status"], len(report["doubts"])) == (status, bool(status))


def test_a_note_that_is_accepted_raises_no_doubt(record, tmp_path):
    steps = scripted(f"a: {READ}", f"b: {WRITE}", f"a: {WRITE}")
    [note] = record.json("--", *steps)["notes"]
    (tmp_path / "accepted").write_text(note["fingerprint"])
    assert record.json(f"--accepted={tmp_path / 'accepted'}", "--", *steps)["status"] == 0
