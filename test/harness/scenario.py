"""Scenarios for the client's tests, and a way to run one and read its trace."""

import json
import time

from .session import POLL_SECONDS, TIMEOUT_SECONDS

# Two lines, so that the first step of a scenario that starts with it is on line 3.
TABLE = "create table t (id int primary key, n int);\ninsert into t values (1, 10), (2, 20);\n"

LOST_UPDATE = TABLE + """\
begin; -- T1
begin; -- T2
select n from t where id = 1; -- T1
select n from t where id = 1; -- T2
update t set n = 11 where id = 1; -- T1
update t set n = 12 where id = 1; -- T2 blocks
commit; -- T1
commit; -- T2
"""

DEADLOCK = TABLE + """\
begin; update t set n = 1 where id = 1; -- T1
begin; update t set n = 2 where id = 2; -- T2
update t set n = 1 where id = 2; -- T1 blocks
update t set n = 2 where id = 1; -- T2 blocks, error 40P01
rollback; -- T2
commit; -- T1
"""


def traces(done):
    """The scenarios of a finished "isolate run --format json"."""
    assert done.stdout, done.stderr
    return json.loads(done.stdout)["scenarios"]


def trace_of(isolate, text, *options, status=0):
    done = isolate("run", "-", "--format", "json", *options, input=text)
    assert done.returncode == status, done.stderr + done.stdout
    (trace,) = traces(done)
    return trace


def traces_of_many(isolate, generated, faults, batch=50):
    """`generated` maps files to what has their text(). A run with no verdict goes to `faults`."""
    files = list(generated)
    for some in (files[start:start + batch] for start in range(0, len(files), batch)):
        for file in some:
            file.write_text(generated[file].text())
        done = isolate("run", *some, "--format", "json", timeout=600)
        for file, trace in zip(some, traces(done), strict=True):
            if trace["complete"]:
                yield file, generated[file], trace
            else:
                faults.append(f"{file}: {trace['error'] or trace['gaps']}")


def write_all(directory, *texts):
    paths = [directory / f"{number:03}.sql" for number in range(len(texts))]
    for path, text in zip(paths, texts):
        path.write_text(text)
    return paths


def codes(findings):
    return [finding["code"] for finding in findings]


def eventually(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(POLL_SECONDS)
    return value
