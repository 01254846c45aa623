"""isolate explore beside isolationtester, on the same specs and the same PostgreSQL.

With --specs, those of a spec's orders in which isolationtester would stall must be left out of its
permutations.
"""

import itertools
import json
import subprocess
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness import traffic
from harness.database import Database
from harness.installation import ask

from ..common import CLIENT, Bench, print_table

SETUP = """CREATE TABLE t (id int PRIMARY KEY, v int NOT NULL);
           INSERT INTO t SELECT generate_series(1, 8), 100;"""
SERIALIZABLE = "BEGIN ISOLATION LEVEL SERIALIZABLE"
REPEATS = 5
MOST_RUNS = 3000  # for measuring a rate
OPENING_RUNS = 10  # these pay for the server's start, and for confirming a violation

Sessions = Sequence[Sequence[str]]


def read(row: int) -> str:
    return f"SELECT v FROM t WHERE id = {row}"


def write(row: int) -> str:
    return f"UPDATE t SET v = v - 10 WHERE id = {row}"


RING = [[SERIALIZABLE, read(i % 3 + 1), write(i), "COMMIT"] for i in (1, 2, 3)]
SHORT_RING = [[f"{steps[0]}; {steps[1]}", *steps[2:]] for steps in RING]
WRITE_SKEW = [[SERIALIZABLE, "SELECT sum(v) FROM t", write(i), "COMMIT"] for i in (1, 2)]
LOST_UPDATE = [["BEGIN", read(1), f"UPDATE t SET v = {v} WHERE id = 1", "COMMIT"] for v in (1, 2)]
TRANSFERS = [["BEGIN", read(i), read(i + 2), read(1), write(1), write(i), "COMMIT"] for i in (2, 3)]
AUDIT = [[SERIALIZABLE, "SELECT count(*) FROM t WHERE v < 100", write(i),
          f"INSERT INTO t VALUES ({i + 10}, 0)", read(i), "COMMIT"] for i in (1, 2)]


def runnable_orders(sessions: Sessions) -> Iterator[list[tuple[int, int]]]:
    """For two sessions that both lock row 1.  isolationtester stalls on any other order."""
    locks = [next(i for i, sql in enumerate(steps) if sql.startswith("UPDATE"))
             for steps in sessions]
    total = sum(map(len, sessions))
    for firsts in itertools.combinations(range(total), len(sessions[0])):
        done = [0, 0]
        order: list[tuple[int, int]] = []
        for place in range(total):
            mover = int(place not in firsts)
            other = 1 - mover
            waits = (done[mover] > locks[mover]
                     and locks[other] < done[other] < len(sessions[other])
                     and order.index((other, locks[other])) < order.index((mover, locks[mover])))
            if waits:
                break
            order.append((mover, done[mover]))
            done[mover] += 1
        else:
            yield order


def spec_text(sessions: Sessions, blocking: bool = False) -> str:
    lines = [f"setup {{ {SETUP} }}", "teardown { DROP TABLE t; }"]
    for i, steps in enumerate(sessions):
        lines += [f"session s{i}", *(f"step s{i}_{j} {{ {sql}; }}" for j, sql in enumerate(steps))]
    for order in runnable_orders(sessions) if blocking else ():
        lines.append("permutation " + " ".join(f"s{i}_{j}" for i, j in order))
    return "\n".join(lines) + "\n"


@dataclass(frozen=True)
class Timing:
    seconds: float
    runs: int
    megabytes: int = 0
    blocks: bool = False


@dataclass(frozen=True)
class Contest:
    bench: Bench
    database: Database
    known: dict[str, Timing] = field(default_factory=dict)

    def isolationtester(self, text: str) -> Timing:
        if text in self.known:
            return self.known[text]
        pgxs = Path(ask(self.bench.workspace.pg_config, "--pgxs"))
        began = time.perf_counter()
        printed = subprocess.run(
            [pgxs.parents[1] / "test/isolation/isolationtester", self.database.conninfo],
            input=text, capture_output=True, text=True, check=True).stdout
        self.known[text] = Timing(time.perf_counter() - began,
                                  printed.count("starting permutation"),
                                  blocks="<waiting ...>" in printed)
        return self.known[text]

    def explore(self, name: str, text: str, *options: str) -> Timing:
        """The median of several, each the whole command with its server's start."""
        file = self.bench.workspace.directory / name
        file.write_text(text)
        timings = []
        for _ in range(REPEATS):
            began = time.perf_counter()
            done = subprocess.run(
                ["time", "--quiet", "--format=%M", str(CLIENT), "explore", str(file), "--all",
                 "--format=json", "--pg-config", self.bench.workspace.pg_config, *options],
                capture_output=True, text=True)
            seconds, search = time.perf_counter() - began, json.loads(done.stdout)
            if not search["complete"] and "--max-runs" not in options:
                raise RuntimeError(f"{name}: {search['limits']}")
            timings.append(Timing(seconds, search["runs"], int(done.stderr.split()[-1]) // 1024))
        return sorted(timings, key=lambda timing: timing.seconds)[REPEATS // 2]


def compare_whole_searches(contest: Contest, specs: dict[str, str]) -> None:
    rows = []
    for name, text in specs.items():
        theirs = contest.isolationtester(text)
        ours = contest.explore("whole.spec", text)
        rows.append([name, theirs.runs, f"{theirs.seconds:.1f} s", ours.runs,
                     f"{ours.seconds:.2f} s", f"{theirs.seconds / ours.seconds:.1f}×"])
    print_table("A whole search",
                ["Spec", "Orders", "isolationtester", "Runs", "isolate", "Ratio"], rows)


def compare_rates(contest: Contest, specs: dict[str, str]) -> None:
    rows = []
    for name, text in specs.items():
        theirs = contest.isolationtester(text)
        whole, start = (contest.explore("rate.spec", text, "--no-reduce", "--jobs", "1",
                                        "--max-runs", str(runs))
                        for runs in (MOST_RUNS, OPENING_RUNS))
        rate = (whole.runs - start.runs) / (whole.seconds - start.seconds)
        their_rate = theirs.runs / theirs.seconds
        rows.append([name, "yes" if theirs.blocks else "no", whole.runs, f"{their_rate:.0f}",
                     f"{rate:.0f}", f"{rate / their_rate:.1f}×",
                     f"{whole.runs / whole.seconds / their_rate:.1f}×"])
    print_table(f"Runs a second with --no-reduce --jobs 1, after the first {OPENING_RUNS}",
                ["Spec", "Blocks", "Runs", "isolationtester", "isolate", "Ratio", "Whole command"],
                rows)


def increments(rows: Sequence[int]) -> str:
    steps = [{"session": f"S{i}", **step} for i, row in enumerate(rows) for step in (
        {"sql": "BEGIN"}, {"sql": read(row), "into": "v"},
        {"sql": f"UPDATE t SET v = :v + 1 WHERE id = {row}"}, {"sql": "COMMIT"})]
    return json.dumps({"setup": SETUP, "steps": steps})


def compare_crowds(contest: Contest, seconds_a_run: float) -> None:
    rows = []
    for name, text in (("five on one row", increments([1] * 5)),
                       ("eight on separate rows", increments(range(1, 9)))):
        ours = contest.explore("crowd.json", text)
        rows.append([name, ours.runs, f"{ours.seconds:.2f} s",
                     f"{ours.seconds / seconds_a_run:.0f}", f"{ours.megabytes} MB"])
    print_table("Sessions that read a row and write it back plus one",
                ["Sessions", "Runs", "Time", "In isolationtester's blocking runs", "Peak memory"],
                rows)


def large_set_up(rows: int) -> str:
    setup = f"""CREATE TABLE t (id serial PRIMARY KEY, v int, s text);
        INSERT INTO t (v, s) SELECT 0, md5(i::text) FROM generate_series(1, {rows}) i"""
    steps = [{"session": f"S{i}", "sql": sql} for i in range(3) for sql in (
        "BEGIN", f"UPDATE t SET v = v + {i} WHERE id = 1", read(1), "COMMIT")]
    return json.dumps({"setup": setup, "steps": steps})


def large_cascade(rows: int) -> str:
    setup = f"""CREATE TABLE p (id int PRIMARY KEY);
        INSERT INTO p SELECT generate_series(1, {rows});
        CREATE TABLE c (id serial PRIMARY KEY, p int REFERENCES p ON DELETE CASCADE);
        CREATE INDEX ON c (p); INSERT INTO c (p) SELECT id FROM p, generate_series(1, 2)"""
    steps = [("A", "DELETE FROM p"), ("B", "SELECT count(*) FROM c"),
             *[("B", "SELECT 1")] * 18]
    return json.dumps({"setup": setup, "steps": [{"session": session, "sql": sql}
                                                 for session, sql in steps]})


def compare_sizes(contest: Contest) -> None:
    rows = []
    for name, make, most in (("set-up", large_set_up, 400_000), ("cascade", large_cascade, 8000)):
        most //= 10 if contest.bench.quick else 1
        for size in most // 4, most // 2, most:
            whole, start = (contest.explore("large.json", make(size), "--no-reduce", "--jobs", "1",
                                            "--max-runs", str(runs)) for runs in (300, 1))
            each = (whole.seconds - start.seconds) / (whole.runs - start.runs)
            rows.append([name, size, f"{start.seconds:.2f} s", f"{each * 1000:.1f} ms"])
    print_table("Large tables", ["Scenario", "Rows", "Up to the first run", "Each further run"],
                rows)


def time_requests(contest: Contest) -> None:
    rows = []
    for sessions, statements, meet in ((2, 60, True), (4, 30, True), (4, 30, False)):
        ours = contest.explore("requests.json", traffic.checkouts(sessions, statements, meet))
        rows.append([sessions, statements, "on one row" if meet else "nowhere", ours.runs,
                     f"{ours.seconds:.2f} s"])
    print_table("Requests of an ORM, with serial ids and timestamps",
                ["Sessions", "Statements each", "They meet", "Runs", "Time"], rows)


def run(bench: Bench) -> None:
    with bench.workspace.cluster(extension=False) as cluster:
        contest = Contest(bench, cluster.create_database())
        if bench.specs:
            given = {path.stem: path.read_text() for path in bench.specs}
            compare_whole_searches(contest, given)
            compare_rates(contest, given)
            return
        lost_update = spec_text(LOST_UPDATE, blocking=True)
        compare_whole_searches(contest, {
            "ring of three, SERIALIZABLE": spec_text(SHORT_RING if bench.quick else RING),
            "two audits": spec_text(AUDIT)})
        compare_rates(contest, {
            "ring of three": spec_text(SHORT_RING), "two audits": spec_text(AUDIT),
            "write skew": spec_text(WRITE_SKEW),
            "two transfers": spec_text(TRANSFERS, blocking=True), "lost update": lost_update})
        theirs = contest.isolationtester(lost_update)
        compare_crowds(contest, theirs.seconds / theirs.runs)
        time_requests(contest)
        compare_sizes(contest)
