"""On MySQL and MariaDB too, the reduced search finds all that trying every order does."""

import json
import random

import pytest

from harness.scenario import eventually
from harness.workbench import Workbench

pytestmark = pytest.mark.both_products

SET_UP = """create table a (id int primary key, n int, key (n));
create table b (id int auto_increment primary key, n int);
create table c (id int primary key, a int, foreign key (a) references a (id) on delete cascade);
create table d (id int primary key, n int, u int unique);
insert into a values (1, 10), (3, 30); insert into b (n) values (5);
insert into d values (1, 10, 1), (2, 20, 2), (5, 50, 5)"""

STATEMENTS = [
    "select * from {t} order by id", "select sum(n) from {t}", "select n from {t} where id = {k}",
    "select n from {t} where id = {k} for update",
    "select id from {t} where id > {k} order by id lock in share mode",
    "update {t} set n = n * 2 + {v} where id = {k}", "update {t} set n = {v} where n > 9",
    "insert into {t} values ({k} + 1, {v})", "delete from {t} where id = {k}",
    "insert into b (n) select count(*) from a", "insert into c values ({v}, {k})",
    "select count(*) from c"]

# Most of these name one row by its key, though not all of them lock only that.
LOOKUPS = [
    *["select n from d where id = {k}", "update d set n = n * 2 + {v} where id = {k}"] * 4,
    "select n from d where id = {k} for update", "select n from b where id = 1 lock in share mode",
    "update `d` set n = {v} where `d`.`id` = {k} and n < 21", "update b set n = n + 1 where id = 1",
    "select count(*) from d where id = {k} for update", "update d set u = 3 where id = {k}",
    "update d set n = {v} where id = {k} and n > 0 or n = 50", "select sum(n) from d",
    "insert into d values ({k} + 1, {v}, null)", "delete from d where id = {k}"]

LEVELS = ["read uncommitted", "read committed", "repeatable read", "serializable"]


def generate(seed, may_have_three=False):
    """With two sessions, no step can release several waiters."""
    chance = random.Random(seed)
    names = "ABC" if may_have_three and seed % 4 == 0 else "AB"
    steps = []
    choices, most = (LOOKUPS, 3) if seed % 3 == 0 else (STATEMENTS, 2)
    for name in names:
        statements = [chance.choice(choices).format(
            t=chance.choice("aab"), k=chance.randint(1, 3), v=chance.randint(1, 9))
            for _ in range(1 if name == "C" else chance.randint(1, most))]
        if name != "C" and chance.random() < 0.8:
            statements[0] = "begin; " + statements[0]
            statements.append(chance.choice(["commit"] * 4 + ["rollback"]))
        steps += [{"session": name, "sql": sql} for sql in statements]
    return json.dumps({"isolation": chance.choice(LEVELS), "setup": SET_UP, "steps": steps})


def search(bench, text, no_reduce):
    def result():
        job = bench.call("job", job=begun["job"])
        return job["state"] != "running" and job

    begun = bench.call("explore", text=text, no_reduce=no_reduce)
    job = eventually(result)
    assert job["result"], job
    return job["result"]


def verdict(found):
    return (found["outcomes"], found["complete"],
            {(violation["kind"], violation["code"]) for violation in found["violations"]})


@pytest.fixture(scope="module")
def bench(isolate, mysql_server, tmp_path_factory):
    store = tmp_path_factory.mktemp("store") / "workbench.db"
    started = Workbench(isolate.command("serve", "--port", 0, "--store", store, *mysql_server))
    yield started
    started.stop()


@pytest.mark.parametrize("seed", range(12))
def test_reduced_search_finds_what_the_full_one_does(bench, seed):
    reduced, full = (search(bench, generate(seed), no_reduce) for no_reduce in (False, True))
    assert verdict(reduced) == verdict(full) and reduced["runs"] <= full["runs"]


def pair(first, second, **keys):
    return json.dumps({"isolation": "repeatable read", "setup": SET_UP, **keys, "steps": [
        {"session": name, "sql": sql} for name, statements in zip("AB", (first, second))
        for sql in ("begin", *statements, "commit")]})


def test_lookups_of_other_rows_need_one_run(bench):
    found = search(bench, pair(*([f"select n from d where id = {k}",
                                  f"update d set n = 0 where d.id = {k} and n < 99"] * 3
                                 for k in (1, 2))), False)
    assert (found["runs"], found["complete"]) == (1, True)


@pytest.mark.parametrize("first, second", [
    (["select n from d where id = 3 for update", "insert into d values (3, 0, null)"],
     ["select n from d where id = 4 for update", "insert into d values (4, 0, null)"]),
    (["select count(*) from d where id = 3 for update", "update d set n = 0 where id = 1"],
     ["update d set n = 1 where id = 1", "insert into d values (4, 0, null)"]),
    (["update d set u = 3 where id = 1"], ["update d set u = 3 where id = 2"]),
    (["update d set n = 0 where id = 1 and n > 0 or n = 20"], ["update d set n = 1 where id = 2"]),
    (["update d set n = 0 where id = 1 + 1"], ["update d set n = 1 where id = 2"]),
    (["update d set n = 0 where id = 02"], ["update d set n = 1 where id = 2"]),
    (["select n from b where id = 1", "select n from d where id = 2"],
     ["update d set n = 1 where id = 2"]),
    (["update d set _rowid = 7 where id = 1"], ["select n from d where id = 7"]),
    (["select n from b where id = 1", "select n /*! from d */ where id = 2"],
     ["update d set n = 1 where id = 2"]),
    (["select n from d where id = 2"], ["update /*! d */ set n = n + 1 where id = 2"]),
], ids=["gap", "aggregate", "unique", "or", "sum", "zero", "snapshot", "alias", "hidden read",
        "hidden write"])
def test_what_only_looks_like_other_rows_is_searched(bench, first, second):
    reduced, full = (search(bench, pair(first, second), no_reduce) for no_reduce in (False, True))
    assert verdict(reduced) == verdict(full) and full["outcomes"] > 1


def test_snapshot_meets_a_commit_that_only_a_procedure_reads(bench):
    found = search(bench, pair(["start transaction with consistent snapshot", "call p()"],
                               ["update d set n = 1 where id = 2"],
                               setup=[SET_UP, "create procedure p() select sum(n) from d"]), False)
    assert (found["outcomes"], found["complete"]) == (2, True)


def test_serializable_write_takes_a_snapshot_that_can_refuse_another(bench, mysql_product):
    strict = {"innodb_snapshot_isolation": "on"} if mysql_product == "mariadb" else {}
    text = pair([f"update d set n = n + 1 where id = {k}" for k in (1, 2)],
                ["update d set n = n * 2 where id = 2"], isolation="serializable", settings=strict)
    found = search(bench, text, False)
    assert (found["outcomes"], found["complete"]) == (4 if strict else 2, True)


def test_commit_counts_where_a_setting_chains_it(bench):
    found = search(bench, pair(["select sum(n) from d"], ["update d set n = 1 where id = 2"],
                               settings={"completion_type": "chain"}), False)
    assert (found["outcomes"], found["complete"]) == (2, True)


def test_table_that_a_locking_read_leaves_unlocked_takes_a_snapshot(bench, mysql_product):
    locking = "for update of a" if mysql_product == "mysql" else ""
    found = search(bench, pair([f"select a.n from a, b where a.id = 1 {locking}",
                                "select n from d where id = 2"],
                               ["update d set n = 1 where id = 2"]), False)
    assert (found["outcomes"], found["complete"]) == (2, True)
