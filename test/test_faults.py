"""Faults under a recording fail no statement, leak nothing, and never pass as complete."""

import contextlib
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from harness.session import Session

INCREMENT = "UPDATE counter SET n = n + 1 WHERE id = %s"
FILL_THE_BUFFER = "INSERT INTO counter SELECT n, 0 FROM generate_series(100, 2000) n"
CLIENTS = 4


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def disconnect(session, observer):
    session.close()
    wait_for(lambda: not observer.execute("SELECT pg_stat_get_activity(%s)", [session.pid]))


def prepare(database):
    database.execute(f"""
        CREATE EXTENSION isolate;
        CREATE TABLE counter (id int PRIMARY KEY, n int);
        INSERT INTO counter SELECT n, 0 FROM generate_series(1, {CLIENTS + 1}) n;
        ALTER DATABASE {database.name} SET session_preload_libraries = isolate""")
    # The session that did so lacks the library.
    with Session(database.cluster.conninfo()) as observer:
        wait_for(lambda: not observer.execute(
            "SELECT pid FROM pg_stat_activity WHERE datname = %s", [database.name]))
    return database


@pytest.fixture
def database(database):
    yield prepare(database)
    database.execute("SELECT isolate.reset()")


def list_of(count):
    return "{" + ",".join(map(str, range(count))) + "}"


def lose_an_update(database):
    with database.session() as first, database.session() as second:
        first.execute("BEGIN; SELECT n FROM counter WHERE id = 1")
        second.execute("UPDATE counter SET n = n + 10 WHERE id = 1")
        first.execute("UPDATE counter SET n = 5 WHERE id = 1; COMMIT")


@contextlib.contextmanager
def load(database, statement=INCREMENT, reconnect=False):
    """Clients that each repeat the statement on a row of their own. An error fails the test."""
    counts = [0] * CLIENTS

    def work(client):
        while clients.commits is None:
            with Session(database.conninfo) as session:
                while clients.commits is None:
                    session.execute(statement, [client + 2])
                    counts[client] += 1
                    if reconnect:
                        break

    def wait_for_more():
        before = list(counts)
        wait_for(lambda: all(now > then + 1 or worker.done()
                             for now, then, worker in zip(counts, before, workers)))

    clients = SimpleNamespace(commits=None, wait_for_more=wait_for_more)
    with ThreadPoolExecutor(CLIENTS) as pool:
        workers = [pool.submit(work, client) for client in range(CLIENTS)]
        try:
            yield clients
        finally:
            clients.commits = 0
    for worker in workers:
        worker.result()
    clients.commits = sum(counts)


@pytest.mark.parametrize("statements, status", [
    ("SELECT isolate.start(until_disconnect => true)", (False, False)),
    ("SELECT isolate.start(until_disconnect => true); SELECT isolate.stop()", (False, True)),
    ("SELECT isolate.start(until_disconnect => true); SELECT isolate.start()", (True, True)),
    ("SELECT isolate.start()", (True, True)),
])
def test_recording_ends_with_its_starter_only_if_tied(database, statements, status):
    starter, observer = database.session(), database.session()
    starter.execute(statements)
    disconnect(starter, observer)
    assert observer.execute("SELECT recording, complete FROM isolate.status") == [status]


def test_terminated_backend_counts_as_rolled_back(database):
    control, holder, waiter = (database.session() for _ in range(3))
    control.execute("SELECT isolate.start()")
    holder.execute("BEGIN; UPDATE counter SET n = 1 WHERE id = 1")
    waiter.block("UPDATE counter SET n = 2 WHERE id = 1")
    for victim in waiter, holder:
        assert control.value("SELECT pg_terminate_backend(%s, 60000)", [victim.pid])
    lose_an_update(database)
    assert control.execute("SELECT complete, aborted, open, anomalies FROM isolate.status") == [
        (True, 2, 0, 1)]


def test_crash_restart_is_incomplete_and_leaves_no_file(make_server):
    server = make_server()
    database = prepare(server.create_database())
    session = database.session()
    session.execute("SELECT isolate.start()")
    session.execute(FILL_THE_BUFFER)
    assert server.log_files()
    # The server takes this exit for a crash, and rebuilds its shared memory.
    os.kill(session.pid, signal.SIGQUIT)
    wait_for(lambda: "reinitializing" in server.log.read_text())
    server.wait_until_ready()
    lose_an_update(database)
    assert database.execute("SELECT recording, verdict FROM isolate.status") == [
        (False, "incomplete")]
    assert not server.log_files()


def test_full_log_keeps_what_it_found_and_fails_nothing(database):
    control = database.session()
    control.execute("SET isolate.max_log_size = '128kB'; SELECT isolate.start()")
    lose_an_update(database)
    with load(database) as clients:
        wait_for(lambda: not control.value("SELECT recording FROM isolate.status"))
    assert control.execute("SELECT anomalies, gaps FROM isolate.status") == [
        (1, ["the log is full; raise isolate.max_log_size"])]
    assert sum(file.stat().st_size for file in database.cluster.log_files()) <= 128 * 1024
    assert control.value("SELECT sum(n) FROM counter WHERE id > 1") == clients.commits


def test_log_that_cannot_be_written_is_incomplete_and_fails_nothing(make_server):
    server = make_server()
    database = prepare(server.create_database())
    session = database.session()
    directory = (server.data / session.value("SELECT pg_relation_filepath('counter')")).parent
    session.execute("VACUUM counter")  # which makes the table's other files
    directory.chmod(0o500)
    session.execute("SELECT isolate.start()")
    session.execute(FILL_THE_BUFFER)
    directory.chmod(0o700)
    [gap] = session.value("SELECT gaps FROM isolate.status")
    assert gap.startswith("the log could not be written to disk")


def test_log_that_is_cut_off_in_mid_event_can_still_be_read(database):
    control, session = database.session(), database.session()
    control.execute("SELECT isolate.start()")
    lose_an_update(database)
    # A process may limit another of its own user's.
    control.execute(f"COPY (SELECT) TO PROGRAM 'cat; prlimit --pid {session.pid} --fsize=50000'")
    assert session.value(f"SELECT count(*) FROM counter WHERE id <> ALL ('{list_of(50000)}')") == 0
    [(anomalies, [gap])] = control.execute("SELECT anomalies, gaps FROM isolate.status")
    assert anomalies == 1
    assert gap.startswith("the log could not be written to disk")


def test_200_connections_coming_and_going_leave_no_gap(make_server):
    database = prepare(make_server(max_connections=220).create_database())
    control = database.session()
    control.execute("SELECT isolate.start()")
    crowd = [database.session() for _ in range(200)]
    for session in crowd:
        session.execute("UPDATE counter SET n = n + 1 WHERE id = 1")
    with load(database, reconnect=True) as clients:
        for session in crowd:
            session.close()
            assert control.value("SELECT gaps FROM isolate.status") == []
    assert control.execute("SELECT gaps, committed, anomalies FROM isolate.status") == [
        ([], 200 + clients.commits, 0)]


def test_start_amid_readers_that_come_and_go_leaves_no_gap(database):
    control = database.session()
    with load(database, "SELECT n FROM counter WHERE id = %s", reconnect=True) as clients:
        for _ in range(15):
            control.execute("SELECT isolate.start()")
            clients.wait_for_more()
            control.execute("SELECT isolate.stop()")
            assert control.value("SELECT gaps FROM isolate.status") == []


def test_stranger_among_connections_that_come_and_go_is_a_gap(database):
    control = database.session()
    control.execute("SELECT isolate.start()")
    with load(database, reconnect=True) as clients:
        clients.wait_for_more()
        disconnect(database.session(options="-c session_preload_libraries="), control)
        clients.wait_for_more()
    assert control.value("SELECT verdict FROM isolate.status") == "incomplete"


@pytest.mark.parametrize("ending", [
    "SELECT isolate.stop(); SELECT count(*) FROM isolate.edges; SELECT isolate.reset()",
    "SELECT isolate.start(); SELECT count(*) FROM isolate.edges; SELECT isolate.reset()",
    "DROP EXTENSION isolate; COMMIT; CREATE EXTENSION isolate",
])
def test_ending_a_recording_under_load_fails_nothing_and_leaks_nothing(make_server, ending):
    # Segments of this type are files in the data directory.
    server = make_server(dynamic_shared_memory_type="mmap")
    database = prepare(server.create_database())
    control = database.session()
    segments = set((server.data / "pg_dynshmem").iterdir())
    # The function's statement can be the first to meet a new recording, in mid-scan.
    control.execute("CREATE FUNCTION exists_(int) RETURNS bool LANGUAGE plpgsql AS "
                    "'BEGIN RETURN EXISTS (SELECT FROM counter WHERE id = $1); END'")
    with load(database, f"{INCREMENT} AND exists_(id)") as clients:
        for _ in range(5):
            control.execute("SELECT isolate.start()")
            wait_for(lambda: server.log_files())
            control.execute(ending)
            clients.wait_for_more()
    assert control.value("SELECT sum(n) FROM counter") == clients.commits
    assert not server.log_files()
    wait_for(lambda: set((server.data / "pg_dynshmem").iterdir()) == segments)


def test_two_databases_record_apart(database, server):
    other = prepare(server.create_database())
    for each in database, other:
        each.execute("SELECT isolate.start()")
    with load(other) as clients:
        lose_an_update(database)
        clients.wait_for_more()
        assert database.execute("SELECT gaps, committed, anomalies FROM isolate.status") == [
            ([], 2, 1)]
        database.execute("SELECT isolate.reset()")
        clients.wait_for_more()
    assert other.execute("SELECT gaps, committed, anomalies FROM isolate.status") == [
        ([], clients.commits, 0)]
    other.execute("SELECT isolate.reset()")
    other.drop()
