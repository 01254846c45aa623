"""InnoDB's locks as a run reports them. One client runs all the schedules, as a start is slow."""

import json

import pytest

pytestmark = pytest.mark.both_products

T = """create table t (id int primary key, v int, key (v));
    insert into t values (10, 1), (20, 2), (30, 3);"""
MANY = [f"t{number}" for number in range(7)]
LONG = "z" * 40

# A column's type, and two values in the order of its index, each as SQL and as it is shown.
KEYS = {
    "bigint": [("-9223372036854775808",) * 2, ("7",) * 2],
    "mediumint unsigned": [("9",) * 2, ("16777215",) * 2],
    "decimal(22, 11)": [("-12345678901.5", "-12345678901.50000000000"), (".25", "0.25000000000")],
    "double": [("-2",) * 2, ("1.5",) * 2],
    "date": [("'1999-12-31'", "1999-12-31"), ("'2020-01-02'", "2020-01-02")],
    "datetime(3)": [("'2020-01-02 03:04:05.678'", "2020-01-02 03:04:05.678"),
                    ("'2021-01-01'", "2021-01-01 00:00:00.000")],
    "time(1)": [("'-01:02:03.4'", "-01:02:03.4"), ("'100:00:00'", "100:00:00.0")],
    "year": [("1999",) * 2, ("2020",) * 2],
    "enum('b', 'a')": [("'b'", "b"), ("'a'", "a")],
    "binary(2)": [("x'00ff'", "0x00FF"), ("'ab'", "0x6162")],
    "char(4)": [("'a'", "a"), ("'B'", "B")],
    "varchar(50) charset latin1": [(r"'it''s, a\\; é'", r"it's, a\; é"), (f"'{LONG}'", LONG)],
}

SCHEDULES = {
    "implicit": T + """
        begin; insert into t values (15, 5); -- T1
        select 1; -- T1
        select * from t where id = 15 for update; -- T2 blocks
        commit; -- T1""",
    "deleted": T + """
        delete from t where id = 20; -- T2
        begin; insert into t values (5, 0); select * from t where id = 25 for update; -- T1
        commit; -- T1""",
    "secondary": T + """
        begin; select id from t force index (v) where v = 2 for update; -- T1
        insert into t values (25, 2); -- T2 blocks
        commit; -- T1""",
    "standing": T + """
        begin; select * from t where id = 10 lock in share mode; -- FIRST
        begin; update t set v = 5 where id = 30; -- T2
        begin; select * from t where id = 10 lock in share mode; -- LAST
        update t set v = 5 where id = 10; -- T2 blocks
        update t set v = 6 where id = 30; -- T3 may error 1213
        commit; -- T1
        rollback; -- T2
        rollback; -- T3""",
    "many": "".join(f"create table {name} (id int primary key); insert into {name} values (1);"
                    for name in MANY)
    + "".join(f"\nbegin; {reads} -- {session}" for session in ("T1", "T2") for reads in
              ["".join(f"select * from {name} lock in share mode;" for name in MANY)])
    + f"\ndelete from {MANY[-1]}; -- T3 blocks\ncommit; -- T1\ncommit; -- T2",
    "large": """create table d (n int primary key);
        insert into d values (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
        create table t (id int primary key, v int);
        insert into t select a.n * 100 + b.n * 10 + c.n, 0 from d a, d b, d c;
        begin; select sum(v) from t for update; -- T1
        update t set v = 1 where id = 999; -- T2 blocks
        commit; -- T1""",
    "plans": T + """
        begin; select * from t where id = 10 for update; -- T1
        select * from t where id = 10 for update skip locked; -- T2
        update t set v = 9 where id + 0 = 20; -- T1
        update t a join t b on b.id = a.v set a.v = 0 where a.id = 30; -- T1
        commit; -- T1""",
    **{f"key{number}": f"""create table t (k {kind} primary key);
        insert into t values ({values[1][0]}), ({values[0][0]});
        begin; select k from t for update; -- T1
        commit; -- T1""" for number, (kind, values) in enumerate(KEYS.items())},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, mysql_product):
    """Of a row's sharers, MariaDB follows the first and MySQL the last. That is to be T1."""
    first, last = ("T1", "T3") if mysql_product == "mariadb" else ("T3", "T1")
    folder = tmp_path_factory.mktemp("locks")
    for name, text in SCHEDULES.items():
        text = text.replace("FIRST", first).replace("LAST", last)
        (folder / f"{name}.sql").write_text(f"-- @name {name}\n{text}\n")
    return folder


@pytest.fixture(scope="module")
def traces(isolate, mysql, folder):
    done = isolate("run", *mysql, "--protocol", "--format", "json", folder, timeout=600)
    assert done.stdout, done.stderr
    traces = {trace["name"]: trace for trace in json.loads(done.stdout)["scenarios"]}
    assert not {name: trace["error"] for name, trace in traces.items() if trace["error"]}
    return traces


def state_after(trace, step):
    return next(state for state in trace["states"] if state["step"] == step)


def told(trace, ids):
    return [(lock["session"], lock["mode"], lock["target"], lock["step"])
            for lock in (trace["locks"][each - 1] for each in ids)]


def entries(trace, step, name):
    indexes = [trace["indexes"][place - 1] for place in state_after(trace, step)["indexes"]]
    [index] = [index for index in indexes if index["index"] == name]
    return [(entry["key"], entry["state"]) for entry in index["entries"]]


def test_an_inserts_lock_has_its_owner_and_its_step_though_it_shows_only_later(traces):
    [wait] = state_after(traces["implicit"], 3)["waits"]
    assert told(traces["implicit"], wait["blocked_by"]) == [("T1", "X RECORD", "row id=15 of t", 1)]


def test_an_index_has_its_uncommitted_and_its_deleted_entries(traces):
    assert entries(traces["deleted"], 2, "PRIMARY") == [
        ("id=5", "uncommitted"), ("id=10", "committed"), ("id=20", "deleted"),
        ("id=30", "committed")]


def test_a_waiting_insert_is_in_the_clustered_index_but_not_in_the_one_where_it_waits(traces):
    trace = traces["secondary"]
    [wait] = state_after(trace, 2)["waits"]
    assert told(trace, [wait["request"], *wait["blocked_by"]]) == [
        ("T2", "INSERT INTENTION", "the gap before entry v=3, id=30 in index v of t", 2),
        ("T1", "X GAP", "the gap before entry v=3, id=30 in index v of t", 1)]
    assert ("id=25", "uncommitted") in entries(trace, 2, "PRIMARY")
    assert [key for key, _ in entries(trace, 2, "v")] == ["v=1, id=10", "v=2, id=20", "v=3, id=30"]


@pytest.mark.parametrize("number, kind", enumerate(KEYS))
def test_a_key_is_decoded_and_found_among_the_rows(traces, number, kind):
    trace, keys = traces[f"key{number}"], [f"k={shown}" for _, shown in KEYS[kind]]
    assert {lock["key"] for lock in trace["locks"] if lock["kind"] == "next-key"} == set(keys)
    assert entries(trace, 1, "PRIMARY") == [(key, "committed") for key in keys]


def test_a_cycle_stands_while_innodb_follows_another_blocker(traces):
    trace = traces["standing"]
    assert {wait["session"]: {session for session, *_ in told(trace, wait["blocked_by"])}
            for wait in state_after(trace, 5)["waits"]} == {"T2": {"T1", "T3"}, "T3": {"T2"}}
    [deadlock] = trace["deadlocks"]
    assert {wait["session"] for wait in deadlock["cycle"]} == {"T2", "T3"}


def test_blockers_are_found_beyond_the_locks_that_mariadb_lists(traces, mysql_product):
    trace = traces["many"]
    assert [[session for session, *_ in told(trace, wait["blocked_by"])] for step in (3, 4)
            for wait in state_after(trace, step)["waits"]] == [["T1", "T2"], ["T2"]]
    kinds = {lock["kind"] for lock in trace["locks"]}
    assert ("unlisted" in kinds) == (mysql_product == "mariadb")


def test_many_locks_are_counted_but_one_that_is_waited_for_is_named(traces):
    trace = traces["large"]
    [wait] = state_after(trace, 2)["waits"]
    assert told(trace, wait["blocked_by"])[0][:3] == (
        "T1", "X NEXT-KEY", "row id=999 of t and the gap before it")
    assert len(trace["locks"]) < 400 and "indexes" not in trace
    assert any(lock["target"].endswith(" more rows and gaps") for lock in trace["locks"])
    assert not any(lock["target"] == "the gap after the last row of t" for lock in trace["locks"])


def test_a_plan_is_given_unless_explain_could_itself_take_a_lock(traces):
    plans = [[plan["plan"] for plan in step["plans"]] for step in traces["plans"]["steps"]]
    assert plans[0] == plans[1] == ["t: one row, by index PRIMARY (const)"]
    assert plans[2][0].startswith(("t: all of index PRIMARY", "t: every row")) and not plans[3]


def test_a_steps_packets_are_given_on_request(traces):
    assert traces["implicit"]["steps"][0]["protocol"] == [
        'F\tQuery\t "begin;"', "B\tOK\t rows=0 id=0 in transaction",
        'F\tQuery\t "insert into t values (15, 5);"', "B\tOK\t rows=1 id=0 in transaction"]
    assert traces["implicit"]["steps"][2]["protocol"][1:] == [
        "B\tColumnCount\t 2", 'B\tColumn\t "id"', 'B\tColumn\t "v"', "B\tEOF",
        'B\tRow\t "15" "5"', "B\tEOF"]
    assert any('B\tError\t 1213 "40001"' in step["protocol"]
               for step in traces["standing"]["steps"])


def test_the_text_draws_the_index_and_says_that_a_cycle_stands(isolate, mysql, folder):
    done = isolate("run", *mysql, "--locks", "--verbose", folder / "secondary.sql",
                   folder / "standing.sql")
    assert """
  t, in the order of v
    [v=1, id=10]
     ~ gap        T1 X NEXT-KEY
    [v=2, id=20]  T1 X NEXT-KEY
     ~ gap        T1 X GAP; T2 waits: INSERT INTENTION
    [v=3, id=30]
""" in done.stdout
    assert "T2, T3 wait in a cycle that the server has not broken" in done.stdout
