"""How a command ends: unclaimed errors, "may error", notes and --strict."""

import json

import pytest

from harness.scenario import DEADLOCK, LOST_UPDATE, TABLE, trace_of, write_all

UNCLAIMED_DEADLOCK = DEADLOCK.replace(", error 40P01", "")
DUPLICATE = (TABLE + "insert into t values (3, 0); -- T1 {0}\n"
             "insert into t values (3, 0); -- T2 {0}\n")


def last_line(isolate, text, *options, status=0):
    done = isolate("run", "-", *options, input=text)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout.splitlines()[-1]


def one_step(expect, sql="select 1/0"):
    return f"steps:\n  - session: A\n    sql: {sql}\n    expect: {expect}\n"


def test_an_unclaimed_deadlock_fails_a_run(isolate):
    trace = trace_of(isolate, UNCLAIMED_DEADLOCK, status=1)
    assert [problem["message"] for problem in trace["problems"]] == [
        "step 4 was the victim of a deadlock (40P01), which it does not claim"]
    trace_of(isolate, DEADLOCK.replace("error 40P01", "may error 40p01"))
    trace_of(isolate, "-- @retry 1\n" + UNCLAIMED_DEADLOCK)


def test_the_last_line_names_each_unclaimed_error(isolate):
    assert last_line(isolate, DUPLICATE.format("")).endswith("; unclaimed error 23505 at step 2")
    assert "23505" not in last_line(isolate, DUPLICATE.format("may error 23505"))
    assert "23505" in last_line(isolate, DUPLICATE.format("may error 23514"))

    several = ("begin; select 1/0; -- T1\nselect 1; -- T1\n"
               "select 1/0; -- T2\nselect 'x'::int; -- T2\n")
    named = "unclaimed error 22012 at step 1, 22P02 at step 4, and 1 more of the same"
    assert last_line(isolate, several).endswith(named)
    assert last_line(isolate, several + "select 1; -- T2 blocks\n", status=1).endswith(named)
    for format in ("tap", "junit", "json"):
        assert named in isolate("run", "-", "--format", format, input=several).stdout


@pytest.mark.parametrize("expect", [
    "may error 22012", "MAY  Error 22012", "may_error 22012", "{may_error: 22012}",
    "{may error: [23505, '22012']}", "[may error 23505, may error 22012, {rows: [1]}]",
    "may error 22012, row_count 1"])
def test_may_error_allows_an_error_and_does_not_require_it(isolate, expect):
    assert "22012" not in last_line(isolate, one_step(expect))
    last_line(isolate, one_step(expect, "select 1"))


def test_may_error_excuses_nothing_else(isolate):
    last_line(isolate, one_step("[may error 22012, {rows: [2]}]", "select 1"), status=1)
    last_line(isolate, one_step("[may error 23505, {rows: [2]}]"), status=1)
    last_line(isolate, one_step("may error 42P01", "table absent"))
    assert isolate("run", "-", input=one_step("may error 42P01", "selekt")).returncode == 2


@pytest.mark.parametrize("text, message", [
    (one_step("may error"), "takes a SQLSTATE"),
    (one_step("may error unique"), "takes a SQLSTATE"),
    (one_step("may 23505"), "unknown claim"),
    (one_step("[ok, may error 23505]"), "not sure to be ok"),
    (one_step(str([f"may error 2350{digit}" for digit in range(9)])), "at most 8"),
    *[(f"select 1; -- T1 {tag}\n", "is not a claim")
      for tag in ("may error", "may error 2350", "may eror 23505", "might error 23505",
                  "may fail 23505", "may error 23505 40001", "may error 23505 or 40001")]])
def test_a_misspelt_may_error_is_a_bad_file(isolate, text, message):
    done = isolate("lint", "-", input=text)
    assert done.returncode == 2
    assert message in done.stdout + done.stderr


def test_a_remark_may_start_with_may(isolate):
    assert isolate("lint", "-", input="select 1; -- T1 may see the old row\n").returncode == 0


def test_a_search_honours_may_error_and_keeps_it_in_a_counterexample(isolate):
    assert isolate("explore", "-", input=DUPLICATE.format("")).returncode == 1
    assert isolate("explore", "-", input=DUPLICATE.format("may error 23505")).returncode == 0

    done = isolate("explore", "-", "--format", "json", input=DUPLICATE.format("may error 23514"))
    (violation,) = json.loads(done.stdout)["violations"]
    assert violation["code"] == "23505"
    assert "may_error" in violation["scenario"]
    trace_of(isolate, violation["scenario"])


NOTED = TABLE + """\
select n from t where id = 1; -- T1
select n from t where id = 1; -- T2
update t set n = 11 where id = 1; -- T1
update t set n = 12 where id = 1; -- T2
"""


@pytest.mark.parametrize("command", [
    *[["run", "--format", format] for format in ("text", "json", "tap", "junit", "dot")],
    ["explore"], ["explore", "--format", "json"], ["shrink"], ["fix"], ["fix", "--format", "json"],
    ["matrix"], ["matrix", "--format", "json"],
    ["diff", "--isolation", "read committed", "--isolation", "read uncommitted"], ["step"],
], ids=" ".join)
def test_a_command_shows_its_notes_and_fails_on_them_only_if_strict(isolate, tmp_path, command):
    (path,) = write_all(tmp_path, NOTED)
    typed = "\n" * 4 if command == ["step"] else ""
    done = isolate(*command, path, input=typed)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "P4" in done.stdout and "note" in done.stdout.lower()
    assert isolate(*command, path, "--strict", input=typed).returncode == 1


def test_strict_passes_a_run_without_notes(isolate):
    trace_of(isolate, "-- @anomalies P4\n" + LOST_UPDATE, "--strict")


def test_fix_shows_the_notes_that_a_remedy_leaves(isolate, tmp_path):
    """Besides a lost update that can be fixed, there is one that shows only by session."""
    steps = [{"session": name, **step} for name in "AB" for step in (
        {"sql": "SELECT n FROM t WHERE 2 = id"},
        {"sql": f"UPDATE t SET n = {ord(name)} WHERE 2 = id"},
        {"sql": "BEGIN"}, {"sql": "SELECT n FROM t WHERE id = 1", "into": "n"},
        {"sql": "UPDATE t SET n = :n + 1 WHERE id = 1"}, {"sql": "COMMIT"})]
    text = json.dumps({"setup": TABLE, "steps": steps})
    fix = json.loads(isolate("fix", "-", "--format", "json", input=text).stdout)
    assert any(fix["remedies"][0]["title"] in caveat and "note of lost update" in caveat
               for caveat in fix["caveats"])
    strict = isolate("fix", "-", "--strict", "--format", "json", input=text)
    assert (strict.returncode, json.loads(strict.stdout)["remedies"]) == (1, [])


@pytest.mark.parametrize("text, line", [
    ("name:\u00a0x\nsteps:\n  - {session: A, sql: SELECT 1}\n", 1),
    ("name: x\nsteps:\n  - {session:\u00a0A, sql: SELECT 1}\n", 3)])
def test_a_file_refused_over_a_no_break_space_names_it(isolate, text, line):
    done = isolate("lint", "-", input=text)
    assert done.returncode == 2
    assert f"line {line} has a no-break space" in " ".join((done.stdout + done.stderr).split())
