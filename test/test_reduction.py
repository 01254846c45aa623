"""The orders that a search skips: none could have ended otherwise, and there are many of them.

ISOLATE_SEEDS=1000:4000 tries other scenarios, and ISOLATE_HAMMER_SEEDS=0:100 hammers more.
"""

import json
import os
import subprocess
import time

import pytest

from harness import traffic
from harness.workbench import Workbench

SEEDS = range(*map(int, os.environ.get("ISOLATE_SEEDS", "0:40").split(":")))
HAMMER_SEEDS = range(*map(int, os.environ.get("ISOLATE_HAMMER_SEEDS", "0:5").split(":")))
ROUNDS = 30

# Clients that extend an empty table at once get a page each, which a search only warns of.
FIRST_PAGES = """; DO $$DECLARE t regclass; BEGIN
    FOR t IN SELECT oid FROM pg_class WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace
                                            AND pg_relation_size(oid) = 0 LOOP
        BEGIN EXECUTE format('INSERT INTO %s DEFAULT VALUES', t); RAISE 'undo';
        EXCEPTION WHEN raise_exception THEN END;
    END LOOP; END$$"""


@pytest.fixture(scope="module")
def explore(isolate, tmp_path_factory):
    """One workbench serves them all, since a server takes longer to start than most searches."""
    store = tmp_path_factory.mktemp("store") / "workbench.db"
    bench = Workbench(isolate.command("serve", "--port", 0, "--store", store))

    def explore(scenario, **options):
        text = scenario if isinstance(scenario, str) else json.dumps(scenario)
        job = bench.call("explore", text=text, **options)
        deadline = time.monotonic() + 60
        while job["state"] == "running":
            time.sleep(0.03)
            job = bench.call("job" if time.monotonic() < deadline else "stop", job=job["job"])
        assert job["result"] and job["result"]["complete"], (job, text)
        return job["result"]

    yield explore
    bench.stop()


def verdict(search):
    """Each run of a reduced search is a run of the full one, so equal counts mean equal sets."""
    return (search["outcomes"], search["limits"],
            {(violation["kind"], violation["code"]) for violation in search["violations"]})


def scenario(setup, *sessions, eventually=None):
    steps = [{"session": name, **({"sql": step} if isinstance(step, str) else step)}
             for name, session in zip("ABCD", sessions) for step in session]
    return {"setup": setup, "steps": steps,
            "invariants": [{"eventually": eventually}] if eventually else []}


@pytest.mark.parametrize("seed", SEEDS)
def test_reduced_search_finds_what_the_full_one_does(explore, seed):
    generated, _ = traffic.generate(seed)

    # With every switch inside its statements, a larger one has thousands of orders.
    steps = generated["steps"]
    draws = sum(step["sql"].count("INSERT INTO o") + step["sql"].count("INSERT INTO l")
                + step["sql"].count("), (") for step in steps)
    whole = len(steps) > 4 or steps[-1]["session"] == "C" or draws > 3
    reduced, full = (explore(generated, whole_statements=whole, no_reduce=no_reduce)
                     for no_reduce in (False, True))
    assert verdict(reduced) == verdict(full), json.dumps(generated)


def pgbench_script(steps):
    """A client for each session. A drawn number is the only value that any step goes on to use."""
    lines = []
    for client, name in enumerate(sorted({step["session"] for step in steps})):
        lines.append(f"\\if :client_id = {client}")
        for step in (step for step in steps if step["session"] == name):
            column = "nextval" if "nextval" in step["sql"] else "id"
            lines += ["\\set delay random(0, 1) * random(0, 2000)", "\\sleep :delay us",
                      step["sql"] + (f" \\gset\n\\set x :{column}"
                                     if "into" in step and column in step["sql"] else ";")]
        lines.append("\\endif")
    return "\n".join(lines), client + 1


def hammer(database, generated, state):
    """The final states that pgbench reaches, with nothing to order its clients' steps."""
    script, clients = pgbench_script(generated["steps"])
    states = set()
    with database.session() as owner:
        for _ in range(ROUNDS):
            owner.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public;" + generated["setup"])
            done = subprocess.run(
                [database.cluster.bindir / "pgbench", "-n", "-f-", "-t1", f"-c{clients}", "-Dx=1",
                 database.conninfo], input=script, capture_output=True, text=True,
                env={**os.environ, "PGOPTIONS": "-c deadlock_timeout=10ms"})
            assert done.returncode == 0 or "ERROR" in done.stderr, done.stderr
            states.add(owner.value(f"SELECT {state}"))
    return states


@pytest.mark.parametrize("seed", HAMMER_SEEDS)
def test_pgbench_reaches_no_state_that_the_search_does_not(explore, database, seed):
    """An invariant forbids each state that it reached, so the search must break them all."""
    generated, theme = traffic.generate(seed)
    generated["setup"] += FIRST_PAGES

    # A lock that outlasts its transaction could leave a client waiting for ever.
    for step in generated["steps"]:
        step["sql"] = step["sql"].replace("pg_try_advisory_lock", "pg_try_advisory_xact_lock")

    # A client of pgbench stops at its first error.
    for before, step in zip(generated["steps"], generated["steps"][1:]):
        if before["session"] == step["session"] and step["sql"] not in ("COMMIT", "ROLLBACK"):
            step["when"] = ":sqlstate = '00000'"
    state = f"md5(ROW({theme.state})::text)"
    states = hammer(database, generated, state)
    generated["invariants"] = [{"eventually": f"{state} <> '{each}'", "name": each}
                               for each in states]
    assert states == {violation["code"] for violation in explore(generated)["violations"]
                      if violation["kind"] == "invariant"}, json.dumps(generated)


SERIAL = "CREATE TABLE t (id serial, v int);"
A, B = ([f"INSERT INTO t (v) VALUES ({v})"] for v in (1, 2))
DRAW = {"sql": "INSERT INTO t (v) VALUES (3) RETURNING id", "into": "id"}


@pytest.mark.parametrize("felt", [
    scenario(SERIAL, A, B, eventually="SELECT bool_and(id = v) FROM t"),
    scenario(SERIAL, A, B, eventually="SELECT v = 1 FROM t WHERE id = 1"),
    scenario(SERIAL, A, B, eventually="SELECT v = 1 FROM t ORDER BY id LIMIT 1"),
    scenario(SERIAL, A, B, eventually="""SELECT bool_or(to_jsonb(t) = '{"id": 1, "v": 1}')
                                         FROM t"""),
    scenario(SERIAL, [DRAW], [DRAW], eventually=":A.id < :B.id"),
    scenario(SERIAL, A, [DRAW, {"sql": "SELECT 1 / 0", "when": ":id = 1"}]),
    scenario(SERIAL, A, [DRAW, "SELECT 1 / (:id - 1)"]),
    scenario(SERIAL + "ALTER TABLE t ADD CHECK (id >= v)", A, B),
    scenario(SERIAL + "ALTER TABLE t ADD g int GENERATED ALWAYS AS (1 / (id + 1 - v)) STORED",
             A, B),
    scenario(SERIAL + "CREATE INDEX ON t ((1 / (id + 1 - v)))", A, B),
    scenario(SERIAL + "INSERT INTO t VALUES (1, 2); ALTER TABLE t ADD UNIQUE (id, v)", A, B),
    scenario(SERIAL + """CREATE TABLE p (id int, v int, PRIMARY KEY (id, v));
        INSERT INTO p VALUES (1, 1), (2, 2); ALTER TABLE t ADD FOREIGN KEY (id, v) REFERENCES p""",
             A, B),
    scenario(SERIAL + """CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS
        $$BEGIN PERFORM 1 / (NEW.id + 1 - NEW.v); RETURN NEW; END$$;
        CREATE TRIGGER f BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION f()""", A, B),
    scenario(SERIAL + """CREATE FUNCTION first() RETURNS SETOF int STABLE LANGUAGE sql AS
        'SELECT v FROM t WHERE id = 1'""", A, B, eventually="SELECT first = 1 FROM first()"),
    scenario("CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY, v int PRIMARY KEY);"
             "INSERT INTO t (v) VALUES (1), (2)",
             *([f"UPDATE t SET id = DEFAULT WHERE v = {v}"] for v in (1, 2)),
             eventually="SELECT bool_and(id = v + 2) FROM t"),
    scenario(SERIAL, A, B, eventually="SELECT array_agg(v) = '{1,2}' FROM t"),
    scenario(SERIAL, A, B, eventually="SELECT v = 1 FROM t LIMIT 1"),
    scenario(SERIAL, A, B, eventually="SELECT v = 1 FROM t ORDER BY v > 0 LIMIT 1"),
    scenario(SERIAL, A, B, eventually="SELECT array_agg(v ORDER BY v > 0) = '{1,2}' FROM t"),
    scenario(SERIAL, A, B, eventually="SELECT ARRAY(SELECT v FROM t ORDER BY v > 0) = '{1,2}'"),
    scenario(SERIAL, A, B, eventually="""SELECT bool_and(v = n) FROM (
                                         SELECT v, row_number() OVER (ORDER BY v > 0) AS n
                                         FROM t) r"""),
    scenario(SERIAL, A, B, eventually="SELECT array_agg(v ORDER BY ctid) = '{1,2}' FROM t"),
    scenario(SERIAL + """CREATE FUNCTION f(OUT x int) LANGUAGE plpgsql
                         AS 'BEGIN SELECT v INTO x FROM t; END'""", A, B,
             eventually="SELECT f() = 1"),
    scenario("SELECT", ["SELECT 1"], ["SELECT 2"], eventually=":committed = '{A,B}'"),
], ids=["equal to a column", "equal to a literal", "sorted", "whole row", "variables", "condition",
        "arithmetic", "check", "generated", "index", "set-up's row", "foreign key", "trigger",
        "inlined function", "identity in an update", "invariant's list", "invariant's limit",
        "tie under a limit", "tie in a list", "tie in an array", "tie in a window",
        "invariant's ctid", "invariant's function", "order of commits"])
def test_order_that_can_be_felt_is_tried(explore, felt):
    assert explore(felt)["violations"]


def with_trigger(body, when="", **more):
    return scenario(f"""CREATE TABLE t (id serial, v int, n int, at timestamptz);
        CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS
          $$DECLARE r record; BEGIN {body}; RETURN NEW; END$$;
        CREATE TRIGGER f BEFORE INSERT ON t FOR EACH ROW {when} EXECUTE FUNCTION f()""",
                    A, B, **more)


@pytest.mark.parametrize("felt", [
    with_trigger("r := NEW; PERFORM 1 / (r.id + 1 - r.v)"),
    with_trigger("PERFORM CASE WHEN true THEN NEW.id = 1 END AND NEW.v = 2 INTERSECT SELECT true;"
                 "ASSERT NOT FOUND"),
    with_trigger("RAISE division_by_zero", "WHEN (NEW.id < NEW.v)"),
    with_trigger("NEW.n := 1", eventually="SELECT v = 1 FROM t WHERE id = n"),
    with_trigger("NEW.at := now()", eventually="SELECT v = 1 FROM t ORDER BY at, v LIMIT 1"),
    with_trigger("NEW.at = now(); NEW.n := extract(epoch FROM NEW.at - (SELECT min(at) FROM t))",
                 eventually="SELECT n IS NULL FROM t WHERE v = 1"),
], ids=["whole row", "case", "when", "assigned number", "assigned time", "time read back"])
def test_order_that_a_trigger_lets_be_felt_is_tried(explore, felt):
    assert explore(felt)["violations"]


@pytest.mark.parametrize("body", ["NEW.at := now()",
                                  "IF NEW.v > 0 THEN new.at = CURRENT_TIMESTAMP; END IF"])
def test_trigger_that_only_stamps_its_row_costs_no_run(explore, body):
    assert explore(with_trigger(body))["runs"] == 1


@pytest.mark.parametrize("invariant", [
    "SELECT array_agg(v ORDER BY v) = '{1,2}' FROM t",
    "SELECT w IS NULL FROM t ORDER BY v LIMIT 1",
    "SELECT array_agg(w ORDER BY v) IS NOT NULL FROM t"])
def test_sort_that_leaves_no_tie_costs_no_run(explore, invariant):
    setup = "CREATE TABLE t (v int PRIMARY KEY, w int)"
    assert explore(scenario(setup, A, B, eventually=invariant))["runs"] == 1


def after_both(setup, first, second, last, **more):
    wait = {"sql": "SELECT 1", "barrier": "written"}
    return scenario(setup, [first, wait], [second, wait], [{**last, "barrier": "written"}], **more)


@pytest.mark.parametrize("felt", [
    after_both("""CREATE TABLE a (n int CHECK (n >= 0)); INSERT INTO a VALUES (0);
                  CREATE TABLE q (v int);
                  CREATE FUNCTION apply(int) RETURNS void LANGUAGE sql
                    AS 'UPDATE a SET n = n + $1'""",
               "INSERT INTO q VALUES (9)", "INSERT INTO q VALUES (-5)",
               {"sql": "SELECT apply(v) FROM q"}),
    after_both("CREATE TABLE t (v int, k int UNIQUE)", *A, *B,
               {"sql": "SELECT v FROM t WHERE k IS NULL ORDER BY k LIMIT 1", "into": "v"},
               eventually=":C.v = 1"),
    after_both("CREATE TABLE t (v int, k int DEFAULT 0, id serial, UNIQUE (k, id))", *A, *B,
               {"sql": "SELECT v FROM t WHERE k = 0 LIMIT 1", "into": "v"}, eventually=":C.v = 1"),
    after_both("CREATE TABLE t (v int, k int DEFAULT 0, at timestamptz DEFAULT now(),"
               "UNIQUE (k, at))", *A, *B,
               {"sql": "SELECT v FROM t WHERE k = 0 LIMIT 1", "into": "v"}, eventually=":C.v = 1"),
], ids=["function for each row", "null keys", "index on a drawn id", "index on a time"])
def test_order_of_rows_that_can_be_felt_is_tried(explore, felt):
    assert explore(felt)["violations"]


@pytest.mark.parametrize("plan", ["enable_sort", "enable_indexscan"])
@pytest.mark.parametrize("rows, outcomes", [("v = {}", 1), ("v > 0", 2)])
def test_sort_by_id_orders_draws_only_if_it_meets_those_of_others(explore, plan, rows, outcomes):
    sessions = ([f"INSERT INTO t (v) VALUES ({v}), ({v})",
                 {"sql": f"SELECT v FROM t WHERE {rows.format(v)} ORDER BY id", "barrier": "both"}]
                for v in (1, 2))
    text = scenario("CREATE TABLE t (id serial PRIMARY KEY, v int)", *sessions)
    search = explore(text | {"settings": {plan: "off"}}, whole_statements=True)
    assert (search["runs"] > 1, search["outcomes"]) == (outcomes > 1, outcomes)


@pytest.mark.parametrize("column", ["id", "at"])
def test_limit_meets_a_row_that_could_have_sorted_first(explore, column):
    first = {"sql": f"SELECT v FROM t ORDER BY {column} LIMIT 1", "into": "v"}
    setup = "CREATE TABLE t (id serial, v int, at timestamptz DEFAULT now())"
    assert explore(scenario(setup, [*A, first], B, eventually=":A.v = 1"))["violations"]


def test_full_search_also_pauses_where_a_sort_feels_times(explore):
    both = scenario("CREATE TABLE t (v int, at timestamptz DEFAULT now())",
                    [*A, "SELECT v FROM t ORDER BY at LIMIT 1"], [*B, "SELECT * FROM t"])
    assert explore(both)["outcomes"] == explore(both, no_reduce=True)["outcomes"] == 4


def test_index_order_of_ids_that_others_drew_is_tried(explore):
    setup = """CREATE TABLE t (id serial, v int); CREATE TABLE copy (id int PRIMARY KEY, v int)"""
    felt = after_both(setup, *A, *B, {"sql": "INSERT INTO copy SELECT * FROM t WHERE v = 1"},
                      eventually=":C.v = 1",
                      ) | {"settings": {"enable_seqscan": "off", "enable_bitmapscan": "off"}}
    felt["steps"] += [{"session": "C", "sql": "INSERT INTO copy SELECT * FROM t WHERE v = 2"},
                      {"session": "C", "into": "v",
                       "sql": "SELECT v FROM copy WHERE id > 0 LIMIT 1"}]
    assert explore(felt)["violations"]


def test_advisory_locks_are_taken_in_the_order_of_rows(explore):
    felt = after_both("CREATE TABLE t (v int)", *A, *B,
                      {"sql": "SELECT pg_advisory_xact_lock(v) FROM t"})
    felt["steps"] += [{"session": "D", "sql": "BEGIN; SELECT pg_advisory_xact_lock(1)"},
                      {"session": "D", "sql": "SELECT pg_advisory_xact_lock(2)"},
                      {"session": "D", "sql": "COMMIT"}]
    assert [violation["kind"] for violation in explore(felt)["violations"]] == ["deadlock"]


def test_outcomes_are_counted_up_to_a_renaming_of_drawn_numbers(explore):
    """Whose id ends up in the other table is an outcome; which number that is, is not."""
    session = [DRAW, "UPDATE last SET id = :id"]
    both = scenario(SERIAL + "CREATE TABLE last AS SELECT 0 AS id", session, session)
    assert explore(both)["outcomes"] == explore(both, no_reduce=True)["outcomes"] == 2


def test_enum_values_are_the_same_after_a_new_set_up(explore):
    """The first run's anomaly is confirmed on a fresh schema, and the search goes on in another."""
    setup = """CREATE TYPE st AS ENUM ('a'); CREATE TABLE t (v int, s st DEFAULT 'a');
               INSERT INTO t VALUES (10), (20)"""
    reads = ["BEGIN", "SELECT sum(v) FROM t", "SELECT max(v) FROM t", "COMMIT"]
    both = scenario(setup, reads, ["BEGIN", "UPDATE t SET v = v + 9", "COMMIT"])
    assert explore(both)["outcomes"] == explore(both, no_reduce=True)["outcomes"] == 3


@pytest.mark.parametrize("sessions, statements, meet, runs", [
    (2, 60, True, 2), (4, 30, True, 35), (4, 30, False, 1)])
def test_requests_of_an_orm_take_few_runs(
        explore, sessions, statements, meet, runs):
    search = explore(traffic.checkouts(sessions, statements, meet))
    assert (search["complete"], search["runs"]) == (True, runs)


@pytest.mark.parametrize("key, more, runs", [("{}", 1000, 1), ("'k' || {}", 1000, 1),
                                             ("{}", 199, 2)])
def test_many_keys_conflict_only_if_two_are_equal(explore, key, more, runs):
    setup = f"CREATE TABLE t AS SELECT {key.format(0)} AS k; ALTER TABLE t ADD PRIMARY KEY (k)"
    sessions = ([f"INSERT INTO t SELECT {key.format('i')} FROM generate_series({i}, {i + 199}) i "
                 "ON CONFLICT DO NOTHING"] for i in (1, 1 + more))
    whole = runs > 1  # or the conflict would bring pauses
    assert explore(scenario(setup, *sessions), whole_statements=whole)["runs"] == runs


PARENT = """CREATE TABLE p (id int PRIMARY KEY, n int); INSERT INTO p VALUES (1, 0), (2, 0);
            CREATE TABLE c (p int REFERENCES p)"""


@pytest.mark.parametrize("change, runs", [
    ("UPDATE p SET n = 1 WHERE id = 1", 1), ("SELECT FROM p WHERE id = 1 FOR NO KEY UPDATE", 1),
    ("UPDATE p SET id = 3 WHERE id = 1", None), ("DELETE FROM p WHERE id = 1", None),
    ("SELECT FROM p WHERE id = 1 FOR UPDATE NOWAIT", None)])
def test_foreign_key_conflicts_only_with_a_lock_on_the_key(explore, change, runs):
    both = scenario(PARENT, ["BEGIN", "INSERT INTO c VALUES (1)", "COMMIT"],
                    ["BEGIN", change, "COMMIT"])
    reduced, full = explore(both), explore(both, no_reduce=True)
    assert verdict(reduced) == verdict(full)
    assert (reduced["runs"] == runs) if runs else (reduced["outcomes"] > 1)


def test_update_that_sets_a_key_to_its_old_value_passes_a_key_share_lock(explore):
    both = scenario(
        PARENT, ["BEGIN; INSERT INTO c VALUES (1)", "SELECT FROM p WHERE id = 2 FOR UPDATE",
                 "UPDATE p SET n = 1 WHERE id = 1", "COMMIT"],
        ["SELECT FROM p WHERE id = 2 FOR UPDATE SKIP LOCKED",
         "UPDATE p SET id = 1, n = 2 WHERE id = 1"])
    assert [explore(both, whole_statements=True, no_reduce=full)["outcomes"]
            for full in (False, True)] == [4, 4]


@pytest.mark.parametrize("order", ["012", "201", "102"])
def test_step_meets_a_third_session_only_before_another_s_write(explore, order):
    setup = """CREATE TABLE x AS SELECT 0 AS v; CREATE TABLE y AS TABLE x; CREATE TABLE z ();
        CREATE FUNCTION peek() RETURNS int STABLE LANGUAGE plpgsql AS $$BEGIN
            IF (TABLE x) = 0 THEN RETURN (TABLE y); END IF; RETURN -1; END$$"""
    sessions = [["SELECT peek()"], ["TABLE z", "UPDATE x SET v = 1"], ["UPDATE y SET v = 1"]]
    three = scenario(setup, *(sessions[int(i)] for i in order))
    assert explore(three, whole_statements=True)["outcomes"] == 3


def test_further_writes_to_a_locked_row_cost_no_run(explore):
    def runs(writes):
        holder = ["BEGIN", *["UPDATE p SET n = n + 1 WHERE id = 1"] * writes, "COMMIT"]
        guarded = ["UPDATE p SET n = 9 WHERE id = 1 AND n = 0"]
        return explore(scenario(PARENT, holder, guarded))["runs"]

    assert runs(1) == runs(5)


def test_serializable_statement_can_be_cancelled_at_a_row_of_its_own(explore):
    begin = "BEGIN ISOLATION LEVEL SERIALIZABLE; "
    both = scenario(PARENT + "; ANALYZE p", [begin + "UPDATE p SET n = 1 WHERE id = 1", "COMMIT"],
                    [begin + "UPDATE p SET n = (SELECT n FROM p WHERE id = 1) WHERE id = 2",
                     "COMMIT"])
    assert verdict(explore(both)) == verdict(explore(both, no_reduce=True))
