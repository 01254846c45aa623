"""Putting large tables back between the runs of a search, and telling when a run is at rest."""

import pytest

from harness.database import Database
from test_explore import explore, scenario

LARGE = """CREATE TABLE t (id int PRIMARY KEY, n int) WITH (autovacuum_enabled = off);
    INSERT INTO t SELECT generate_series(1, 40000), 0;"""

# Each page without its LSN and checksum.
PAGES = """SELECT relname, md5(string_agg(
        pg_read_binary_file(pg_relation_filepath(oid), start + 10, 8182), '' ORDER BY start))
    FROM pg_class, generate_series(0, pg_relation_size(oid) - 1, 8192) AS start
    WHERE relname IN ('t', 't_pkey') GROUP BY 1 ORDER BY 1"""


@pytest.fixture
def saved(server):
    """A scratch database with a large table, and the session that has saved its pages."""
    Database(server, "postgres").execute("CREATE DATABASE isolate_scratch_reset")
    database = Database(server, "isolate_scratch_reset")
    observer = database.session()
    observer.execute(LARGE + """CREATE EXTENSION isolate;
        CREATE FUNCTION save(boolean, bigint) RETURNS boolean
            AS 'isolate', 'isolate_search_begin' LANGUAGE C;
        CREATE FUNCTION rewind() RETURNS void AS 'isolate', 'isolate_search_rewind' LANGUAGE C""")
    observer.execute("SELECT save(false, 1)")
    observer.execute("SELECT isolate.reset(), rewind()")
    yield database, observer
    database.drop()


def test_reset_visits_only_the_pages_that_changed(saved):
    database, observer = saved
    database.execute("UPDATE t SET n = 1 WHERE id IN (1, 20000)")
    database.execute("SELECT count(*) FROM t")
    plan = observer.execute("EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) SELECT rewind()")[0][0][0]
    assert 5 <= plan["Plan"]["Shared Hit Blocks"] + plan["Plan"]["Shared Read Blocks"] <= 40
    assert observer.execute("SELECT sum(n) FROM t")[0][0] == 0


@pytest.mark.parametrize("written", [False, True])
@pytest.mark.parametrize("change", [
    "UPDATE t SET n = 1 WHERE id % 5000 = 0", "DELETE FROM t WHERE id BETWEEN 20000 AND 20500",
    "INSERT INTO t SELECT generate_series(50000, 52000)", "SELECT FROM t WHERE id = 7 FOR SHARE"])
def test_reset_is_exact_though_pages_have_left_their_buffers(saved, change, written):
    database, observer = saved
    before = observer.execute(PAGES)
    for _ in range(2):
        database.execute(change)
        # These prune pages, and mark index entries dead without writing any WAL.
        database.execute("SELECT count(*) FROM t")
        database.execute("SET enable_bitmapscan = off;"
                         " SELECT sum(n) FROM t WHERE id BETWEEN 19990 AND 20510")
        if written:
            observer.execute("CHECKPOINT")
            assert observer.execute(PAGES) != before
        observer.execute("SELECT rewind()")
        observer.execute("CHECKPOINT")
        assert observer.execute(PAGES) == before


@pytest.mark.parametrize("last, reused", [("SELECT 1", True), ("CREATE TABLE u ()", False)])
def test_large_set_up_is_run_once_unless_the_catalogs_change(isolate, last, reused):
    setup = LARGE + "CREATE TABLE made AS SELECT txid_current() + 9000000 AS id"
    steps = ["DELETE FROM t WHERE id = 1", {"sql": "SELECT id FROM made"}, last]
    text = scenario(steps, setup=setup,
                    invariants=[{"eventually": "SELECT count(*) = 40000 FROM t"}])
    counterexample = explore(isolate, text, status=1)["violations"][0]

    # A counterexample claims only what its run had in common with the search's.
    assert counterexample["trace"]["steps"][0]["tag"] == "DELETE 1"
    assert ("[[900" in counterexample["scenario"]) == reused


def test_run_that_evicts_its_own_changes_is_undone(isolate):
    """The private server has 16 MB of buffers, and the second step reads 24 MB by an index."""
    setup = """CREATE TABLE t (id int PRIMARY KEY, n int, pad char(900) DEFAULT '')
                   WITH (fillfactor = 15);
               INSERT INTO t SELECT generate_series(1, 3000), 0"""
    sweep = "SET enable_seqscan = off; SET enable_bitmapscan = off;" + \
        "SELECT max(n) FROM t WHERE id > 1;" * 4
    text = scenario(["UPDATE t SET n = n + 1 WHERE id = 1", sweep], ["SELECT 1"], setup=setup,
                    invariants=[{"eventually": "SELECT n = 1 FROM t WHERE id = 1"}])
    assert explore(isolate, text, "--no-reduce", status=0)["outcomes"] == 1


def test_a_wait_for_the_observer_is_no_rest(saved):
    """CREATE INDEX CONCURRENTLY can wait for the snapshot of the statement that looks at it."""
    database, observer = saved
    observer.execute("CREATE FUNCTION observe(int[]) RETURNS text"
                     " AS 'isolate', 'isolate_search_observe' LANGUAGE C")
    observer.execute("SELECT save(false, 1)")
    loaded = {"options": "-c session_preload_libraries=isolate"}
    with database.session(**loaded) as waiter, database.session(**loaded) as other:
        for holder, state in (other, "b"), (observer, "r"):
            holder.execute("SELECT pg_advisory_lock(1)")
            waiter.block("SELECT pg_advisory_xact_lock(1)")
            assert observer.value("SELECT observe(%s)", [[waiter.pid]]) == state
            holder.execute("SELECT pg_advisory_unlock(1)")
            waiter.finish()
