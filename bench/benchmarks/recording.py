"""What the library costs an application, loaded but idle and recording.

Three copies of a database run each workload in turns: one with sessions that lack the library,
one with sessions that have it, and one under a recording. They swap parts in every round.
"""

import re
import statistics
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.cluster import Cluster
from harness.database import Database

from ..common import Bench, pgbench, pgbench_command, print_table
from ..turns import Run, take_turns

PLAIN, IDLE, RECORDING = "plain", "idle", "recording"
RUN_SECONDS = 0.6
TURN_SECONDS = 0.01
PARTITIONS = 500

SETTINGS = {
    "shared_buffers": "2GB",
    "max_wal_size": "8GB",
    "autovacuum": "off",
    # A scan that workers share is recorded whole, at no cost for each row.
    "max_parallel_workers_per_gather": 0,
    "jit": "off",
}

SET_UP = """
    CREATE EXTENSION isolate;
    CREATE TABLE item (id int PRIMARY KEY, price int, name text COLLATE "C", deleted date);
    INSERT INTO item SELECT n, n % 1000, 'item ' || n FROM generate_series(1, {rows}) n;
    CREATE INDEX ON item (name);
    COPY item TO '{file}';
    CREATE TABLE target (LIKE item, PRIMARY KEY (id));
    CREATE TABLE split (id int, price int) PARTITION BY RANGE (price);
    DO $$ BEGIN FOR n IN 0..{partitions} - 1 LOOP
        EXECUTE format('CREATE TABLE split_%s PARTITION OF split FOR VALUES FROM (%s) TO (%s)',
                       n, n, n + 1);
    END LOOP; END $$;
"""

FILL = "COPY target FROM '{file}'"


@dataclass(frozen=True)
class Workload:
    """One with `transactions` has only so many in a run, which are too long to take turns."""

    name: str
    options: tuple[object, ...] = ("--protocol=prepared",)
    script: str | None = None
    transactions: int | None = None
    before: str | None = None  # not timed


def with_keys(statement: str) -> str:
    """A script that draws a key for each of the statement's variables."""
    names = sorted(set(re.findall(r":(\w+)", statement)))
    return "".join(f"\\set {name} random(1, {{rows}})\n" for name in names) + statement


def workloads() -> Iterator[Workload]:
    for name, builtin in [("select-only", "select-only"), ("TPC-B", "tpcb-like")]:
        for protocol in ["simple", "prepared"]:
            for clients in [1, 2, 8]:
                yield Workload(f"{name}, {protocol}, {clients} client{'s' * (clients > 1)}",
                               (f"--builtin={builtin}", f"--protocol={protocol}",
                                f"--client={clients}", f"--jobs={min(clients, 2)}"))
    for name, condition in [
        ("range", "id BETWEEN :id AND :id + 10 AND deleted IS NULL"),
        ("IN list", f"id IN ({', '.join(f':id{n}' for n in range(10))})"),
        ("text", "name = 'item ' || :id AND lower(name) LIKE 'item%'"),
    ]:
        yield Workload(f"{name} predicate",
                       script=with_keys(f"SELECT * FROM item WHERE {condition}"))
    yield Workload("sequential scan", transactions=8, script="SELECT sum(price) FROM item")
    yield Workload("index-only scan", transactions=8,
                   script="SET enable_seqscan = off;\nSELECT count(*) FROM item WHERE id > 0")
    yield Workload("one row into 500 partitions",
                   script=with_keys(f"INSERT INTO split VALUES (:id, :id % {PARTITIONS})"))
    yield Workload("all rows into 500 partitions", transactions=1, before="TRUNCATE split",
                   script=f"INSERT INTO split SELECT id, price % {PARTITIONS} FROM item")
    yield Workload("COPY", transactions=1, before="TRUNCATE target", script=FILL)
    yield Workload("UPDATE", transactions=1, before=f"TRUNCATE target; {FILL}",
                   script="UPDATE target SET price = price + 1")


class Meter:
    def __init__(self, cluster: Cluster, rows: int) -> None:
        self.cluster = cluster
        self.values = {"rows": rows, "partitions": PARTITIONS,
                       "file": Path(cluster.host) / "item.tsv"}
        self.script = Path(cluster.host) / "script.sql"
        original = cluster.create_database()
        pgbench(original, "--initialize", f"--scale={rows // 100_000}")
        original.execute(SET_UP.format(**self.values))
        original.execute("VACUUM (FREEZE, ANALYZE)")
        self.databases = [Database(cluster, f"copy_{n}") for n in range(3)]
        admin = Database(cluster, "postgres")
        for database in self.databases:
            admin.execute(f"CREATE DATABASE {database.name} TEMPLATE {original.name}")
        original.drop()
        self.controls = {database: database.session(options="-c isolate.record=off")
                         for database in self.databases}

    def _prepare(self, workload: Workload, database: Database, mode: str, transactions: int) -> Run:
        control = self.controls[database]
        if workload.before:
            control.execute(workload.before.format(**self.values))
        if mode == RECORDING:
            control.execute("SELECT isolate.start()")
        if workload.script:
            self.script.write_text(workload.script.format(**self.values))
        return Run(pgbench_command(
            database, "--no-vacuum", f"--transactions={transactions}", *workload.options,
            *([f"--file={self.script}"] if workload.script else []),
            options="" if mode == PLAIN else "-c session_preload_libraries=isolate"), control)

    def round(self, workload: Workload, modes: Sequence[str], transactions: int) -> dict[str, Run]:
        for control in self.controls.values():
            control.execute("SELECT isolate.reset()")
        runs = {mode: self._prepare(workload, database, mode, transactions)
                for mode, database in zip(modes, self.databases)}
        take_turns(self.cluster, list(runs.values()),
                   None if workload.transactions else TURN_SECONDS)
        return runs

    def calibrate(self, workload: Workload) -> int:
        """How many transactions each client runs in a round."""
        each = workload.transactions or 200
        run = self.round(workload, [RECORDING], each)[RECORDING]
        [(gaps, committed)] = run.observer.execute("SELECT gaps, committed FROM isolate.status")
        if gaps or committed < run.transactions:
            raise RuntimeError(f"the recording has {committed} transactions, and the gaps {gaps}")
        return workload.transactions or round(RUN_SECONDS / run.seconds * each / run.transactions)

    def bytes_on_disk(self) -> int:
        return sum(file.stat().st_size for file in self.cluster.log_files())


def slowdown(rounds: list[dict[str, Run]], mode: str) -> str:
    """The median of the rounds' ratios, and about its standard error."""
    ratios = [runs[mode].seconds / runs[PLAIN].seconds for runs in rounds]
    low, median, high = statistics.quantiles(ratios, method="inclusive")
    return f"{median - 1:+.1%} ±{(high - low) / len(ratios) ** 0.5 * 100:.1f}"


def measure(meter: Meter, workload: Workload, count: int) -> list[object]:
    transactions = meter.calibrate(workload)
    modes = [PLAIN, RECORDING] if workload.before else [PLAIN, IDLE, RECORDING]
    rounds = []
    for _ in range(max(2, count // 5 * 2) if workload.before else count):
        rounds.append(meter.round(workload, modes, transactions))
        modes = modes[1:] + modes[:1]

    return [workload.name,
            f"{statistics.median(runs[PLAIN].seconds for runs in rounds) * 1e6:,.0f}",
            slowdown(rounds, IDLE) if IDLE in modes else "", slowdown(rounds, RECORDING),
            f"{meter.bytes_on_disk() // rounds[-1][RECORDING].transactions:,}"]


def run(bench: Bench) -> None:
    rows, rounds = (100_000, 3) if bench.quick else (1_000_000, 15)
    with bench.workspace.cluster(True, **SETTINGS) as cluster:
        meter = Meter(cluster, rows)
        table = []
        for workload in workloads():
            table.append(measure(meter, workload, rounds))
            print(*table[-1], sep="  ", file=sys.stderr)
        print_table(f"Time for a transaction, with tables of {rows:,} rows",
                    ["Workload", "Plain, µs", "Idle", "Recording", "Disk, bytes"],
                    table)
