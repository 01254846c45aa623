"""Versions, edges, findings and gaps on MySQL. One client runs every case."""

import pytest

from harness.scenario import TABLE, traces

pytestmark = pytest.mark.both_products

RU, RC, RR = "read uncommitted", "read committed", "repeatable read"
READ = "begin; select n from t where id = 1; -- T1\n"
STALE = READ + "update t set n = 11 where id = 1; -- T2\n"
COUNTED = "create table c (id int auto_increment primary key, parent int);\n"

# Each has a level, its text, the codes of its anomalies, and those of its notes.
FOLLOWED = {
    "lost update": (RR, TABLE + READ + """\
begin; update t set n = 11 where id = 1; -- T2
update t set n = 12 where id = 1; -- T1 blocks
commit; -- T2
commit; -- T1
""", "P4", ""),
    "an update that changes nothing": (RR, TABLE + STALE + """\
update t set n = 11 where id = 1; select n from t where id = 1; commit; -- T1
""", "P4", ""),
    "aborted read": (RU, TABLE + """\
begin; update t set n = 101 where id = 1; -- T1
select * from t; -- T2
rollback; -- T1
""", "G1a", ""),
    "a dirty read of a column that was left alone": (RU, TABLE + """\
begin; update t set n = 101 where id = 1; -- T1
select id from t; -- T2
rollback; -- T1
""", "", ""),
    "a dirty read of what a blocked statement half wrote": (RU, TABLE + """\
begin; update t set n = 21 where id = 2; -- T1
begin; update t set n = n + 5; -- T2 blocks
select n from t where id = 1; -- T3 sees 15
commit; -- T1
rollback; -- T2
""", "G1a", ""),
    "intermediate read": (RU, TABLE + """\
begin; update t set n = 101 where id = 1; -- T1
select * from t; -- T2
update t set n = 11 where id = 1; commit; -- T1
""", "G1b", ""),
    "circular flow": (RU, TABLE + """\
begin; update t set n = 11 where id = 1; -- T1
begin; update t set n = 22 where id = 2; -- T2
select n from t where id = 2; -- T1
select n from t where id = 1; commit; -- T2
commit; -- T1
""", "G1c", ""),
    "a transaction vanishes": (RU, TABLE + """\
begin; update t set n = 12 where id = 1; -- T1
select * from t; -- T2
update t set n = 18 where id = 2; commit; -- T1
""", "G-single OTV", ""),
    "phantom": (RC, TABLE + """\
begin; select * from t where n = 30; -- T1
insert into t values (3, 30); -- T2
select * from t where n % 3 = 0; commit; -- T1
""", "PMP", ""),
    "predicate write skew": (RR, TABLE + """\
begin; select * from t where n = 30; -- T1
begin; select * from t where n = 30; insert into t values (4, 30); commit; -- T2
insert into t values (3, 30); commit; -- T1
""", "G2", ""),
    "two deletes that matter together": (RC, TABLE + """\
begin; select count(*) > 0 from t; -- T1
delete from t; -- T2
select count(*) from t; commit; -- T1
""", "G-single", ""),
    "two transactions that matter together": (RC, TABLE + """\
begin; select count(*) > 0 from t; -- T1
delete from t where id = 1; -- T2
delete from t where id = 2; -- T3
select count(*) > 0 from t; commit; -- T1
""", "unnamed", ""),
    "no snapshot until a table is read": (RR, TABLE + """\
begin; select n from t where false; -- T1
update t set n = 11 where id = 1; -- T2
select n from t where id = 1; -- T1 sees 11
update t set n = 12 where id = 1; commit; -- T1
""", "", ""),
    "a snapshot from the start": (RR, TABLE + """\
start transaction with consistent snapshot; -- T1
update t set n = 11 where id = 1; -- T2
select n from t where id = 1; -- T1 sees 10
update t set n = 12 where id = 1; commit; -- T1
""", "P4", ""),
    "the level of one transaction": (RR, TABLE + """\
set transaction isolation level read committed; set autocommit = 0; select n from t; -- T1
update t set n = 11 where id = 1; -- T2
select n from t; commit; -- T1
""", "G-single", ""),
    "optimistic locking": (RR, TABLE + STALE + """\
update t set n = 12 where id = 1 and n = 10; commit; -- T1
""", "", "G-single"),
    "a second read under a lock": (RR, TABLE + STALE + """\
select n from t where id = 1 for update; update t set n = 12 where id = 1; commit; -- T1
""", "", "P4"),
    "a second read that the write belies": (RR, TABLE + STALE + """\
select n from t where id = 1 for update; update t set n = 11 where id = 1; commit; -- T1
""", "P4", ""),
    "a cycle among sessions": (RR, TABLE + """\
select n from t where id = 1; -- T1
update t set n = 11 where id = 1; -- T2
update t set n = 12 where id = 1; -- T1
""", "", "P4"),
    "a write undone by a savepoint": (RR, TABLE + STALE + """\
savepoint a; update t set n = 12 where id = 1; rollback to a; commit; -- T1
""", "", ""),
    "a trigger, a view and a function": (RR, TABLE + """\
create table u (id int primary key, n int);
create trigger copy after insert on u for each row update t set n = new.n where id = 1;
create function first_n() returns int reads sql data return (select n from t where id = 1);
create view v as select first_n() as n;
begin; select n from v; -- T1
insert into u values (1, 11); -- T2
insert into u values (2, 12); commit; -- T1
""", "P4", ""),
    "a procedure that waits between its read and its write": (RR, TABLE + """\
create procedure bump() begin declare x int;
  select n into x from t where id = 1; update t set n = x + 1 where id = 1; end;
begin; call bump(); -- T1
begin; call bump(); -- T2 blocks
commit; -- T1
commit; -- T2
""", "P4", ""),
    "automatic values": (RR, COUNTED + """\
begin; insert into c (parent) values (0); -- T1
begin; insert into c (parent) values (0), (0); rollback; insert into c (parent) values (0); -- T2
insert into c (parent) values (last_insert_id()); commit; -- T1
""", "", ""),
    "automatic values in a procedure, a trigger and a row that is turned away": (RR, """\
create table p (id int auto_increment primary key, name varchar(9) unique);
create table log (id int auto_increment primary key, what text);
create trigger l after insert on p for each row insert into log (what) values (new.name);
create procedure add_one(x varchar(9)) begin insert into p (name) values (x); select x; end;
begin; call add_one('a'); -- T1
begin; call add_one('b'); -- T2
commit; -- T1
insert ignore into p (name) values ('A'), ('c'); replace into p (name) values ('a'); commit; -- T2
""", "", ""),
    "one row among many": (RC, f"""\
create table t (id int primary key, n int);
insert into t values {", ".join(f"({id}, 0)" for id in range(100))};
begin; select n from t where id = 77; -- T1
update t set n = 1; -- T2
select n from t where id = 78; commit; -- T1
""", "G-single", ""),
    "the clock": (RR, """\
create table e (id int primary key, n int, at datetime(6) default now(6) on update now(6));
insert into e (id, n) values (1, 10);
begin; select n, now() from e; -- T1
update e set n = 11; -- T2
update e set n = 12; commit; -- T1
""", "P4", ""),
    "values of many types": (RR, """\
create table `a b` (k varbinary(4) primary key, f float, b bit(3), j json, s text, e enum('x', 'y'),
  d timestamp null, n int, twice int as (n * 2));
insert into `a b` (k, f, b, j, s, e, d, n)
  values (x'00ff', 1.2345678, 5, '{"a": 1}', 'é''\\\\', 'x', '2020-01-01 00:00:00', 1);
set time_zone = '+02:00'; begin; select * from `a b`; -- T1
update `a b` set n = 2, f = f / 3; -- T2
update `a b` set n = 3, e = 'y'; select *, f * 1000 from `a b`; commit; -- T1
""", "P4", ""),
    "skipped rows": (RC, TABLE + """\
begin; select id from t order by id limit 1 for update skip locked; -- T1
begin; select id from t order by id limit 1 for update skip locked; -- T2 sees 2
delete from t where id = 1; commit; -- T1
delete from t where id = 2; commit; -- T2
""", "", ""),
    "partitions": (RR, """\
create table t (id int primary key, n int) partition by hash (id) partitions 2;
insert into t values (1, 10);
""" + STALE + "update t set n = 12 where id = 1; commit; -- T1\n", "P4", ""),
    "a wait for a row that a waiting session has written": (RR, """\
create table t (id int primary key, n int, key (n));
insert into t values (2, 20), (3, 30);
begin; select * from t where id = 2 for update; -- T1
begin; update t set n = 40 where id = 3; delete from t where id = 2; -- T2 blocks
delete from t where n = 40; -- T3 blocks
commit; -- T1
commit; -- T2
""", "", ""),
    "tables named only in comments that the server runs": (RR, TABLE + """\
begin; select 1 /*!50000 , n from t where id = 1 */; -- T1
/*!50000update t set n = 11 where id = 1 */; -- T2
update t set n = 12 where id = 1; commit; -- T1
""", "P4", ""),
    "locked tables": (RR, TABLE + """\
lock tables t write; update t set n = 11 where id = 1; -- T1
update t set n = n * 2 where id = 1; -- T2 blocks
unlock tables; -- T1
""", "", ""),
}

GAPS = {
    "uses a user variable": TABLE + "select n into @x from t where id = 1; -- T1\n",
    "uses DDL": TABLE + "alter table t add m int; -- T1\nselect * from t; -- T2\n",
    "uses RAND()": TABLE + "update t set n = rand() * 100; -- T1\n",
    "uses the table k, which has no primary key":
        "create table k (n int);\ninsert into k values (1); -- T1\n",
    "uses the table m, which is not InnoDB's":
        "create table m (n int primary key) engine = MyISAM;\nselect * from m; -- T1\n",
    "uses a comment that the server runs": TABLE + "/*!50000 begin */; -- T1\n",
    "uses a full-text search": """\
create table d (id int primary key, body text, fulltext (body));
select id from d where match (body) against ('word'); -- T1
""",
    "uses a prepared statement":
        TABLE + "prepare p from 'delete from t'; execute p; -- T1\n",
    "could not be repeated: no versions of the rows give what it wrote":
        TABLE + "update t set n = -cast(@@pseudo_thread_id as signed); -- T1\n",
    "could not be repeated in the shadow database": TABLE + """\
create procedure p() begin update t set n = 0; commit; end;
call p(); -- T1
""",
}


@pytest.fixture(scope="module")
def runs(isolate, mysql, tmp_path_factory):
    texts = {name: f"-- @isolation {case[0]}\n{case[1]}" for name, case in FOLLOWED.items()} | GAPS
    directory = tmp_path_factory.mktemp("graph")
    files = [directory / f"{number}.sql" for number in range(len(texts))]
    for file, text in zip(files, texts.values()):
        file.write_text(text, encoding="utf-8")
    done = isolate("run", *mysql, *files, "--format", "json", timeout=300)
    return dict(zip(texts, traces(done), strict=True))


def codes(findings):
    return " ".join(sorted({finding["code"] for finding in findings}))


@pytest.mark.parametrize("name", FOLLOWED)
def test_the_findings(runs, name):
    trace = runs[name]
    assert (trace["error"], trace["gaps"]) == (None, [])
    assert (codes(trace["anomalies"]), codes(trace["notes"])) == FOLLOWED[name][2:]
    assert trace["status"] == (1 if trace["anomalies"] else 0), trace["problems"]


@pytest.mark.parametrize("words", GAPS)
def test_what_cannot_be_followed_is_a_named_gap(runs, words):
    (gap,) = runs[words]["gaps"]
    assert gap.startswith(f"step 1 (T1) {words}")
    assert runs[words]["status"] == 3


def test_a_lost_update_is_told_as_on_postgresql(runs):
    assert runs["lost update"]["anomalies"][0]["explanation"].splitlines() == [
        "lost update (P4) on t, id=1",
        "  step 1  T1 read n = 10",
        "  step 2  T2 changed it to 11, and committed at step 4",
        "  step 3  T1 waited for T2, then wrote 12 over it, never having seen 11",
        "  T1 -rw-> T2 -ww-> T1"]


def test_a_procedure_is_told_by_what_it_read_before_it_waited(runs):
    trace = runs["a procedure that waits between its read and its write"]
    assert "T2 waited for T1, then wrote 11 over it, never having seen 11" in (
        trace["anomalies"][0]["explanation"])
    assert [each["sees"] for each in trace["statements"] if each["snapshot_step"]] == [[], []]


def test_a_write_sees_the_latest_version_and_a_read_the_snapshot(runs):
    trace = runs["an update that changes nothing"]
    assert [(each["version"], each["transaction"], each["values"], each["changed"])
            for each in trace["versions"]] == [
        (0, None, ["1", "10"], []), (1, "T2", ["1", "11"], ["n"]), (2, "T1", ["1", "11"], [])]
    assert [(each["version"], each["seen"], each["reason"])
            for each in trace["visibility"] if each["step"] == 3] == [
        (1, True, "T2 had committed, and a lock reads the latest version"),
        (0, True, "it was there from the start"),
        (1, False, "T2 committed after its snapshot")]


def test_an_edge_is_put_on_the_row_that_was_read(runs):
    assert [(edge["kind"], edge["key"], edge["predicate"])
            for edge in runs["one row among many"]["edges"]] == [
        ("rw", "id=77", False), ("wr", "id=78", False)]


def test_the_serial_order_follows_the_edges(runs):
    assert runs["a write undone by a savepoint"]["serial_order"] == ["T1", "T2"]
    assert runs["no snapshot until a table is read"]["serial_order"] == ["T2", "T1"]
