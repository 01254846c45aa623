"""isolate's verdicts on random programs, against those of an oracle that shares none of its code.

ISOLATE_SEEDS=1000:6000 tries other seeds. A failure names a file that "isolate run" replays.
"""

from collections import Counter

from harness import SEEDS
from harness.oracle import Oracle, Verdict
from harness.random_programs import OPERATIONS, generate
from harness.scenario import traces_of_many

ALLOWED = {
    Verdict.SERIAL: {"nothing", "note"},
    Verdict.REFUSED: {"note", "anomaly"},
    Verdict.HARMED: {"anomaly"},
    Verdict.UNKNOWN: {"nothing", "note", "anomaly"},
}


def test_harm_is_an_anomaly_and_a_serial_outcome_is_none(isolate, make_server, tmp_path):
    oracle = Oracle(make_server(extension=False).create_database())
    programs = {tmp_path / f"{seed}.yaml": generate(seed) for seed in SEEDS}
    faults, pairs = [], Counter()
    for file, program, trace in traces_of_many(isolate, programs, faults):
        verdict = oracle.judge(program, trace)
        reported = "anomaly" if trace["anomalies"] else "note" if trace["notes"] else "nothing"
        pairs[verdict, reported] += 1
        if reported not in ALLOWED[verdict]:
            faults.append(f"{file}: {reported}, though {verdict.value}")
    print({f"{verdict.name}, {reported}": count for (verdict, reported), count in pairs.items()})
    assert not faults, "\n".join(faults)
    # Each kind of case must have come up, or its law was not tried.
    assert {(Verdict.SERIAL, "nothing"), (Verdict.REFUSED, "note"),
            (Verdict.HARMED, "anomaly")} <= set(pairs)
    assert set().union(*(program.operations for program in programs.values())) == set(OPERATIONS)
