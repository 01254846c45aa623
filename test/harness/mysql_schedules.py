"""Random schedules for MySQL. No statement's outcome depends on its plan, and a step is one."""

import random
from dataclasses import dataclass

LEVELS = ["read uncommitted", "read committed", "read committed", "repeatable read",
          "repeatable read", "serializable"]

CHOICES = {
    "id": [1, 1, 1, 2, 3, 3, 4, 5],
    "new": [4, 5, 5, 6, 7],
    "bin": [1, 1, 2, 2, 3],
    "n": range(0, 50, 10),
    "cmp": ["<", "<=", "=", "<>", ">=", ">"],
    "dir": ["asc", "desc"],
    "lock": ["for update", "lock in share mode"],
}

ITEM = "create table item (id int primary key, bin int, n int{})"
ITEMS = "insert into item values (1, 1, 10), (2, 1, 20), (3, 2, 30), (4, 2, 20)"
BINS = ["create table bin (id int primary key, total int not null)",
        "insert into bin values (1, 30), (2, 50), (3, 0)"]

ON_ITEMS = [
    "select n from item where id = {id}",
    "select n from item where id = {id}",
    "select * from item where id in ({id}, {id})",
    "select id from item where n {cmp} {n}",
    "select count(*) from item where bin = {bin}",
    "select count(*) > 0 from item where bin = {bin}",
    "select bin, sum(n) from item where id {cmp} {id} group by bin",
    "select id from item order by n {dir}, id limit 1",
    "select n from item where id = {id} {lock}",
    "select id from item where n {cmp} {n} {lock}",
    "update item set n = {n} where id = {id}",
    "update item set n = n + 10 where id = {id}",
    "update item set n = {n} where id = {id} and n = {n}",
    "update item set n = n - 10 where bin = {bin} and n {cmp} {n}",
    "update item set bin = {bin} where id = {id}",
    "delete from item where id = {id}",
    "delete from item where n = {n}",
    "insert into item values ({new}, {bin}, {n})",
    "insert into item values ({id}, {bin}, {n}) on duplicate key update n = n + 10",
]

ON_BINS = [
    "select total from bin where id = {bin}",
    "select item.id, total from item join bin on bin.id = item.bin where n {cmp} {n}",
    "select id from bin where not exists (select 1 from item where item.bin = bin.id)",
    "update bin set total = total + 10 where id = {bin}",
    "update bin set total = (select coalesce(sum(n), 0) from item where item.bin = {bin})"
    " where id = {bin}",
    "insert into item select {new}, id, total from bin where id = {bin}",
]

SCHEMAS = [
    ([ITEM.format(""), ITEMS], ON_ITEMS),
    ([ITEM.format(", key (n)"), ITEMS], ON_ITEMS),
    ([*BINS, ITEM.format(""), ITEMS], ON_ITEMS + ON_BINS * 2),
    ([*BINS, ITEM.format(", foreign key (bin) references bin (id) on delete cascade"), ITEMS],
     ON_ITEMS + ON_BINS + ["delete from bin where id = {bin}"] * 2),
    ([*BINS, ITEM.format(""), ITEMS,
      "create trigger add_up after update on item for each row"
      " update bin set total = total + new.n - old.n where id = new.bin"],
     ON_ITEMS + ON_BINS[:4]),
]


@dataclass
class Schedule:
    setup: list[str]
    steps: list[tuple[str, str]]

    def text(self):
        """A deadlock's victim loses its savepoints."""
        claims = {"rollback to savepoint s": " may error 1305"}
        return "".join([*(f"{sql};\n" for sql in self.setup),
                        *(f"{sql}; -- {name}{claims.get(sql, '')}\n" for name, sql in self.steps)])


class _Filler(dict):
    def __init__(self, rng):
        self.rng = rng

    def __missing__(self, name):
        return self.rng.choice(CHOICES[name])


def _program(rng, statements, level):
    body = [rng.choice(statements).format_map(_Filler(rng)) for _ in range(rng.randint(2, 4))]
    setting = f"set session transaction isolation level {level}"
    if rng.random() < 0.1:
        return [setting, *body[:2]]
    if rng.random() < 0.15:
        start = rng.randrange(len(body))
        body.insert(start + rng.randint(1, 2), "rollback to savepoint s")
        body.insert(start, "savepoint s")
    return [setting, "begin", *body, "rollback" if rng.random() < 0.1 else "commit"]


def generate(seed):
    """Two or three sessions. Most have one transaction, and some are in autocommit."""
    rng = random.Random(seed)
    setup, statements = rng.choice(SCHEMAS)
    levels = [rng.choice(LEVELS)] if rng.random() < 0.5 else LEVELS
    programs = {f"T{number}": _program(rng, statements, rng.choice(levels))
                for number in range(1, rng.randint(2, 3) + 1)}
    turns = [name for name, steps in programs.items() for _ in steps]
    rng.shuffle(turns)
    return Schedule(setup, [(name, programs[name].pop(0)) for name in turns])
