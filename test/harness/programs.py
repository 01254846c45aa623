"""Small random scenarios for the explorer: few enough steps that every order can be run."""

import json
import random

LEVELS = ["read committed", "repeatable read", "serializable"]

SETUP = """
CREATE TABLE t (id int PRIMARY KEY, n int NOT NULL CHECK (n < 400));
CREATE TABLE log (id serial, t int REFERENCES t ON DELETE CASCADE);
INSERT INTO t VALUES (1, 10), (2, 20), (3, 30);
"""

# Each with its weight. {i} is a row that exists, {j} one that may not, and {v} a fresh value.
STATEMENTS = {
    "SELECT n FROM t WHERE id = {i}": 12,
    "SELECT sum(n) FROM t WHERE n > 15": 5,
    "SELECT id FROM t LIMIT 1": 2,
    "SELECT string_agg(id::text, '') FROM t": 1,
    "SELECT max(n) FROM t": 2,
    "SELECT count(*) FROM t JOIN log ON log.t = t.id": 2,
    "SELECT n FROM t WHERE id = {i} FOR UPDATE": 6,
    "SELECT n FROM t WHERE id = {i} FOR SHARE": 3,
    "SELECT n FROM t WHERE id = {i} FOR KEY SHARE": 3,
    "SELECT n FROM t WHERE id = {i} AND n < 25 FOR NO KEY UPDATE": 3,
    "UPDATE t SET id = {j} WHERE id = {i}": 2,
    "SELECT n FROM t WHERE id = {i} FOR UPDATE NOWAIT": 1,
    "SELECT id FROM t ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED": 2,
    "SELECT pg_advisory_xact_lock({i})": 2,
    "UPDATE t SET n = {v} WHERE id = {i}": 14,
    "UPDATE t SET n = n * 2 + {i} WHERE id = {i} RETURNING n": 12,
    "UPDATE t SET n = n * 15 WHERE id = {i}": 2,
    "UPDATE t SET n = {v} WHERE id = {i} AND n <= 20": 4,
    "UPDATE t SET n = n + {v} WHERE n < 25": 4,
    "UPDATE t SET n = (SELECT n FROM t WHERE id = 1) + {v} WHERE id = {i}": 2,
    "DELETE FROM t WHERE id = {i}": 3,
    "INSERT INTO t VALUES ({j}, {v})": 4,
    "INSERT INTO t VALUES ({j}, {v}) ON CONFLICT DO NOTHING": 2,
    "INSERT INTO t VALUES ({j}, {v}) ON CONFLICT (id) DO UPDATE SET n = t.n + 1": 3,
    "INSERT INTO log (t) VALUES ({i})": 5,
    "SAVEPOINT s; UPDATE t SET n = {v} WHERE id = {i}; ROLLBACK TO s": 1,
    "LOCK t IN SHARE MODE": 1,
}


def _program(rng, level, length):
    body = [rng.choices(list(STATEMENTS), list(STATEMENTS.values()))[0].format(
        i=rng.choice([1, 1, 2]), j=rng.choice([1, 4, 4]), v=rng.randint(1, 40))
        for _ in range(length)]
    if length == 1 and not body[0].startswith(("SAVEPOINT", "LOCK")) and rng.random() < 0.5:
        return body

    # BEGIN shares a step, or there would be too many orders to run them all.
    return [f"BEGIN ISOLATION LEVEL {level}; {body[0]}", *body[1:],
            "ROLLBACK" if rng.random() < 0.1 else "COMMIT"]


def generate(seed):
    """The text of a scenario, as JSON."""
    rng = random.Random(seed)
    lengths = rng.choice([(2, 2), (3, 2), (3, 3), (2, 1, 1), (2, 2, 1), (1, 1, 1), (2, 1, 1)])
    common = rng.choice([*LEVELS, LEVELS[0], None])
    programs = [_program(rng, common or rng.choice(LEVELS), length) for length in lengths]
    if rng.random() < 0.2:
        programs[-1] = programs[-2]
    scenario = {"setup": SETUP + ("ANALYZE t;" if rng.random() < 0.3 else ""),
                "steps": [{"session": name, "sql": sql}
                          for name, program in zip("ABC", programs) for sql in program]}
    if len(programs) == 2 and rng.random() < 0.2:
        scenario["retry"] = 1
    if rng.random() < 0.1:
        scenario["invariants"] = [{"never": "SELECT FROM t a, t b WHERE a.id < b.id AND a.n > b.n"}]
    return json.dumps(scenario, indent=1)
