"""Random programs as applications write them: with variables, conditions and caught errors.

A seed picks two or three sessions, one or two operations for each, and an interleaving. Some
operations are correct and some are not. The variables of one operation mean nothing to the next.
"""

import json
import random
import re
from dataclasses import dataclass, replace

SCHEMA = """
create table account (id int primary key, n int not null check (n >= 0), version int not null);
create table wallet (id int primary key, n int not null);
create table log (what int, n int);
create table orders (ticket serial primary key, account int references account);
create table line (ticket int references orders, n int);
"""
ROWS = """
insert into account values (1, 2, 0), (2, 3, 0), (3, 1, 0);
insert into wallet values (1, 1);
insert into log values (1, 1);
"""
# In the order in which they can be emptied.
TABLES = ["line", "orders", "log", "wallet", "account"]
# Their first column holds values of the sequence, which are as small as every other number here.
TICKET_TABLES = {"line", "orders"}

# An operation picks each once.
CHOICES = {
    "id": [1, 1, 1, 1, 1, 2], "other": [1, 2, 2, 3], "new": [1, 2, 2, 2, 2, 2], "k": [1, 2, 3],
    "dir": ["asc", "desc"], "lock": ["", "", " for update", " for share"],
}


@dataclass(frozen=True)
class Step:
    sql: str
    into: tuple = ()
    when: str = ""
    operation: int = -1  # which of its session's operations it belongs to


def step(sql, into="", when=""):
    return Step(sql, tuple(into.split()), when)


READ = step("select n from account where id = {id}{lock}", "a")
READ_VERSION = step("select n, version from account where id = {id}", "a v")
SWAP = step("update account set n = :a + {k}, version = version + 1"
            " where id = {id} and version = :v")
FIND = step("select n from wallet where id = {new}{lock}", "a")
CREATE = step("insert into wallet values ({new}, 0)", when=":a is null")
CREATE_QUIETLY = replace(CREATE, sql=CREATE.sql + " on conflict do nothing")
DEPOSIT = step("update wallet set n = coalesce(:a, 0) + {k} where id = {new}")
RELOAD = [step("select n from account where id = {id}", "a"),
          step("select n from account where id = {id} for update", "b")]
ORDER = step("insert into orders (account) values ({id}) returning ticket", "t")
SAVE = step("savepoint s")
UNDO = "rollback to s; "

# A variable or a condition ties each statement of these to the others.
TIED = {
    "read, then write": [READ, step("update account set n = :a + {k} where id = {id}")],
    "read one, write another": [READ, step("update account set n = :a where id = {other}")],
    "check, then act": [
        READ, step("update account set n = n - {k} where id = {id}", when=":a >= {k}")],
    "count, then insert": [
        step("select count(*) from log where what = {id}", "a"),
        step("insert into log values ({id}, {k})", when=":a < 2")],
    "swap or give up": [READ_VERSION, SWAP],
    "swap or retry": [
        READ_VERSION, SWAP, replace(READ_VERSION, into=("b", "w"), when=":row_count = 0"),
        step("update account set n = :b + {k}, version = version + 1"
             " where id = {id} and version = :w", when=":w is not null")],
    "swap, ignoring the count": [READ_VERSION, SWAP, step("insert into log values (9, :v)")],
    "swap, minding the count": [
        READ_VERSION, SWAP, step("insert into log values (9, :v)", when=":row_count = 1")],
    "get or create": [
        FIND, SAVE, CREATE,
        step(UNDO + "select n from wallet where id = {new}", "a", ":sqlstate = '23505'")],
    "create, then deposit": [FIND, CREATE_QUIETLY, DEPOSIT],
    "create, reload, deposit": [
        FIND, CREATE_QUIETLY,
        step("select n from wallet where id = {new} for update", "a", ":a is null"), DEPOSIT],
    "insert or else update": [
        SAVE, step("insert into wallet values ({new}, {k})"),
        step(UNDO + "update wallet set n = n + {k} where id = {new}", when=":sqlstate = '23505'")],
    "update or else insert": [
        step("update wallet set n = n + {k} where id = {new}"),
        step("insert into wallet values ({new}, {k}) on conflict (id) do update set n = {k}",
             when=":row_count = 0")],
    "upsert": [
        step("insert into wallet values ({new}, {k}) on conflict (id)"
             " do update set n = wallet.n + excluded.n returning n", "a"),
        step("insert into log values (8, :a)")],
    "withdraw or queue": [
        SAVE, step("update account set n = n - {k} where id = {id}"),
        step(UNDO + "insert into log values ({id}, {k})", when=":sqlstate = '23514'")],
    "serve the queue": [
        step("with gone as (delete from log where what = {id} returning n)"
             " select coalesce(sum(n), 0)::int from gone", "a"),
        step("update account set n = n + :a where id = {id}")],
    "reward the first": [
        step("select id from account order by n {dir}, id", "a"),
        step("insert into log values (:a, {k})")],
    "reward the first of a join": [
        step("select id from account join wallet using (id) order by account.n {dir}, id", "a"),
        step("update wallet set n = n + {k} where id = :a")],
    "order": [ORDER, step("insert into line values (:t, {k})")],
    "order, and sum it": [
        ORDER, step("insert into line values (:t, {k})"),
        step("select sum(n) from line join orders using (ticket) where ticket = :t")],
    "order within a limit": [
        step("select coalesce(sum(n), 0) from line join orders using (ticket)"
             " where account = {id}", "a"),
        replace(ORDER, when=":a < 2"), step("insert into line values (:t, {k})", when=":a < 2")],
    "add": [step("update account set n = n + {k}, version = version + 1 where id = {id}")],
    "close": [step("delete from wallet where id = {new} returning n")],
}

OPERATIONS = {
    **TIED,
    "reload under a lock": [*RELOAD, step("update account set n = :b + {k} where id = {id}")],
    "reload, and use the old value": [
        *RELOAD, step("update account set n = :a + {k} where id = {id}")],
    "audit": [step("select n from account where id = {id}"), step("select sum(n) from wallet"),
              step("select ticket from orders"), step("select id from account order by n, id")],
}


@dataclass
class Program:
    sessions: dict  # each name's steps. A session is one unit of work.
    operations: set
    turns: list
    unit: str

    def text(self):
        waiting = {name: iter(steps) for name, steps in self.sessions.items()}
        steps = [(name, next(waiting[name])) for name in self.turns]
        return json.dumps({
            "setup": SCHEMA + ROWS,
            **({"unit": "session"} if self.unit == "session" else {}),
            "steps": [{"session": name, "sql": one.sql, **({"into": one.into} if one.into else {}),
                       **({"when": one.when} if one.when else {})} for name, one in steps],
        }, indent=1)


def _operation(rng, name, number, in_transaction):
    picks = {key: rng.choice(values) for key, values in CHOICES.items()}

    def filled(text):
        text = text.format(**picks) if in_transaction else text.format(**picks).replace(UNDO, "")
        return re.sub(r":([a-z])\b", rf":\g<1>{number}", text)

    return [Step(filled(one.sql), tuple(f"{variable}{number}" for variable in one.into),
                 filled(one.when), number)
            for one in OPERATIONS[name] if in_transaction or one is not SAVE]


def generate(seed):
    rng = random.Random(seed)
    unit = rng.choice(["default", "default", "default", "session"])
    # Few operations for one program, so that sessions meet.
    tied = rng.sample(list(TIED), rng.randint(1, 2))
    menu = tied + rng.sample(list(OPERATIONS), rng.randint(1, 2))
    sessions, used = {}, set()
    for name in "ABC"[:rng.choice([2, 2, 3])]:
        level = rng.choice([None, None, *["read committed"] * 3, "repeatable read"])
        names = (rng.choices(menu, k=rng.randint(1, 2)) if level or unit == "session"
                 else [rng.choice(tied)])
        steps = [one for number, operation in enumerate(names)
                 for one in _operation(rng, operation, number, bool(level))]
        sessions[name] = [step(f"begin isolation level {level}"), *steps,
                          step("commit")] if level else steps
        used.update(names)
    turns = [name for name, steps in sessions.items() for _ in steps]
    rng.shuffle(turns)
    return Program(sessions, used, turns, unit)
