"""A recording that is sieved shows just what it shows when it is analysed whole.

ISOLATE_SEEDS=1000:5000 tries other random schedules.
"""

import os
import random
import subprocess
from collections import deque

import psycopg2
import pytest

from harness.schedules import generate

SEEDS = range(*map(int, os.environ.get("ISOLATE_SEEDS", "0:150").split(":")))

EVERYTHING = -1
TOO_LARGE = "too large to analyse"

# Past this many transactions, the sieve counts only some of the cycles that show by session.
SAMPLE = 1000
BY_SESSION = "%s AND strpos(explanation, '--unit session') > 0"

STATUS = "SELECT verdict, gaps, committed, aborted, open, anomalies, notes FROM isolate.status"
COUNTED_ALIKE = STATUS.replace(
    "notes", f"notes - (SELECT coalesce(sum(count), 0) FROM isolate.patterns WHERE {BY_SESSION})")
PATTERNS = f"""
    SELECT kind, name, certain, count, needless, tables, ARRAY(
        SELECT action || ' ' || lower(sql) FROM isolate.pattern_statements s
        WHERE s.fingerprint = p.fingerprint ORDER BY position)
    FROM isolate.patterns p WHERE NOT ({BY_SESSION})"""


def count_by_name(patterns):
    counts = {}
    for kind, name, _, count, *_ in patterns:
        key = name if kind != "note" else kind
        counts[key] = counts.get(key, 0) + count
    return counts


class Recording:
    """Two observers of one recording: one keeps it whole, and one sieves it from the start."""

    def __init__(self, database):
        database.execute("CREATE SCHEMA observers; CREATE EXTENSION isolate")
        database.execute(f"ALTER DATABASE {database.name} SET session_preload_libraries = isolate")
        self.database = database
        self.whole = self.observer(EVERYTHING)
        self.sieved = self.observer(0)

    def observer(self, limit):
        return self.database.session(
            options=f"-c isolate.record=off -c isolate.max_whole_transactions={limit}")

    def start(self, unit="transaction"):
        self.whole.execute("SELECT isolate.start(%s)", [unit])

    def compare(self):
        """Returns the count of each kind and name of pattern."""
        self.whole.execute("SELECT isolate.stop()")
        assert self.whole.value("SELECT whole FROM isolate.status")
        assert not self.sieved.value("SELECT whole FROM isolate.status")
        sampled = self.whole.value("SELECT committed + aborted FROM isolate.status") > SAMPLE
        patterns = self.whole.execute(PATTERNS, [sampled])
        sieved = self.sieved.execute(PATTERNS, [sampled])
        assert [p for p in patterns if p not in sieved] == [p for p in sieved if p not in patterns]
        assert (self.sieved.execute(COUNTED_ALIKE, [sampled])
                == self.whole.execute(COUNTED_ALIKE, [sampled]))
        return count_by_name(patterns)

    def pgbench(self, script, transactions, clients=6, protocol="simple"):
        subprocess.run(
            [self.database.cluster.bindir / "pgbench", "-n", "-f-", "--random-seed=1",
             f"-c{clients}", f"-t{transactions // clients}", f"-M{protocol}",
             self.database.conninfo], input=script, text=True, check=True, capture_output=True)


@pytest.fixture
def recording(database):
    return Recording(database)


def settle(session, observer):
    """Wait until the session has finished its statement, or is blocked. Returns which."""
    while True:
        try:
            if session.is_idle():
                return True
        except psycopg2.Error:
            return True
        if observer.value("SELECT pg_blocking_pids(%s)", [session.pid]):
            return False


def play(steps, sessions, observer):
    """A blocked session's later steps queue behind it."""
    queue = deque(steps)
    while queue:
        blocked = {name for name, session in sessions.items() if not settle(session, observer)}
        if step := next((step for step in queue if step[0] not in blocked), None):
            queue.remove(step)
            sessions[step[0]].send(step[1])
    while not all([settle(session, observer) for session in sessions.values()]):
        pass


def vary(seed, steps):
    """Some schedules run in units of work, some of them in autocommit, and some in two phases."""
    style = random.Random(seed).choice(["plain", "plain", "units", "autocommit", "two-phase"])
    for name, sql in steps:
        session = name.partition(".")[0]
        if style in ("units", "autocommit"):
            sql += f" /*isolate_unit='{seed} {session}'*/"
        if style == "two-phase" and sql == "commit":
            yield session, f"prepare transaction '{seed} {name}'"
            yield session, f"commit prepared '{seed} {name}'"
        elif style != "autocommit" or not sql.startswith(("begin", "commit", "rollback")):
            yield session, sql


def test_random_schedules(recording):
    database = recording.database
    options = "-c deadlock_timeout=5ms -c client_min_messages=error"
    sessions = {f"T{n}": database.session(options=options) for n in range(1, 5)}
    owner = database.session(options=options)
    recording.start()
    for seed in SEEDS:
        schedule = generate(seed)
        owner.execute(f"drop schema public cascade; create schema public; {schedule.setup}")
        steps = list(vary(seed, schedule.steps))
        play(steps, sessions, recording.whole)
        if seed % 7 == 0:
            recording.sieved.execute(STATUS)
    counts = recording.compare()
    assert {"lost update", "read skew", "phantom", "concurrent update"} <= set(counts)


ACCOUNTS = """
    CREATE TABLE account (id int PRIMARY KEY, n int NOT NULL, version int NOT NULL);
    INSERT INTO account SELECT id, 0, 0 FROM generate_series(1, {rows}) id"""
PICK = "\\set a random(1, {rows})\n\\set b random(1, {rows})\n\\set u random(1, 1000000000000)\n"
READ = "SELECT n, version FROM account WHERE id = :a {lock} {tag} \\gset\n"
WRITE = "UPDATE account SET n = :n + 1 WHERE id = :a {tag};\n"
BUMP = "UPDATE account SET n = n + 1 WHERE id = :b;\n"
SUM = "SELECT sum(n) FROM account WHERE id BETWEEN :a AND :a + 3;\n"
NAP = "\\sleep 100 us\n"


def block(level, body):
    return f"BEGIN ISOLATION LEVEL {level};\n{body}COMMIT;\n"


def read_then_write(lock="", tag=""):
    return READ.format(lock=lock, tag=tag) + NAP + WRITE.format(tag=tag)


# The script, the rows that it runs on, and all that it may show; the first of them it must.
WORKLOADS = {
    "increments": (block("READ COMMITTED", BUMP + NAP), 1, []),
    "for update": (block("READ COMMITTED", read_then_write("FOR UPDATE")), 2, []),
    "hot lost updates": (block("READ COMMITTED", read_then_write()), 1, ["lost update"]),
    "rare lost updates": (block("READ COMMITTED", read_then_write()), 100, ["lost update"]),
    "serializable": (block("SERIALIZABLE", read_then_write()), 3,
                     ["concurrent update", "dangerous structure"]),
    "units": (read_then_write(tag="/*isolate_unit=:u */"), 20, ["lost update"]),
    "optimistic": (block("READ COMMITTED", READ.format(lock="", tag="") + NAP + """
        UPDATE account SET n = :n + 1, version = version + 1 WHERE id = :a AND version = :version;
        """), 3, ["note"]),
    "ranges": (block("REPEATABLE READ", SUM + NAP + BUMP), 20,
               ["write skew", "concurrent update"]),
    "readers": (BUMP + block("READ COMMITTED", SUM + NAP + SUM), 20, ["read skew", "write skew"]),
}


@pytest.mark.parametrize("name", WORKLOADS)
def test_concurrent_workload(recording, name):
    script, rows, findings = WORKLOADS[name]
    recording.database.execute(ACCOUNTS.format(rows=rows))
    recording.start()
    recording.pgbench(PICK.format(rows=rows) + script, 1200,
                      protocol="simple" if name == "units" else "prepared")
    counts = recording.compare()
    assert set(findings[:1]) <= set(counts) <= set(findings)


def test_overlapping_cycles_count_the_same_whatever_came_before_the_window(recording):
    recording.database.execute(ACCOUNTS.format(rows=4))
    reader, writer = recording.database.session(), recording.database.session()
    recording.start()
    writer.execute("UPDATE account SET n = 1 WHERE id = 2")
    reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT")
    writer.execute("UPDATE account SET n = 2 WHERE id IN (1, 3)")
    writer.execute("UPDATE account SET n = 3 WHERE id IN (2, 3);"
                   "SELECT n FROM account WHERE id = 4")
    reader.execute("SELECT sum(n) FROM account WHERE id <= 2")
    reader.execute("UPDATE account SET n = 4 WHERE id = 4; COMMIT")
    assert recording.compare() == {"write skew": 1}


LEAST_BIGINT = -2**63
BOUNDS = ["k = 5", "k < 5", "k <= 5", "k > 5", "k >= 5", "5 < k", "5 >= k", "k <> 5",
          "k BETWEEN 5 AND 6", "k > 4 AND v < 1", "k < 6::smallint", f"k = {LEAST_BIGINT}",
          "k IN (4, NULL, 6)", "k NOT IN (4, 6)", "k = ANY ('{}')", "v = 0 AND k IN (5, 7)"]


def test_a_phantom_is_found_at_each_bound_of_a_range(recording):
    recording.database.execute("CREATE TABLE t (k bigint, v int)")
    reader, writer = recording.database.session(), recording.database.session()
    recording.start()
    phantoms = 0
    for bound in BOUNDS:
        for key in [4, 5, 6, 7, LEAST_BIGINT, None]:
            query = f"SELECT count(*) FROM t WHERE {bound}"
            before = reader.value(f"BEGIN; {query}")
            writer.execute("INSERT INTO t VALUES (%s, 0)", [key])
            phantoms += reader.value(query) - before
            reader.execute("COMMIT")
    assert recording.compare() == {"phantom": phantoms}


@pytest.fixture
def busy(recording):
    """A recording, and a function that runs more than the sieve remembers, on rows 1 to 50."""
    recording.database.execute(ACCOUNTS.format(rows=100))
    recording.start()
    return lambda: recording.pgbench(PICK.format(rows=50) + BUMP, 12000, clients=2)


def test_a_long_transaction_that_nothing_touched_needs_no_window(recording, busy):
    long = recording.database.session()
    long.execute("BEGIN; SELECT n FROM account WHERE id = 99; UPDATE account SET n=1 WHERE id = 98")
    busy()
    recording.sieved.execute("SET isolate.max_window_size = '256kB'")
    assert recording.sieved.value("SELECT open FROM isolate.status") == 1
    long.execute("COMMIT")
    assert recording.compare() == {}


def test_a_long_reader_is_judged_with_what_went_on_at_its_snapshot(recording, busy):
    """The read-only anomaly, whose reader commits long after."""
    first, second, reader = (recording.database.session() for _ in range(3))
    first.execute("BEGIN; SELECT n FROM account WHERE id = 98")
    second.execute("UPDATE account SET n = 1 WHERE id = 98")
    reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT sum(n) FROM account")
    first.execute("UPDATE account SET n = 1 WHERE id = 99; COMMIT")
    busy()
    reader.execute("SELECT sum(n) FROM account WHERE id = 1; COMMIT")
    recording.sieved.execute("SET isolate.max_window_size = '256kB'")
    assert recording.compare() == {"write skew": 1}


def test_a_long_cycle_is_found_if_it_fits_and_is_a_gap_if_not(recording, busy):
    long, short = recording.database.session(), recording.database.session()
    long.execute("BEGIN; SELECT n FROM account WHERE id = 99")
    short.execute("UPDATE account SET n = 1 WHERE id = 99")
    busy()
    long.execute("UPDATE account SET n = 2 WHERE id = 99; COMMIT")
    assert recording.compare() == {"lost update": 1}
    recording.sieved.execute("SET isolate.max_window_size = '256kB'")
    [(verdict, [gap], *_)] = recording.sieved.execute(STATUS)
    assert verdict == "incomplete" and TOO_LARGE in gap


def test_a_small_recording_with_too_many_edges_is_sieved(recording):
    """Each count has an edge from every insert before it."""
    recording.database.execute("CREATE TABLE t (n int)")
    recording.start()
    recording.pgbench("INSERT INTO t VALUES (1); SELECT count(*) FROM t;", 400, clients=1)
    observer = recording.observer(5000)
    observer.execute("SET isolate.max_window_size = '8MB'")
    [(whole, verdict, committed, log_bytes)] = observer.execute(
        "SELECT whole, verdict, committed, log_bytes FROM isolate.status")
    assert (whole, verdict, committed) == (False, "no anomaly", 800) and log_bytes < 2**21
    observer.execute("RESET isolate.max_window_size")
    assert observer.value("SELECT count(*) FROM isolate.edges") == 400 * 400


def test_a_recording_is_whole_up_to_the_limit_however_its_transactions_are_counted(recording):
    """These log enough for the sieve to count them first."""
    recording.database.execute(ACCOUNTS.format(rows=50))
    recording.start()
    recording.pgbench("UPDATE account SET n = n + 1", 10, clients=1)
    status = "SELECT whole, committed FROM isolate.status"
    observer = recording.observer(10)
    assert observer.execute(status) == [(True, 10)]
    assert recording.observer(9).execute(status) == [(False, 10)]
    recording.pgbench("UPDATE account SET n = n + 1", 30, clients=1)
    assert observer.execute(status) == [(False, 40)]


def test_a_cycle_by_session_is_noted_though_every_transaction_writes(recording):
    recording.database.execute(ACCOUNTS.format(rows=3))
    request, other = recording.database.session(), recording.database.session()
    recording.start()
    request.execute("SELECT n FROM account WHERE id = 1; UPDATE account SET n = 1 WHERE id = 2")
    other.execute("UPDATE account SET n = 1 WHERE id = 1")
    request.execute("UPDATE account SET n = 2 WHERE id = 1")
    recording.pgbench("UPDATE account SET n = n + 1 WHERE id = 3", 60, clients=1)
    assert recording.compare() == {"note": 1}


def test_a_partition_goes_by_its_parents_name_after_both_are_dropped(recording):
    recording.database.execute("""
        CREATE TABLE t (id int, n int) PARTITION BY LIST (id);
        CREATE TABLE middle PARTITION OF t DEFAULT PARTITION BY LIST (id);
        CREATE TABLE leaf PARTITION OF middle DEFAULT;
        INSERT INTO t VALUES (1, 0)""")
    request, other = recording.database.session(), recording.database.session()
    recording.start()
    request.execute("BEGIN; SELECT n FROM t")
    other.execute("UPDATE t SET n = 1")
    request.execute("UPDATE t SET n = 2; COMMIT")
    other.execute("DROP TABLE t")
    assert recording.compare() == {"lost update": 1}
    [(tables, text)] = recording.sieved.execute("SELECT tables, explanation FROM isolate.patterns")
    assert tables == ["t"] and "leaf" not in text


def test_a_bulk_load_is_sieved_though_it_fits_in_a_window(recording):
    recording.database.execute("CREATE TABLE t (n int)")
    recording.start()
    recording.database.execute("INSERT INTO t SELECT generate_series(1, 300000)")
    [(whole, verdict, log_bytes)] = recording.observer(5000).execute(
        "SELECT whole, verdict, log_bytes FROM isolate.status")
    assert (whole, verdict) == (False, "no anomaly") and log_bytes < 2**26


@pytest.mark.parametrize("unit", ["transaction", "session"])
def test_a_unit_that_goes_on_after_a_reading_counts_once(recording, unit):
    recording.database.execute(ACCOUNTS.format(rows=2))
    request, other = recording.database.session(), recording.database.session()
    recording.start(unit)
    request.execute("SET isolate.unit = 'r'; SELECT n FROM account WHERE id = 1")
    other.execute("UPDATE account SET n = 1 WHERE id = 1")
    request.execute("UPDATE account SET n = 2 WHERE id = 1")
    assert recording.sieved.value("SELECT anomalies FROM isolate.status") == 1
    request.execute("UPDATE account SET n = 2 WHERE id = 2")
    assert recording.compare() == {"lost update": 1}


def test_analysis_can_be_cancelled_and_taken_up_again(recording):
    recording.database.execute(ACCOUNTS.format(rows=1))
    recording.start()
    recording.pgbench(PICK.format(rows=1) + WORKLOADS["hot lost updates"][0], 3000)
    for milliseconds in (1, 3, 9):
        with pytest.raises(psycopg2.errors.QueryCanceled):
            recording.sieved.execute(
                f"SET LOCAL statement_timeout = {milliseconds}; {STATUS}, pg_sleep(1)")
    assert recording.compare()["lost update"] > 0


RETRY = """
\\set id random(1, 2)
SELECT set_config('isolate.unit', gen_random_uuid()::text, false);
SELECT n FROM counter WHERE id = :id \\gset
BEGIN;
WITH done AS (UPDATE counter SET n = :n + 1 WHERE id = :id AND n = :n RETURNING 1)
SELECT count(*) AS done FROM done \\gset
\\if :done
    COMMIT;
\\else
    ROLLBACK;
    BEGIN;
    SELECT {reloaded} FROM counter WHERE id = :id FOR UPDATE \\gset
    UPDATE counter SET n = :n + 1 WHERE id = :id;
    COMMIT;
\\endif
"""


@pytest.mark.parametrize("reloaded, kind", [("n", "note"), ("id", "lost update")])
def test_a_retry_after_a_rollback_is_guarded_only_if_it_reloads(recording, reloaded, kind):
    recording.database.execute("CREATE TABLE counter (id int PRIMARY KEY, n int);"
                               "INSERT INTO counter VALUES (1, 0), (2, 0)")
    recording.start()
    recording.pgbench(RETRY.format(reloaded=reloaded), 600)
    counts = recording.compare()
    assert counts[kind] > 0
    assert (set(counts) == {"note"}) == (reloaded == "n")
