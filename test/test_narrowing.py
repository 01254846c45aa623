"""A scan is narrowed by a join's keys and by the values of stable calls, and loses no edge by it.

ISOLATE_SEEDS=1000:5000 tries other random queries.
"""

import random
import subprocess
from collections import Counter

import pytest

from harness import ROOT, SEEDS

WORKLOADS = ROOT / "test/workloads"

PLANS = {
    "any": [],
    "hash": ["mergejoin", "nestloop"],
    "merge": ["hashjoin", "nestloop"],
    "loop": ["hashjoin", "mergejoin"],
    "index": ["seqscan", "bitmapscan"],
}


def options(plan):
    return " ".join(f"-c enable_{method}=off" for method in PLANS[plan])


@pytest.fixture
def observer(database):
    database.execute("CREATE EXTENSION isolate")
    database.execute(f"ALTER DATABASE {database.name} SET session_preload_libraries = isolate")
    return database.session(options="-c isolate.record=off")


def findings(database, observer, script, plan, mode, setup=""):
    """Those of four clients, as a whole analysis and the sieve both give them."""
    database.execute((WORKLOADS / "schema.sql").read_text() + setup)
    script = script.replace("commit;", "\\sleep 1 ms\ncommit;")  # so that transactions overlap
    sieve = database.session(options="-c isolate.record=off -c isolate.max_whole_transactions=0")
    observer.execute("SELECT isolate.start()")
    subprocess.run([database.cluster.bindir / "pgbench", "-n", "-f-", "-c4", "-t40", f"-M{mode}",
                    database.cluster.conninfo(database.name, options=options(plan))],
                   input=script, text=True, check=True, capture_output=True)
    observer.execute("SELECT isolate.stop()")
    query = "SELECT name, tables, count FROM isolate.patterns ORDER BY fingerprint"
    assert sieve.execute(query) == observer.execute(query)
    assert sieve.value("SELECT gaps FROM isolate.status") == []
    return [(name, tables) for name, tables, _ in observer.execute(query)]


RUNS = [("any", "simple"), ("hash", "extended"), ("merge", "prepared"), ("loop", "prepared"),
        ("index", "extended")]


@pytest.mark.parametrize("plan, mode", RUNS)
@pytest.mark.parametrize("name", ["own-join", "queue", "tenant"])
def test_a_correct_workload_has_no_finding(database, observer, name, plan, mode):
    script = (WORKLOADS / f"{name}.pgbench").read_text()
    assert findings(database, observer, script, plan, mode) == []


@pytest.mark.parametrize("name", ["own-join", "queue", "tenant"])
def test_a_race_planted_in_it_is_its_only_finding(database, observer, name):
    race = ("begin;\nselect bal from cust where id = 7 \\gset\n"
            "update cust set bal = :bal + 1 where id = 7;\ncommit;\n")
    script = (WORKLOADS / f"{name}.pgbench").read_text() + race
    assert findings(database, observer, script, "any", "simple") == [("lost update", ["cust"])]


@pytest.mark.parametrize("name, safe, racy, table", [
    ("own-join", "values (:id,1)", "values (1000 + (:client_id # 1), 1)", "line"),
    ("queue", " for update skip locked", "", "job"),
    ("tenant", "n+1 where tenant=cur_tenant()", "n+1 where tenant=cur_tenant() # 1", "doc"),
])
def test_a_race_through_a_narrowed_scan_is_found(database, observer, name, safe, racy, table):
    script = (WORKLOADS / f"{name}.pgbench").read_text().replace(safe, racy)
    orders = "insert into ord select 1000 + i, i from generate_series(0, 3) i"
    found = findings(database, observer, script, "any", "simple", orders)
    assert found and all(tables == [table] for _, tables in found)


@pytest.mark.parametrize("policy, anomalies", [("SKIP LOCKED", 0), ("NOWAIT", 1)])
def test_a_job_just_taken_is_skipped_like_a_locked_one(database, observer, policy, anomalies):
    database.execute((WORKLOADS / "schema.sql").read_text() + "INSERT INTO job VALUES (1), (2)")
    slow, quick = database.session(), database.session()
    observer.execute("SELECT isolate.start()")
    slow.execute("BEGIN; DECLARE c CURSOR FOR "
                 f"SELECT id FROM job WHERE st = 'new' FOR UPDATE {policy}")
    quick.execute("INSERT INTO job VALUES (3); UPDATE job SET st = 'run' WHERE id = 1")
    assert slow.execute("FETCH ALL c") == [(2,)]
    slow.execute("COMMIT")
    assert observer.value("SELECT count(*) FROM isolate.anomalies") == anomalies


SHOP = """
    CREATE TABLE ord (id int PRIMARY KEY, cust int, code text);
    CREATE TABLE line (id int PRIMARY KEY, ord bigint, qty int, code varchar(9));
    CREATE INDEX ON line (ord);
    CREATE INDEX ON ord (cust);
    INSERT INTO ord VALUES (1, 1, 'a'), (2, 2, 'b'), (3, 1, 'c'), (4, 2, 'd');
    INSERT INTO line VALUES (1, 1, 1, 'a'), (2, 2, 1, 'b'), (4, 4, 1, 'd');
    CREATE FUNCTION mine() RETURNS int STABLE LANGUAGE plpgsql AS 'BEGIN RETURN 1; END';
    CREATE FUNCTION mine_all() RETURNS int[] STABLE LANGUAGE plpgsql
        AS 'DECLARE a int[] := ARRAY[1]; BEGIN a[2] := 3; RETURN a; END';
    CREATE FUNCTION first_ord() RETURNS int STABLE SECURITY DEFINER LANGUAGE sql
        AS 'SELECT min(id) FROM ord';
    CREATE FUNCTION is_admin() RETURNS bool STABLE LANGUAGE plpgsql AS 'BEGIN RETURN false; END';
    CREATE FUNCTION total() RETURNS int LANGUAGE plpgsql AS $$ DECLARE s int; BEGIN
        SELECT sum(qty) INTO s FROM line JOIN ord ON ord.id = ord WHERE cust = 1; RETURN s; END $$;
    CREATE FUNCTION fickle() RETURNS int STABLE LANGUAGE plpgsql AS $$ BEGIN
        RETURN set_config('app.n', (current_setting('app.n')::int + 1)::text, true); END $$;
    CREATE FUNCTION unmarked() RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN 1; END';
"""

NEW_LINES = {1: "(11, 1, 1, 'a')", 2: "(12, 2, 1, 'b')", 3: "(13, 3, 1, 'c')"}
JOIN = "FROM line JOIN ord ON ord.id = ord WHERE cust = 1"
MINE = "(SELECT id FROM ord WHERE cust = 1)"

# Each query, and the orders for which a new line matters to it.
READS = [
    (f"SELECT sum(qty) {JOIN}", {1, 3}),
    (f"SELECT qty {JOIN} FOR UPDATE OF ord", {1, 3}),
    ("SELECT total()", {1, 3}),
    (f"DECLARE c NO SCROLL CURSOR FOR SELECT qty {JOIN}; FETCH c; FETCH ALL c", {1, 3}),
    ("SELECT qty FROM line JOIN ord USING (code) WHERE cust = 1", {1, 3}),
    ("SELECT qty FROM ord LEFT JOIN line ON ord.id = ord WHERE cust = 1", {1, 3}),
    ("SELECT qty FROM line LEFT JOIN ord ON ord.id = ord AND cust = 1", {1, 2, 3}),
    (f"SELECT qty FROM line FULL JOIN {MINE} o ON o.id = ord", {1, 2, 3}),
    ("SELECT id FROM ord WHERE cust = 1 AND NOT EXISTS (SELECT FROM line WHERE ord = ord.id)",
     {1, 3}),
    (f"SELECT qty FROM line WHERE ord IN {MINE}", {1, 3}),
    (f"SELECT qty FROM line WHERE ord NOT IN {MINE}", {1, 2, 3}),
    ("SELECT s FROM ord JOIN (SELECT ord, sum(qty) s FROM line GROUP BY 1) l ON id = ord "
     "WHERE cust = 1", {1, 3}),
    ("SELECT qty FROM ord JOIN (TABLE line ORDER BY qty LIMIT 9) l ON ord.id = ord WHERE cust = 1",
     {1, 2, 3}),
    ("SELECT qty FROM line JOIN unnest('{2,3}'::int[]) k ON k = ord", {2, 3}),
    ("SELECT qty FROM line WHERE ord = mine()", {1}),
    ("SELECT qty FROM line WHERE ord = first_ord() + 1", {2}),
    ("SELECT qty FROM line WHERE ord = ANY (mine_all())", {1, 3}),
    ("SELECT qty FROM line WHERE ord + 0 = mine() OR is_admin()", {1}),
    ("SELECT qty FROM line WHERE ord = nullif(current_setting('app.n'), '')::int", set()),
    ("SET LOCAL plan_cache_mode = force_generic_plan; PREPARE q (int) AS SELECT qty FROM line "
     "WHERE ord = extract(day FROM now() + $1 * 2 * interval '1 day' - now())::int; EXECUTE q (1)",
     {2}),
    ("SELECT qty FROM line WHERE ord + 0 = fickle()", {1, 2, 3}),
    ("SELECT qty FROM line WHERE ord = unmarked()", {1, 2, 3}),
    ("SELECT qty FROM line WHERE ord = mine() AND 1 / (id - 11) < 9", {1}),
]


def lines_that_matter(observer, reader, writer, query):
    observer.execute("DELETE FROM line WHERE id > 10")
    observer.execute("SELECT isolate.reset(); SELECT isolate.start()")
    reader.execute(f"BEGIN; SET LOCAL app.n = 0; {query}; COMMIT")
    for line in NEW_LINES.values():
        writer.execute(f"INSERT INTO line VALUES {line}")
    observer.execute("SELECT isolate.stop()")
    assert observer.value("SELECT gaps FROM isolate.status") == []
    rows = observer.execute("SELECT key FROM isolate.edges WHERE kind = 'rw'")
    return {int(key[-1]) for (key,) in rows}


@pytest.mark.parametrize("plan", ["any", "hash", "merge", "loop"])
def test_only_rows_that_could_count_matter_to_a_read(database, observer, plan):
    database.execute(SHOP)
    reader, writer = database.session(options=options(plan)), database.session()
    assert [(query, lines_that_matter(observer, reader, writer, query))
            for query, _ in READS] == READS


@pytest.mark.parametrize("plan", ["any", "hash", "merge", "loop"])
@pytest.mark.parametrize("kept", ["false", "ord = 1"])
@pytest.mark.parametrize("analyse", ["", "ANALYZE"])
def test_a_join_of_nearly_empty_tables_narrows_too(database, observer, plan, kept, analyse):
    database.execute(f"{SHOP}; DROP INDEX line_ord_idx; DELETE FROM line WHERE NOT ({kept});"
                     f"INSERT INTO ord SELECT i, 2 FROM generate_series(5, 6) i; {analyse}")
    reader = database.session(options=options(plan))
    for flag in "true", "line.code IS NOT NULL":
        query = f"SELECT sum(qty) {JOIN} AND {flag}"
        assert lines_that_matter(observer, reader, database.session(), query) == {1, 3}, flag


@pytest.mark.parametrize("query", [
    f"SET TRANSACTION ISOLATION LEVEL SERIALIZABLE; SELECT qty {JOIN}",
    f"SELECT qty {JOIN} AND 1 / (ord.id - 3) < 9",
    f"SELECT qty {JOIN} AND ord.id >= mine()",
    f"DECLARE c SCROLL CURSOR FOR SELECT qty {JOIN}; FETCH ALL c",
    f"WITH d AS (INSERT INTO sink SELECT qty {JOIN} RETURNING 1) TABLE d",
])
def test_a_side_is_left_unread_if_reading_it_could_show(database, observer, query):
    database.execute(f"{SHOP}; TRUNCATE line; DROP INDEX line_ord_idx; CREATE TABLE sink (n int)")
    reader = database.session(options=options("hash"))
    assert lines_that_matter(observer, reader, database.session(), query) == {1, 2, 3}
    assert observer.value("SELECT count(*) FROM isolate.reads WHERE table_name = 'ord'") == 0


@pytest.mark.parametrize("keys, orders", [
    ("3 + n FROM generate_series(0, 999) n", {3}),
    ("3 + n FROM generate_series(0, 1000) n", {1, 2, 3}),
    ("3 + n % 2 FROM generate_series(1, 10000) n", {3}),
    ("3 + n % 2 FROM generate_series(1, 10001) n", {1, 2, 3}),
])
def test_a_join_past_the_limits_narrows_nothing(database, observer, keys, orders):
    database.execute(SHOP)
    query = f"SELECT sum(qty) FROM line JOIN (SELECT {keys} OFFSET 0) s (k) ON k = ord"
    reader = database.session(options=options("hash"))
    assert lines_that_matter(observer, reader, database.session(), query) == orders


@pytest.mark.parametrize("policy, orders", [
    ("ord = mine()", {1}),
    ("ord = (SELECT mine())", {1}),
    ("ord IN (SELECT id FROM ord WHERE cust = mine())", {1, 3}),
    ("ord IN (SELECT id FROM ord WHERE cust = mine()) OR qty > 0", {1, 2, 3}),
])
def test_a_policy_narrows_a_read(database, observer, policy, orders):
    database.execute(f"{SHOP}; ALTER TABLE line ENABLE ROW LEVEL SECURITY;"
                     f"CREATE POLICY own ON line USING ({policy})")
    query = "SET LOCAL ROLE pg_read_all_data; SELECT sum(qty) FROM line"
    assert lines_that_matter(observer, database.session(), database.session(), query) == orders


@pytest.mark.parametrize("call", [
    "date_bin('1 month', now(), now()) < now()",
    "now() + interval '999999 years' < now()",
    "date_trunc('eon', now()) < now()",
    "now() AT TIME ZONE 'Nowhere' < localtimestamp",
    "current_setting('app.unset') = ''",
    "to_char(now(), repeat('x', $1)) = ''",
    "to_json(ROW(now(), 'a'::mood))::text = ''",
    "loud()",
])
def test_a_call_that_the_executor_skips_has_no_effect(database, observer, call):
    database.execute("""
        CREATE TABLE t (id int); INSERT INTO t VALUES (1);
        CREATE TYPE mood AS ENUM ('a');
        CREATE FUNCTION loud() RETURNS bool STABLE LANGUAGE plpgsql
            AS 'BEGIN RAISE NOTICE ''called''; RETURN true; END';
        CREATE FUNCTION loud(mood) RETURNS json STABLE RETURN to_json(loud());
        CREATE CAST (mood AS json) WITH FUNCTION loud(mood)""")
    session = database.session(options="-c plan_cache_mode=force_generic_plan")
    session.execute(f"PREPARE q (int) AS SELECT id FROM t WHERE CASE WHEN id = 1 THEN true "
                    f"ELSE {call} END")
    assert session.execute("EXECUTE q (2000000000)") == [(1,)]
    session.notices.clear()
    observer.execute("SELECT isolate.start()")
    assert session.execute("EXECUTE q (2000000000)") == [(1,)]
    assert session.notices == []
    session.execute("INSERT INTO t VALUES (2)")
    assert observer.execute("SELECT kind, certain FROM isolate.edges") == [("rw", False)]


def test_a_comparison_with_no_collation_does_not_stop_the_analysis(database, observer):
    database.execute("""CREATE TABLE a (s text COLLATE "C"); INSERT INTO a VALUES ('x');
                        CREATE TABLE b (s text COLLATE "POSIX")""")
    session = database.session()
    observer.execute("SELECT isolate.start()")
    session.execute("SELECT (SELECT count(*) FROM b WHERE b.s = a.s) FROM a")
    session.execute("INSERT INTO b VALUES ('y')")
    assert observer.execute("SELECT kind, certain FROM isolate.edges") == [("rw", False)]


TABLES = "abc"
SWITCHES = ["hashjoin", "mergejoin", "nestloop", "seqscan", "indexscan", "bitmapscan", "material",
            "memoize", "hashagg", "sort"]


def random_filter(rng):
    return rng.choice(["true", "true", f"x = {rng.randrange(5)}", f"y < {rng.randrange(5)}",
                       f"x = same({rng.randrange(5)})"])


def random_relation(rng, depth, outer=None):
    """A query with the columns x and y, whose rows do not depend on its plan."""
    column, other = rng.choice("xy"), rng.choice("xy")
    if depth == 0:
        where = f"{column} = {outer}" if outer and rng.random() < 0.6 else random_filter(rng)
        return f"SELECT x, y FROM {rng.choice(TABLES)} WHERE {where}"
    p, q = f"p{depth}", f"q{depth}"
    left = f"({random_relation(rng, depth - 1, outer)}) {p}"
    right = f"({random_relation(rng, rng.randrange(depth), outer)}) {q}"
    lateral = f"({random_relation(rng, depth - 1, f'{p}.x')} OFFSET 0) {q}"
    on = f"{p}.{column} = {q}.{other}" + rng.choice(["", "", f" AND {p}.{other} = {q}.y"])
    both = f"{rng.choice([p, q])}.{rng.choice('xy')} x, {rng.choice([p, q])}.{rng.choice('xy')} y"
    maybe = rng.choice(["", "NOT"])
    return rng.choice([
        *[f"SELECT {both} FROM {left} {kind} JOIN {right} ON {on}"
          for kind in ["", "", "", "", "LEFT", "RIGHT", "FULL"]],
        f"SELECT {both} FROM {left} JOIN LATERAL {lateral} ON {on}",
        f"SELECT x, y FROM {left} WHERE {maybe} EXISTS (SELECT FROM {right} WHERE {on})",
        f"SELECT x, y FROM {left} WHERE {column} {maybe} IN (SELECT {other} FROM {right})",
        f"SELECT x, y FROM {left} WHERE ({column} IN (SELECT {other} FROM {right})) = true",
        f"SELECT x, (SELECT count(*) FROM {lateral}) y FROM {left}",
        f"SELECT x, count(y) y FROM {left} GROUP BY x",
        f"SELECT DISTINCT ON (x) x, y FROM {left} ORDER BY x, y",
        f"SELECT x, rank() OVER (ORDER BY x) y FROM {left}",
        f"SELECT x, y FROM {left} ORDER BY x, y LIMIT 2",
        f"SELECT x, y FROM {left} UNION ALL SELECT y, x FROM {right}",
    ])


def random_write(rng):
    table, x, y = rng.choice(TABLES), rng.randrange(6), rng.randrange(6)
    return rng.choice([f"INSERT INTO {table} VALUES ({x}, {y})",
                       f"INSERT INTO a VALUES ({x}, {x}); INSERT INTO {table} VALUES ({x}, {x})",
                       f"UPDATE {table} SET x = {x} WHERE y = {y}",
                       f"DELETE FROM {table} WHERE x = {x}"])


def test_a_write_that_changes_a_result_has_an_edge_with_it(database, observer):
    """The server itself is the oracle: the query is run before the write, and again after it."""
    database.execute("""
        CREATE TABLE a (x int, y int); CREATE TABLE b (x bigint, y int);
        CREATE TABLE c (x int, y int) PARTITION BY LIST (y);
        CREATE TABLE c1 PARTITION OF c FOR VALUES IN (1, 2);
        CREATE TABLE c2 PARTITION OF c DEFAULT;
        CREATE INDEX ON a (x); CREATE INDEX ON b (x, y); CREATE INDEX ON c (x);
        CREATE FUNCTION same(int) RETURNS int STABLE LANGUAGE plpgsql AS 'BEGIN RETURN $1; END'""")
    before, writer, after = (database.session(options=f"-c jit=off -c isolate.session={name}")
                             for name in ["before", "writer", "after"])
    seen = Counter()
    for seed in SEEDS:
        rng = random.Random(seed)
        for table in TABLES:
            observer.execute(f"DELETE FROM {table};" + "".join(
                f"INSERT INTO {table} VALUES (nullif({rng.randrange(6)}, 5), {rng.randrange(5)});"
                for _ in range(rng.randrange(5))))
        query = "".join(f"SET LOCAL enable_{switch} = off; " for switch in rng.sample(SWITCHES, 3))
        query += random_relation(rng, rng.randint(1, 3))
        for write in [random_write(rng) for _ in range(4)]:
            observer.execute("SELECT isolate.reset(); SELECT isolate.start()")
            old = Counter(before.execute(query))
            writer.execute(write)
            changed = Counter(after.execute(query)) != old
            observer.execute("SELECT isolate.stop()")
            kinds = {kind for (kind,) in observer.execute("SELECT kind FROM isolate.edges")}
            assert not changed or kinds == {"rw", "wr"}, f"seed {seed}: {query}; {write}"
            if observer.value("SELECT bool_or(predicate ~ 'keys') FROM isolate.reads"):
                seen["changed" if changed else "edge" if kinds else "no edge"] += 1
    print(seen)
    assert seen["changed"] > 0 and seen["no edge"] > 0
