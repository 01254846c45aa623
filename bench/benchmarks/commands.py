"""Each command on a small scenario, and on four that are large in one way each.

They run on PostgreSQL, and then on MariaDB, or on the server that MYSQLD names."""

import os
import statistics
import subprocess
import time
from collections.abc import Sequence
from itertools import zip_longest

from ..common import CLIENT, Bench, print_table

REPEAT_SECONDS = 1  # a command that takes longer is timed once

# Each with its options, and the status that shows it to have done its work.
COMMANDS: dict[str, tuple[list[str], int]] = {
    "run": ([], 1), "step": ([], 1), "matrix": ([], 0),
    "diff": (["--isolation", "serializable"], 1),
    "explore": (["--all"], 1), "shrink": ([], 1), "fix": ([], 0)}


def table(name: str, rows: int) -> str:
    values = ", ".join(f"({n}, 'owner {n}', 100)" for n in range(1, rows + 1))
    return (f"CREATE TABLE {name} (id int PRIMARY KEY, owner varchar(20), cents int NOT NULL);\n"
            f"INSERT INTO {name} VALUES {values};\n")


def withdrawal(name: str, row: int) -> list[str]:
    return [f"SELECT cents FROM {name} WHERE id = {row}",
            f"UPDATE {name} SET cents = 90 WHERE id = {row}"]


def scenario(setup: str, transactions: Sequence[Sequence[str]]) -> str:
    """The sessions take turns.  Those that share a row lose an update."""
    programs = [[f"{sql}; -- T{number}\n" for sql in ("BEGIN", *body, "COMMIT")]
                for number, body in enumerate(transactions, 1)]
    return setup + "".join(step for turn in zip_longest(*programs, fillvalue="") for step in turn)


def inputs() -> dict[str, str]:
    shared = withdrawal("account", 1)
    return {
        "8 steps": scenario(table("account", 3), [shared] * 2),
        "80 steps": scenario(table("account", 40), [
            [*(sql for row in range(first, first + 18) for sql in withdrawal("account", row)),
             *shared] for first in (2, 20)]),
        "8 sessions": scenario(table("account", 8),
                               [withdrawal("account", row) for row in (1, 1, 2, 2, 3, 4, 5, 6)]),
        "10,000 rows": scenario(table("account", 10_000), [
            ["SELECT count(*) FROM account WHERE owner LIKE 'owner 1%'", *shared],
            ["UPDATE account SET owner = upper(owner) WHERE id > 9000", *shared]]),
        "30 tables": scenario(
            "".join(table(name, 3) for name in ["account", *(f"other{i}" for i in range(29))]),
            [[*withdrawal(f"other{i}", 1), *shared] for i in (0, 28)])}


def measure(bench: Bench, server: list[str], command: str, text: str) -> str:
    options, status = COMMANDS[command]
    file = bench.workspace.directory / "scenario.sql"
    file.write_text(text)
    times: list[float] = []
    while len(times) < (1 if bench.quick else 3) and sum(times) < REPEAT_SECONDS:
        began = time.perf_counter()
        done = subprocess.run(
            [str(CLIENT), command, str(file), *server, *options],
            input="next\n" * text.count("--"), capture_output=True, text=True)
        times.append(time.perf_counter() - began)
        if done.returncode != status:
            raise RuntimeError(f"{command} ended with {done.returncode}:\n{done.stderr}{text}")
    return f"{statistics.median(times):.2f} s"


def run(bench: Bench) -> None:
    scenarios = inputs()
    mysqld = os.environ.get("MYSQLD")
    for server in (["--pg-config", bench.workspace.pg_config],
                   ["--mysqld", mysqld] if mysqld else ["--engine", "mariadb"]):
        measure(bench, server, "run", scenarios["8 steps"])  # caches its data directory
        print_table(f"Whole commands with {' '.join(server)}, each with its server's start",
                    ["Command", *scenarios],
                    [[" ".join([command, *options]),
                      *(measure(bench, server, command, text) for text in scenarios.values())]
                     for command, (options, _) in COMMANDS.items()])
