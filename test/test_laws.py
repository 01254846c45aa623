"""Two laws that hold of any schedule, tried on random ones.

ISOLATE_SEEDS=1000:5000 tries other seeds. A failure names a file that "isolate run" replays.
"""

import itertools
import json
from collections import Counter

import psycopg2

from harness import SEEDS
from harness.scenario import traces_of_many
from harness.schedules import FAMILIES, generate

CONFLICTS = {"40001", "40P01"}
IN_FAILED_TRANSACTION = "25P02"
UNIQUE_VIOLATION = "23505"


def runs(isolate, directory, faults, level=None):
    """Each seed's file, schedule and trace. A run that has no verdict is added to `faults`."""
    schedules = {directory / f"{seed}.sql": generate(seed, level) for seed in SEEDS}
    return traces_of_many(isolate, schedules, faults)


def committed_steps(schedule, trace):
    """The steps of each transaction whose COMMIT succeeded."""
    steps = {}
    for (name, _), step in zip(schedule.steps, trace["steps"], strict=True):
        steps.setdefault(name, []).append(step)
    return {name: own for name, own in steps.items() if own[-1]["tag"] == "COMMIT"}


def without_conflicts(steps):
    """No serial order has a serialization failure or a deadlock, or the errors that follow one."""
    spoiled = False
    for step in steps:
        spoiled = step["sqlstate"] in CONFLICTS or (
            spoiled and step["sqlstate"] == IN_FAILED_TRANSACTION)
        if not spoiled:
            yield step


def bag(rows):
    return Counter(tuple(None if value is None else str(value) for value in row) for row in rows)


def outcome(session, sql):
    try:
        rows = session.execute(sql)
    except psycopg2.Error as error:
        return error.pgcode
    as_text = {True: "t", False: "f"}
    return session.tag, bag([as_text[v] if isinstance(v, bool) else v for v in row] for row in rows)


def replay_difference(session, schedule, trace):
    """The first way in which the reported serial order differs from the run, or None."""
    steps = committed_steps(schedule, trace)
    order = trace["serial_order"] or []
    if sorted(order) != sorted(steps):
        return f"the order is {order}, but {sorted(steps)} committed"
    session.execute(f"rollback; drop schema public cascade; create schema public; {schedule.setup}")
    for step in without_conflicts(step for name in order for step in steps[name]):
        recorded = step["sqlstate"] or (step["tag"], bag(step["rows"]))
        if (replayed := outcome(session, step["sql"])) != recorded:
            return f"step {step['number']} gave {recorded}, but {replayed} in the order {order}"
    for table, rows in trace["tables"].items():
        if (replayed := bag(session.execute(f"table only {table}"))) != bag(rows):
            return f"{table} ended as {rows}, but as {list(replayed)} in the order {order}"
    return None


def has_cycle(trace):
    return bool(trace["anomalies"] or trace["notes"])


def test_with_no_cycle_the_serial_order_replays_to_the_same_results(isolate, make_server, tmp_path):
    plain = make_server(extension=False).create_database().session()
    faults, replayed, cycles = [], Counter(), 0
    for file, schedule, trace in runs(isolate, tmp_path, faults):
        cycles += has_cycle(trace)
        if has_cycle(trace) and not trace["serial_order"]:
            continue
        replayed[schedule.family] += 1
        if difference := replay_difference(plain, schedule, trace):
            faults.append(f"{file}: {difference}")
    print(f"{replayed.total()} replayed, {cycles} with a cycle")
    assert not faults, "\n".join(faults)
    # The law would hold trivially if everything had a cycle, or if no transactions ever met.
    assert set(replayed) == set(FAMILIES)
    assert 0 < cycles < len(SEEDS) / 2


def test_the_replay_refuses_every_order_of_a_lost_update(isolate, database):
    schedule = generate(0)
    schedule.steps = [
        ("T1", "begin"), ("T1", "select n from item where id = 1"),
        ("T2", "begin"), ("T2", "update item set n = 11 where id = 1"), ("T2", "commit"),
        ("T1", "update item set n = 12 where id = 1"), ("T1", "commit")]
    result = isolate("run", "-", "--format", "json", input=schedule.text())
    [trace] = json.loads(result.stdout)["scenarios"]
    session = database.session()
    for order, complaint in (["T1", "T2"], "item ended as"), (["T2", "T1"], "step 2 gave"):
        trace["serial_order"] = order
        assert replay_difference(session, schedule, trace).startswith(complaint)


def learned_from_a_key_check(steps):
    """SERIALIZABLE takes no SIRead lock for a unique check, and relies on the write to conflict.

    So what a check revealed goes untracked if that write is undone: that the key was taken, after
    a caught violation, or that it was free, after an insert that a savepoint rolled back.
    """
    return any(step["sqlstate"] == UNIQUE_VIOLATION
               or (step["tag"] == "INSERT 0 1" and after["sql"].startswith("rollback to"))
               for step, after in itertools.pairwise(steps))


def test_serializable_has_no_cycle_but_through_an_undone_key_check(isolate, database, tmp_path):
    session = database.session()
    faults, refusals = [], 0
    for file, schedule, trace in runs(isolate, tmp_path, faults, "serializable"):
        refusals += any(step["sqlstate"] == "40001" for step in trace["steps"])
        excused = {name for name, steps in committed_steps(schedule, trace).items()
                   if learned_from_a_key_check(steps)}
        # SERIALIZABLE promises nothing of several transactions taken as one.
        findings = [finding for finding in trace["anomalies"] + trace["notes"]
                    if not finding["by_session"]]
        # An uncertain cycle that a replay has disproved is none.
        if trace["replayed"] and not replay_difference(session, schedule, trace):
            findings = [finding for finding in findings if finding["certain"]]
        faults += [f"{file}: {finding['code']} {finding['cycle']}"
                   for finding in findings if excused.isdisjoint(finding["cycle"])]
    print(f"{refusals} with a serialization failure")
    assert not faults, "\n".join(faults)
    assert refusals > 0
