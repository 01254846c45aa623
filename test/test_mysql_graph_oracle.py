"""Random schedules on MySQL, judged on a second server.

There each schedule is run again with no observer, and its transactions in every serial order.
ISOLATE_SEEDS=0:2000 runs more of them, and -s prints the counts.
"""

import itertools
import json
import subprocess
import time
from collections import Counter

import pytest

from harness import SEEDS
from harness.mysql_schedules import generate
from harness.plain_mysql import Client, plain_mysql
from harness.scenario import LOST_UPDATE, codes, trace_of
from harness.session import TIMEOUT_SECONDS

pytestmark = pytest.mark.both_products

DEADLOCK = ("error", 1213)
BATCH = 250


def answer_of(step):
    if step["error_number"]:
        return "error", step["error_number"]
    if step["columns"]:
        return "rows", sorted(step["rows"], key=repr)
    count = step["tag"].split()[-1]
    return "count", int(count) if count.isdigit() else 0


class Oracle:
    def __init__(self, path):
        self.admin, self.purge_guard = Client(path), Client(path)
        self.sessions = {name: Client(path) for name in ("T1", "T2", "T3")}
        self.setup = None

    def load(self, schedule, trace, emptying):
        self.admin.execute("set foreign_key_checks = 0",
                           *(f"{emptying} {name}" for name in trace["tables"]),
                           *(sql for sql in schedule.setup if sql.startswith("insert")),
                           "set foreign_key_checks = 1")

    def set_up(self, schedule, trace):
        """A deleted record would split a gap until it is purged, so the tables are truncated."""
        self.purge_guard.execute("rollback")
        if schedule.setup == self.setup:
            self.load(schedule, trace, "truncate")
        else:
            self.admin.execute("drop database if exists plain", "create database plain",
                               "use plain", *schedule.setup)
            for client in self.sessions.values():
                client.execute("use plain")
        self.setup = schedule.setup
        self.purge_guard.execute("start transaction with consistent snapshot")

    def tables(self, trace):
        return {name: self.admin.execute(f"select * from {name}") for name in trace["tables"]}

    def comes_to_wait(self, client):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while client.id not in self.admin.waiting():
            if time.monotonic() > deadline or client.has_answer(0.002):
                return False
        return True

    def repeat(self, schedule, trace):
        """The first way in which the schedule goes otherwise with no observer, or None."""
        busy = {}
        try:
            for event in [*trace["events"], None]:
                if event is None or event["event"] == "sent":
                    for client, number in busy.items():
                        if not self.comes_to_wait(client):
                            return f"step {number} does not wait"
                if event is None:
                    break
                step = trace["steps"][event["step"] - 1]
                client = self.sessions[step["session"]]
                if event["event"] == "sent":
                    client.send(step["sql"])
                    busy[client] = step["number"]
                elif event["event"] == "ended":
                    if not client.has_answer(TIMEOUT_SECONDS):
                        return f"step {step['number']} waits"
                    del busy[client]
                    if (answer := client.answer()) != answer_of(step):
                        return f"step {step['number']} gives {answer}"
        finally:
            for client in busy:
                self.admin.execute(f"kill query {client.id}")
                client.answer()
            for client in self.sessions.values():
                while client.ask("rollback")[0] == "error":
                    pass
        return None if self.tables(trace) == final_tables(trace) else "the tables differ"

    def is_serializable(self, schedule, trace):
        """Each order is run in one transaction, and rolled back."""
        self.load(schedule, trace, "delete from")
        for order in itertools.permutations(committed(trace)):
            self.admin.execute("begin")
            fits = all(self.admin.ask(step["sql"]) == answer_of(step)
                       for steps in order for step in steps)
            fits = fits and self.tables(trace) == final_tables(trace)
            self.admin.execute("rollback")
            if fits:
                return True
        return False


def final_tables(trace):
    return {name: sorted(rows, key=repr) for name, rows in trace["tables"].items()}


def committed(trace):
    """The steps of each committed transaction, going by their text and answers alone."""
    transactions = []
    for session in trace["sessions"]:
        steps = None
        for step in trace["steps"]:
            word, answer = step["sql"].strip(";"), step["session"] == session and answer_of(step)
            if not answer or word.startswith("set "):
                continue
            if word == "commit" and steps:
                transactions.append(steps)
            if word in ("begin", "commit", "rollback") or answer == DEADLOCK:
                steps = [] if word == "begin" else None
            elif steps is not None:
                steps.append(step)
            elif answer[0] != "error" and "savepoint" not in word:
                transactions.append([step])
    return transactions


@pytest.fixture(scope="module")
def plain(mysql_product):
    with plain_mysql(mysql_product) as path:
        yield path


def runs(isolate, mysql, directory):
    """Those with one set-up come together, so that they share a shadow."""
    seeds = sorted(SEEDS, key=lambda seed: generate(seed).setup)
    for start in range(0, len(seeds), BATCH):
        schedules = {directory / f"{seed}.sql": generate(seed) for seed in seeds[start:][:BATCH]}
        for file, schedule in schedules.items():
            file.write_text(schedule.text())
        done = subprocess.run(isolate.command("run", *mysql, *schedules, "--format", "json"),
                              stdout=subprocess.PIPE, timeout=1800)
        yield from zip(schedules, schedules.values(), json.loads(done.stdout)["scenarios"],
                       strict=True)


def test_random_schedules_are_judged_rightly_and_not_disturbed(isolate, mysql, plain, tmp_path):
    oracle = Oracle(plain)
    faults, gaps, counts = [], [], Counter()
    for file, schedule, trace in runs(isolate, mysql, tmp_path):
        if trace["error"]:
            faults.append(trace["error"])
            continue
        found = [each["code"] for each in trace["anomalies"]]
        notes = [each for each in trace["notes"] if not each.get("by_session")]
        counts.update(["runs", *set(found)])
        counts["waits"] += any(step["blocked"] for step in trace["steps"])
        oracle.set_up(schedule, trace)

        # Of waiters that are let go together, the server picks which goes first.
        if any(step["raced"] for step in trace["steps"]):
            counts["raced"] += 1
        elif difference := oracle.repeat(schedule, trace):
            faults.append(f"{file}: with no observer, {difference}")
        if not trace["complete"]:
            gaps.append(f"{file}: {trace['gaps']}")
        elif oracle.is_serializable(schedule, trace):
            counts["serializable by value, yet an anomaly"] += bool(found)
        else:
            counts["not serializable"] += 1
            counts["not serializable, with only a note"] += not found
            if trace["replayed"] or not (found or notes):
                faults.append(f"{file}: an anomaly was missed")
    print(dict(counts), *gaps, *faults, sep="\n")
    assert not faults
    assert len(gaps) <= max(1, len(SEEDS) // 200)
    assert counts["not serializable"] > 0 and counts["waits"] > 0


def test_the_shadow_needs_no_setting_of_the_private_server(isolate, plain):
    """By default, MySQL's binary log keeps an ordinary account from making triggers."""
    trace = trace_of(isolate, LOST_UPDATE, "-d", f"mysql://root@/?socket={plain}", status=1)
    assert (trace["gaps"], codes(trace["anomalies"])) == ([], ["P4"])
