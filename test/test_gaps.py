"""What the library cannot see is a gap, and nothing else is."""

import subprocess

import pytest

from harness import ROOT
from harness.cluster import server_identity
from harness.installation import ask
from harness.session import Session
from test_faults import prepare, wait_for

GAPS = "SELECT gaps FROM isolate.status"
HINT = "; put isolate in shared_preload_libraries"
FEED = "CREATE TABLE feed (id int PRIMARY KEY, n int)"


class Replication:
    """Workers that every server has: one copies a table and exits, and another stays."""

    def __init__(self, server):
        self.server = server
        self.source = server.create_database().session()
        self.source.execute(f"{FEED}; INSERT INTO feed VALUES (1, 0);"
                            "CREATE PUBLICATION feed FOR TABLE feed")
        self.source.execute("SELECT pg_create_logical_replication_slot('feed', 'pgoutput')")

    def subscribe(self, session):
        session.execute(
            "CREATE SUBSCRIPTION feed CONNECTION %s PUBLICATION feed WITH (create_slot = false)",
            [self.server.conninfo(self.source.value("SELECT current_database()"))])
        # The copy is declared done only once the source has moved on.
        wait_for(lambda: self.source.execute("SELECT txid_current()") and session.value(
            "SELECT srsubstate = 'r' FROM pg_subscription_rel"))

    def unsubscribe(self, session):
        session.execute("DROP SUBSCRIPTION feed")

    def send(self, sql, session):
        self.source.execute(sql)
        rows = self.source.execute("TABLE feed")
        wait_for(lambda: session.execute("TABLE feed") == rows)


@pytest.fixture
def replicating(make_server):
    server = make_server(wal_level="logical", wal_retrieve_retry_interval="10ms",
                         autovacuum_naptime="1s")
    return server, Replication(server)


def recorded_session(server, sql=FEED):
    session = prepare(server.create_database()).session()
    session.execute(sql)
    return session


def test_worker_that_commits_and_exits_is_a_gap(replicating):
    server, replication = replicating
    session = recorded_session(server)
    session.execute("SELECT isolate.start()")
    replication.subscribe(session)
    replication.unsubscribe(session)
    session.execute("SELECT isolate.stop()")
    assert session.value(GAPS) == ["table feed was written without the library" + HINT]


def test_worker_that_stays_is_a_gap_once_it_writes(replicating):
    server, replication = replicating
    session = recorded_session(server)
    replication.subscribe(session)
    session.execute("SET isolate.record = off")
    for write in ["INSERT INTO feed VALUES (2, 0)", "DELETE FROM feed WHERE id = 2",
                  "UPDATE feed SET n = 1", "TRUNCATE feed"]:
        session.execute("SELECT isolate.start()")
        assert session.value(GAPS) == []
        replication.send(write, session)
        assert session.value(GAPS) == ["table feed was written without the library" + HINT]


def test_worker_that_writes_an_unlogged_table_is_a_gap(replicating):
    server, replication = replicating
    session = recorded_session(server, FEED.replace("TABLE", "UNLOGGED TABLE"))
    replication.subscribe(session)
    session.execute("SET isolate.record = off; SELECT isolate.start()")
    replication.send("UPDATE feed SET n = 1", session)
    assert session.value(GAPS) == [
        "an unlogged table may have been written without the library" + HINT]


def test_worker_that_writes_an_unlogged_table_elsewhere_is_no_gap(replicating):
    server, replication = replicating
    session, other = (recorded_session(server, FEED.replace("TABLE", "UNLOGGED TABLE"))
                      for _ in range(2))
    session.execute("SELECT isolate.start()")
    replication.subscribe(other)
    replication.send("UPDATE feed SET n = 1", other)
    assert session.value(GAPS) == []


def test_the_default_workers_and_an_unlogged_table_are_no_gap(make_server, pg_major):
    """The WAL shows commits that it cannot account for, so it must not be asked."""
    server = make_server(autovacuum_naptime="1s", max_logical_replication_workers=4)
    session, other = (recorded_session(server, FEED.replace("TABLE", "UNLOGGED TABLE"))
                      for _ in range(2))
    wait_for(lambda: session.execute(
        "SELECT pid FROM pg_stat_activity WHERE backend_type = 'logical replication launcher'"))
    session.execute("SELECT isolate.start()")
    for each in session, other:
        each.execute("INSERT INTO feed SELECT n, 0 FROM generate_series(1, 500) n")
        each.execute("SELECT txid_current(), pg_stat_force_next_flush()")
    other.execute(f"SET {'debug_parallel_query' if pg_major >= 16 else 'force_parallel_mode'} = on")
    assert ("  Workers Launched: 1",) in other.execute("EXPLAIN ANALYZE TABLE feed")
    wait_for(lambda: session.value("SELECT pg_stat_get_autoanalyze_count('feed'::regclass)"))
    session.execute("SELECT isolate.stop()")
    assert session.value(GAPS) == []


def lose_the_wal(session):
    for _ in range(2):
        session.execute("SELECT pg_logical_emit_message(false, '', ''), pg_switch_wal()")
        session.execute("CHECKPOINT")


def test_workers_elsewhere_and_autovacuum_are_no_gap_while_the_wal_lasts(replicating):
    server, replication = replicating
    session, other = recorded_session(server), recorded_session(server)
    session.execute("SELECT isolate.start()")
    replication.subscribe(other)
    replication.send("UPDATE feed SET n = 1", other)
    replication.unsubscribe(other)
    session.execute("""
        BEGIN; SAVEPOINT s; DELETE FROM counter WHERE id = 5; RELEASE s; COMMIT;
        BEGIN; UPDATE counter SET n = 1; PREPARE TRANSACTION 'p'""")
    session.execute("COMMIT PREPARED 'p'")
    for sql in ["CREATE TABLE empty (n text)", "CREATE TABLE copied AS TABLE counter",
                "TRUNCATE copied", "DROP TABLE copied", "CREATE INDEX ON counter (n)",
                "INSERT INTO feed SELECT n, 0 FROM generate_series(1, 500) n",
                "SELECT pg_stat_force_next_flush()"]:
        session.execute(sql)
    wait_for(lambda: session.value("SELECT pg_stat_get_autoanalyze_count('feed'::regclass)"))
    assert session.value(GAPS) == []
    lose_the_wal(session)
    assert session.value(GAPS) == ["a process ran without the library, and its WAL is gone" + HINT]


@pytest.mark.parametrize("past, observes, gaps", [
    ("SELECT count(*) FROM pg_proc", False, []),
    ("SELECT count(*) FROM pg_proc", True, []),
    ("INSERT INTO feed VALUES (1, 0)", False,
     ["table feed was written without the library" + HINT]),
])
def test_a_late_load_is_a_gap_if_it_wrote_rows_and_not_if_it_set_hints(make_server, past, observes,
                                                                       gaps):
    database = make_server(wal_log_hints="on", autovacuum="off").create_database()
    session = database.session()
    session.execute(f"CREATE EXTENSION isolate; {FEED}")
    session.execute("CHECKPOINT")
    session.execute("SELECT isolate.start()")
    before = session.value("SELECT pg_current_wal_insert_lsn()")
    late = database.session()
    late.execute(past)
    assert session.value("SELECT pg_current_wal_insert_lsn()") != before
    session.execute("COMMENT ON TABLE feed IS 'x'; GRANT SELECT ON feed TO PUBLIC")
    late.execute(f"SET isolate.record = {not observes}; LOAD 'isolate'")
    if observes:
        lose_the_wal(session)
    assert session.value(GAPS) == gaps


def test_parallel_workers_need_no_wal(make_server, pg_major):
    session = recorded_session(make_server())
    session.execute("SELECT isolate.start()")
    setting = "debug_parallel_query" if pg_major >= 16 else "force_parallel_mode"
    session.execute(f"SET {setting} = on")
    assert ("  Workers Launched: 1",) in session.execute("EXPLAIN ANALYZE TABLE counter")
    session.execute("RESET ALL")
    lose_the_wal(session)
    assert session.value(GAPS) == []


def test_pid_that_a_free_slot_still_holds_is_no_stranger(database, pg_config, build,
                                                         open_directory):
    library = open_directory / "stale_pid.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-D_GNU_SOURCE", "-o", library,
                    "-I", ask(pg_config, "--includedir-server"), "-idirafter", build / "include",
                    ROOT / "test/stale_pid.c"], check=True)
    control, session = prepare(database).session(), database.session()
    control.execute(f"CREATE FUNCTION stale_pid(int) RETURNS void LANGUAGE C AS '{library}'")
    control.execute("SELECT isolate.start()")
    session.execute("TABLE counter")
    [(gaps,)] = control.execute(f"SELECT stale_pid({session.pid}); {GAPS}")
    control.execute("SELECT stale_pid(0), isolate.reset()")
    assert gaps == []


@pytest.mark.parametrize("whole", [1000, 0])
def test_row_frozen_an_epoch_ago_is_no_gap(make_server, whole):
    server = make_server(autovacuum="off")
    database = prepare(server.create_database())
    with Session(database.conninfo) as session:
        xmin = int(session.value("INSERT INTO counter VALUES (9, 0) RETURNING xmin::text"))
        session.execute("VACUUM FREEZE")
    server.stop()
    subprocess.run([server.bindir / "pg_resetwal", "--epoch=1", f"--next-transaction-id={xmin}",
                    server.data], check=True, capture_output=True, cwd="/", **server_identity())
    server.start()
    session = database.session()
    session.execute(f"SET isolate.max_whole_transactions = {whole}; SELECT isolate.start()")
    assert session.value("SELECT txid_current()") == 2**32 + xmin
    session.execute("SELECT n FROM counter WHERE id = 9; UPDATE counter SET n = 1 WHERE id = 9")
    assert session.value(GAPS) == []


def test_write_that_reaches_a_foreign_table_is_a_gap(database, server):
    remote = server.create_database()
    remote.execute("CREATE TABLE far (id int)")
    session = prepare(database).session()
    session.execute(f"""
        CREATE EXTENSION postgres_fdw;
        CREATE SERVER remote FOREIGN DATA WRAPPER postgres_fdw OPTIONS (
            host '{server.host}', port '{server.port}', dbname '{remote.name}');
        CREATE USER MAPPING FOR PUBLIC SERVER remote OPTIONS (user '{server.user}');
        CREATE TABLE whole (id int) PARTITION BY RANGE (id);
        CREATE TABLE near PARTITION OF whole FOR VALUES FROM (0) TO (10);
        CREATE TABLE rest PARTITION OF whole FOR VALUES FROM (10) TO (30) PARTITION BY RANGE (id);
        CREATE FOREIGN TABLE far PARTITION OF rest FOR VALUES FROM (10) TO (20) SERVER remote;
        CREATE TABLE parent (id int);
        CREATE FOREIGN TABLE heir () INHERITS (parent) SERVER remote OPTIONS (table_name 'far')""")
    for sql, foreign in [
        ("INSERT INTO whole VALUES (1)", None),
        ("COPY whole FROM STDIN;\n2\n\\.", None),
        ("UPDATE whole SET id = 3 WHERE id = 2", None),
        ("INSERT INTO parent VALUES (1)", None),
        ("INSERT INTO whole VALUES (4), (11)", "far"),
        ("WITH new AS (INSERT INTO whole VALUES (12)) SELECT", "far"),
        ("COPY whole FROM STDIN;\n5\n13\n\\.", "far"),
        ("COPY far FROM STDIN;\n14\n\\.", "far"),
        ("UPDATE whole SET id = 15 WHERE id = 1", "far"),
        ("UPDATE parent SET id = 16", "heir"),
        ("TRUNCATE whole", "far"),
        ("TRUNCATE parent", "heir"),
    ]:
        session.execute("SELECT isolate.start()")
        assert database.psql(sql + "\n").returncode == 0
        expected = [f"{foreign} is a foreign table, whose rows cannot be followed"]
        assert session.value(GAPS) == (expected if foreign else []), sql
    session.execute("SELECT isolate.reset()")
    remote.drop()
