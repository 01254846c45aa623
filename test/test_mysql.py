"""MySQL and MariaDB as an engine: their SQL, errors and servers, and each command on them."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness.leftovers import processes_in
from harness.scenario import (DEADLOCK, LOST_UPDATE, TABLE, codes, eventually, trace_of, traces,
                              write_all)

pytestmark = pytest.mark.both_products

LEXING = r"""
# a comment; with a 'quote
create table `odd;``name` (id int primary key, `end` varchar(20), `begin` int);
create table log (note varchar(20));
create trigger noted after insert on `odd;``name` for each row
  if new.id > 1 then insert into log values (if(new.id = 2, 'two;', repeat('x', 2))); end if;
create procedure fill(n int) begin
  declare i int default 0;
  again: while i < n do
    set i = i + case when i < 0 then 0 else 1 end;
    insert into `odd;``name` (id, `end`) values (i, 'it\'s; -- T9');
  end while again;
end;
DELIMITER $$
create function twice(n int) returns int deterministic begin return n * 2; end$$
DELIMITER ;
call fill(2); # T1
select `end`, twice(id), 1--1, "a\";" /* ; */ /*! + 7 */ from `odd;``name` where id = 2; --T1
select note from log; -- T1
"""

PROGRAM = {
    "setup": "create table t (id int primary key, s varchar(20), b varbinary(4), n int);"
             "insert into t values (1, 'it''s \\\\ ?', 0x00FF, -5)",
    "steps": [
        {"session": "A", "sql": "select s, b, n from t", "into": ["s", "b", "n"]},
        {"session": "A", "sql": "insert into t values (2, :s, :b, 1-:n)", "when": ":n < 0"},
        {"session": "A", "sql": "delete from t", "when": ":n > 0"},
        {"session": "B", "sql": "update t set n = n where id = ?", "args": [2],
         "expect": {"row_count": 1}}],
    "invariants": [{"always": "select count(distinct s, b) = 1 from t"},
                   {"eventually": "json_contains(:committed, '\"B\"') = 1"},
                   {"never": "select id from t where n = 6", "name": "six"}]}

MESSES = [
    "set @x = 1, sql_mode = ''; create temporary table scrap (n int); do get_lock('l', 0); -- T1",
    "set password = password('other'); -- T1 may error 1064\n"
    "set password = 'other'; -- T1 may error 1372",
    "create table t (n int); lock tables t write; -- T1\nselect * from t; -- T2 blocks",
    "use information_schema; -- T1",
    "create table t (n int); xa start 'x'; insert into t values (1); xa end 'x'; xa prepare 'x';"
    " -- T1",
    "drop database scenario; -- T1",
]

STATE = """
    create table t (n serial); insert into t values ();
    select @x, @@sql_mode, database(), is_free_lock('l'), (select max(n) from t); -- T1
    select * from scrap; -- T1 error 1146"""

SLEEPER = TABLE + "begin; update t set n = 0; -- T1\nselect sleep(600); -- T2"


def json_of(isolate, command, text, *options, status):
    done = isolate(command, "-", "--format", "json", *options, input=text)
    assert done.returncode == status, done.stderr + done.stdout
    return json.loads(done.stdout)


def socket_in(directory):
    return eventually(lambda: next(directory.glob("*/socket"), None))


def ask(socket, sql):
    return subprocess.run(["mariadb", "--no-defaults", "-NB", "-uroot", "-S", socket, "-e", sql],
                          capture_output=True, text=True).stdout.split()


def is_sleeping(socket):
    return ask(socket, "select id from information_schema.processlist where state = 'User sleep'")


@pytest.fixture
def shared(mysql_server):
    return mysql_server


@pytest.fixture
def start(isolate):
    """start(*options, **environment) runs SLEEPER in the background."""
    clients = []

    def start_one(*options, **environment):
        clients.append(subprocess.Popen(
            isolate.command("run", "-", "--timeout", 900, *options), stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL, env={**os.environ, **environment}))
        clients[-1].stdin.write(SLEEPER.encode())
        clients[-1].stdin.close()
        return clients[-1]

    yield start_one
    for client in clients:
        client.kill()
        client.wait()


@pytest.mark.parametrize("text", [LEXING, "\ufeff" + LEXING.replace("\n", "\r\n")],
                         ids=["lf", "crlf"])
def test_mysqls_own_quotes_comments_and_bodies(isolate, shared, text):
    done = isolate("run", "-", "--format", "json", *shared, input=text)
    (trace,) = traces(done)
    assert trace["error"] is None
    assert [step["rows"] for step in trace["steps"][1:]] == [
        [["it's; -- T9", "4", "2", "7"]], [["two;"]]]


@pytest.mark.parametrize("text, complaint", [
    ("select 1;\nselect 'a\\'; -- T1", "stdin:2: the statement that starts here has a string"),
    ("create procedure p() begin select 1;\nselect 1; -- T1", "stdin:1: the statement that starts"),
    ("-- @engine oracle\nselect 1; -- T1", 'stdin:1: unknown engine "oracle"'),
    ("select 1; -- T1\nselct 1; -- T1", "stdin:2: "),
    ("drop database if exists shop;\nselect 1; -- T1", "A scenario has a database of its own"),
    ("-- @set no_such = 1\nselect 1; -- T1", "(error 1193)")])
def test_a_bad_file_gets_its_line_and_cause(isolate, shared, text, complaint):
    done = isolate("run", "-", *shared, input=text)
    assert done.returncode == 2 and complaint in done.stderr


def test_errors_are_claimed_by_number_or_by_either_sqlstate(isolate, shared, tmp_path):
    duplicate = TABLE + "insert into t values (1, 0); -- T1 error "
    files = write_all(tmp_path, *(duplicate + code for code in ("1062", "23000", "23505", "1213")),
                      DEADLOCK, DEADLOCK.replace("40P01", "1213"))
    found = traces(isolate("run", *files, "--format", "json", *shared))
    assert [trace["status"] for trace in found] == [0, 0, 0, 1, 0, 0]
    assert [step["error_number"] for step in found[4]["steps"]] == [None] * 3 + [1213, None, None]
    assert found[3]["steps"][0]["sqlstate"] == "23000"


def test_a_timeout_keeps_the_transaction(isolate, shared):
    trace = trace_of(isolate, "-- @set innodb_lock_wait_timeout = 1\n" + TABLE + """
        begin; update t set n = 1 where id = 1; -- T1
        begin; update t set n = 2 where id = 2; -- T2
        update t set n = 2 where id = 1; -- T2 error 1205
        rollback; -- T1
        commit; -- T2""", *shared)
    assert trace["tables"]["t"] == [["1", "10"], ["2", "2"]]


def test_a_truth_value_is_told_from_a_number_that_is_zero(isolate, shared):
    truths = ["coalesce(sum(n) < 0, false)", "ifnull(sum(n) < 0, 0)", "if(n < 0, true, false)",
              "(select n < 0 from t limit 1)", "false", "b"]
    numbers = ["n", "min(n)", "n * 2", "tiny"]
    trace = trace_of(isolate, json.dumps({
        "setup": "create table t (id int primary key, n int, b boolean, tiny tinyint);"
                 "insert into t values (1, 0, false, 0)",
        "steps": [{"session": "A", "sql": "select 1"}],
        "invariants": [{"never": f"select {each} from t"} for each in truths + numbers]}),
        *shared, status=1)
    assert [each["holds"] for each in trace["invariants"]] == [True] * 6 + [False] * 4


def test_variables_conditions_and_invariants(isolate, shared):
    trace = trace_of(isolate, json.dumps(PROGRAM), *shared, status=1)
    assert trace["tables"]["t"][1] == ["2", "it's \\ ?", "0x00FF", "6"]
    assert [invariant["holds"] for invariant in trace["invariants"]] == [True, True, False]


def test_a_step_that_never_ends_is_given_up(isolate, shared, mysql_socket):
    trace = trace_of(isolate, SLEEPER, "--timeout", 3, *shared, status=3)
    assert "still running" in trace["error"] and not is_sleeping(mysql_socket)


def test_a_scenario_has_no_rights_and_leaves_nothing_to_the_next(isolate, mysql, tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("1")
    refused = [f"select 1 into outfile '{tmp_path}/out'", "select * from mysql.user",
               f"load data local infile '{secret}' into table t", "set global max_connections = 9"]
    files = write_all(tmp_path, *(f"{TABLE}{sql}; -- T1" for sql in refused), STATE,
                      *(text for mess in MESSES for text in (mess, STATE)))
    found = traces(isolate("run", *files, "--format", "json", *mysql))
    assert all(trace["steps"][0]["error_number"] for trace in found[:len(refused)])
    states = found[len(refused)::2]
    assert states[0]["steps"][0]["rows"][0][2:] == ["scenario", "1", "1"]
    for mess, state in zip(MESSES, states[1:], strict=True):
        assert (state["error"], state["steps"]) == (None, states[0]["steps"]), mess


def test_a_global_setting_gets_a_server_of_its_own(isolate, mysql, shared, tmp_path):
    look = "select @@innodb_deadlock_detect + 0; -- T1"
    files = write_all(tmp_path, "-- @set innodb_deadlock_detect = off\n" + look, look)
    found = traces(isolate("run", *files, "--format", "json", *mysql))
    assert [trace["steps"][0]["rows"] for trace in found] == [[["0"]], [["1"]]]
    found = traces(isolate("run", *files, "--format", "json", *shared))
    assert [trace["skipped"] for trace in found] == [True, False]


def test_a_scenario_can_require_one_product(isolate, shared, mysql_product, tmp_path):
    names = ["mysql", "mariadb", "postgres"]
    files = write_all(tmp_path, *(f"-- @requires {name}\nselect 1; -- T1" for name in names))
    found = traces(isolate("run", *files, "--format", "json", *shared))
    assert [not trace["skipped"] for trace in found] == [name == mysql_product for name in names]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_private_server_ends_with_its_client(isolate, mysql, start, open_directory, number):
    client = start(*mysql, TMPDIR=str(open_directory))
    socket = socket_in(open_directory)
    eventually(lambda: is_sleeping(socket))
    assert ask(socket, "select @@skip_networking + 0") == ["1"]
    assert socket.parent.stat().st_mode & 0o077 == 0
    client.send_signal(number)
    assert client.wait() == -number
    eventually(lambda: not processes_in(open_directory))
    if number == signal.SIGKILL:
        isolate("run", "lost-update", env={**os.environ, "TMPDIR": str(open_directory)})
    assert not list(open_directory.iterdir())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_nothing_stays_on_the_users_server(isolate, mysql_socket, shared, start, number):
    def leftovers():
        return ask(mysql_socket, "show databases like 'isolate%';"
                                 "select user from mysql.user where user like 'isolate%'")

    client = start(*shared)
    eventually(lambda: is_sleeping(mysql_socket))
    trace_of(isolate, "select 1; -- T1", *shared)
    assert len(leftovers()) == 4
    client.send_signal(number)
    assert client.wait() == -number
    if number == signal.SIGKILL:
        eventually(lambda: trace_of(isolate, "select 1; -- T1", *shared) and not leftovers())
    assert not leftovers() and not is_sleeping(mysql_socket)


def test_a_leftover_that_is_locked_holds_up_no_run(isolate, mysql_socket, shared):
    name = "isolate" + "0" * 16
    ask(mysql_socket, f"create user {name}; create database {name}; use {name};"
                      "create table t (id int primary key); xa start 'left';"
                      "insert into t values (1); xa end 'left'; xa prepare 'left'")
    try:
        trace_of(isolate, "select 1; -- T1", *shared)
        assert ask(mysql_socket, f"show databases like '{name}'") == [name]
    finally:
        eventually(lambda: ask(mysql_socket, "xa rollback 'left'; select 1"))
    trace_of(isolate, "select 1; -- T1", *shared)
    assert not ask(mysql_socket, f"show databases like '{name}'")


def test_the_servers_default_for_autocommit_changes_nothing(isolate, mysql_socket, shared):
    ask(mysql_socket, "set global autocommit = 0")
    try:
        trace = trace_of(isolate, LOST_UPDATE, *shared, status=1)
    finally:
        ask(mysql_socket, "set global autocommit = 1")
    assert codes(trace["anomalies"]) == ["P4"]


@pytest.mark.parametrize("name", [
    "mysql://ann:{0}@/?socket={1}", "postgresql:///x?host={1}&password={0}",
    "password = {0} host={1}", "host={1} password='{0} {0}'"])
def test_a_password_leaves_the_process_list(isolate, tmp_path, name):
    def arguments():
        return Path(f"/proc/{client.pid}/cmdline").read_text()

    command = isolate.command("run", "-", "-d", name.format("secret", tmp_path / "none"))
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as client:
        eventually(lambda: "xxxxxx" in arguments() and "secret" not in arguments())


def test_step_goes_back(isolate, shared, tmp_path):
    (file,) = write_all(tmp_path, LOST_UPDATE)
    look = "Me: select n + 100 as m from t where id = 1\n"
    done = isolate("step", file, *shared, input=f"continue\n{look}restart\n{look}")
    assert "lost update" in done.stdout, done.stderr
    assert done.stdout.index("m=112") < done.stdout.index("m=110")


def test_explore_pauses_between_statements_and_saves_what_runs_again(isolate, shared, tmp_path):
    step = "begin; select n from t where id = 1; update t set n = {} where id = 1; commit; -- T{}\n"
    text = TABLE + step.format(11, 1) + step.format(12, 2)
    assert json_of(isolate, "explore", text, "--whole-statements", *shared, status=0)["complete"]
    search = json_of(isolate, "explore", text, "--save", tmp_path / "bug.yaml", *shared, status=1)
    assert codes(search["violations"]) == ["P4"]
    assert "engine: mysql" in (tmp_path / "bug.yaml").read_text()
    (trace,) = traces(isolate("run", tmp_path / "bug.yaml", "--format", "json", *shared))
    assert codes(trace["anomalies"]) == ["P4"]


@pytest.mark.parametrize("code, step, limits, warnings", [
    ("create procedure p() begin declare x int; select n into x from t where id = 1;"
     " update t set n = x + 1 where id = 1; end;", "call P()", 2, 0),
    ("create trigger r before update on t for each row set new.n = (select 1 + old.n);",
     "update t set n = 0", 2, 0),
    ("create procedure p() update t set n = n + 1;", "call p()", 0, 0),
    ("", "insert into t select max(id) + 1, 0 from t", 0, 2)])
def test_explore_says_where_it_could_not_pause(isolate, shared, code, step, limits, warnings):
    text = f"{TABLE}{code}\n{step}; -- T1\n{step} /* too */; -- T2\n"
    search = json_of(isolate, "explore", text, *shared, status=3 if limits else 0)
    assert (len(search["limits"]), len(search["warnings"])) == (limits, warnings)
    assert json_of(isolate, "explore", text, "--whole-statements", *shared, status=0)["complete"]


@pytest.mark.parametrize("begin", ["begin", "start transaction with consistent snapshot"])
def test_explore_tries_the_begins_that_do_something(isolate, shared, begin):
    text = TABLE + f"""
        begin; update t set n = 11 where id = 1; -- T1
        {begin}; -- T1
        select n from t; -- T1
        commit; -- T1
        update t set n = 21 where id = 2; -- T2
        select n from t; -- T2"""
    reduced, full = (json.loads(isolate("explore", "-", "--all", "--format", "json", *shared, *more,
                                        input=text).stdout) for more in ([], ["--no-reduce"]))
    assert reduced["complete"] and reduced["outcomes"] == full["outcomes"] > 2


def test_shrink_drops_what_the_failure_does_not_need(isolate, shared):
    text = LOST_UPDATE + "update t set n = 0 where id = 2; -- T3\n"
    done = isolate("shrink", "-", *shared, input=text)
    assert "lost update" in done.stdout and "5 of 9 steps" in " ".join(done.stdout.split())


def test_fix_offers_locking_reads_and_levels(isolate, shared):
    fix = json_of(isolate, "fix", LOST_UPDATE, *shared, status=0)
    assert [remedy["kind"] for remedy in fix["remedies"]] == ["row-lock", "serializable"]
    assert "where id = 1 for update;" in json.dumps(fix["remedies"][0])


def test_fix_knows_that_read_committed_has_no_gap_locks(isolate, shared):
    text = TABLE + "".join(f"""
        begin; select n from t where id = {key} for update; -- T{key}
        insert into t values ({key}, 0); commit; -- T{key}""" for key in (3, 4))
    fix = json_of(isolate, "fix", text, *shared, status=0)
    assert {"read-committed", "retry"} <= {remedy["kind"] for remedy in fix["remedies"]}
