"""Judges a run of a random program by running its sessions one at a time on a plain server.

It works out variables and conditions itself. Of isolate's trace it reads only what the server
answered to each step, and the final rows.
"""

import enum
import itertools
import re
from collections import Counter

import psycopg2

from .random_programs import ROWS, SCHEMA, TABLES, TICKET_TABLES

CONFLICTS = {"40001", "40P01"}


class Verdict(enum.Enum):
    SERIAL = "a serial order gives the same results and tables"
    REFUSED = "none does, but perhaps only because a statement was refused or read again"
    HARMED = "no serial order gives this"
    UNKNOWN = "a deadlock ended a part of a unit"


def _as_text(rows):
    return [tuple(None if value is None else str(value) for value in row) for row in rows]


def _comparable(sessions, answers, tables):
    """Names each ticket after the step that drew it. An answer is (SQLSTATE, tag, rows) or None."""
    steps = [((name, number), one.sql, answers[name][number])
             for name in sorted(sessions) for number, one in enumerate(sessions[name])]
    tickets = {str(answer[2][0][0]): place for place, sql, answer in steps
               if sql.endswith("returning ticket") and answer and answer[2]}

    def rows_of(rows, has_tickets, ordered=False):
        rows = [(tickets[row[0]], *row[1:]) if has_tickets else row for row in _as_text(rows)]
        return rows if ordered else Counter(rows)

    return ([answer and (*answer[:2], rows_of(answer[2], "select ticket" in sql
                                              or "returning ticket" in sql, "order by" in sql))
             for _, sql, answer in steps],
            {table: rows_of(tables[table], table in TICKET_TABLES) for table in TABLES})


def _wrote(one, answer):
    return bool(answer and not answer[0] and (
        one.sql.startswith("with") or re.match(r"(INSERT 0|UPDATE|DELETE) [1-9]", answer[1])))


def _was_refused_or_locked(one, answer):
    return bool(answer and (answer[0] == "23505" or " for " in one.sql
                            or answer[1] in ("UPDATE 0", "DELETE 0", "INSERT 0 0")))


class Oracle:
    def __init__(self, database):
        self._session = database.session()
        self._conditions = database.session()
        self._session.execute(SCHEMA)

    def _answer(self, one, variables):
        def bound(sql):
            return re.sub(r"(?<!:):(\w+)", r"%(\1)s", sql)

        if one.when and not self._conditions.value("select " + bound(one.when), variables):
            return None
        try:
            rows = self._session.execute(bound(one.sql), variables)
            answer = (None, self._session.tag, rows)
        except psycopg2.Error as error:
            answer = (error.pgcode, None, [])
        count = (answer[1] or "").rpartition(" ")[2]
        variables.update(zip(one.into, answer[2][0] if answer[2] else itertools.repeat(None)),
                         sqlstate=answer[0] or "00000",
                         row_count=int(count) if count.isdigit() else 0)
        return answer

    def _serial_outcomes(self, sessions):
        for order in itertools.permutations(sessions):
            self._session.execute("".join(f"delete from {table};" for table in TABLES) + ROWS)
            answers = {}
            for name in order:
                variables = {variable: None for one in sessions[name] for variable in one.into}
                answers[name] = [self._answer(one, variables) for one in sessions[name]]
            yield _comparable(sessions, answers,
                              {table: self._session.execute(f"table {table}") for table in TABLES})

    def _tables_are_serial(self, sessions, answers, tables):
        """An operation that wrote nothing may have given up, and so may be left out."""
        idle = [(name, number) for name, steps in sessions.items()
                for number in {one.operation for one in steps} - {-1}
                if not any(_wrote(one, answer) for one, answer in zip(steps, answers[name])
                           if one.operation == number)]
        for count in range(len(idle) + 1):
            for left_out in itertools.combinations(idle, count):
                rest = {name: [type(one)(one.sql, when="false")
                               if (name, one.operation) in left_out else one for one in steps]
                        for name, steps in sessions.items()}
                if any(tables == outcome[1] for outcome in self._serial_outcomes(rest)):
                    return True
        return False

    def judge(self, program, trace):
        answers = {name: [] for name in program.sessions}
        for name, sent in zip(program.turns, trace["steps"], strict=True):
            answers[name].append(None if sent["state"] == "skipped"
                                 else (sent["sqlstate"], sent["tag"], sent["rows"]))
        sessions = {name: steps for name, steps in program.sessions.items()
                    if steps[-1].sql != "commit" or answers[name][-1][1] == "COMMIT"}
        sent = [pair for name in sessions for pair in zip(sessions[name], answers[name])]
        if any(answer and answer[0] in CONFLICTS for _, answer in sent):
            return Verdict.UNKNOWN

        seen = _comparable(sessions, answers, trace["tables"])
        if seen in self._serial_outcomes(sessions):
            return Verdict.SERIAL
        if (any(_was_refused_or_locked(*pair) for pair in sent)
                and self._tables_are_serial(sessions, answers, seen[1])):
            return Verdict.REFUSED
        return Verdict.HARMED
