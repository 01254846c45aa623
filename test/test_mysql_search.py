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
insert into a values (1, 10), (3, 30); insert into b (n) values (5)"""

STATEMENTS = [
    "select * from {t} order by id", "select sum(n) from {t}", "select n from {t} where id = {k}",
    "select n from {t} where id = {k} for update",
    "select id from {t} where id > {k} order by id lock in share mode",
    "update {t} set n = n * 2 + {v} where id = {k}", "update {t} set n = {v} where n > 9",
    "insert into {t} values ({k} + 1, {v})", "delete from {t} where id = {k}",
    "insert into b (n) select count(*) from a", "insert into c values ({v}, {k})",
    "select count(*) from c"]

LEVELS = ["read uncommitted", "read committed", "repeatable read", "serializable"]


def generate(seed, may_have_three=False):
    """With two sessions, no step can release several waiters."""
    chance = random.Random(seed)
    names = "ABC" if may_have_three and seed % 4 == 0 else "AB"
    steps = []
    for name in names:
        statements = [chance.choice(STATEMENTS).format(
            t=chance.choice("aab"), k=chance.randint(1, 3), v=chance.randint(1, 9))
            for _ in range(1 if name == "C" else chance.randint(1, 2))]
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
