"""An application that sends its arguments in order, and connects as the PG* variables say.

"a: SQL" runs on session a, "a& SQL" must wait for a lock, and "a! SQL" must fail.
"a$ [SQL, [[TYPE OID, TEXT], ...]]", in JSON, binds parameters on the server.
"a@ NAME" connects session a anew, to that database.
"""

import ctypes
import json
import sys

import psycopg2

from harness.session import Session


def bind(session, sql, parameters):
    """psycopg2 splices its parameters into the text, so this goes to libpq itself."""
    libpq = ctypes.CDLL("libpq.so.5")
    libpq.PQexecParams.restype = ctypes.c_void_p
    count = len(parameters)
    types = (ctypes.c_uint * count)(*(oid for oid, _ in parameters))
    texts = (ctypes.c_char_p * count)(*(text and text.encode() for _, text in parameters))
    result = libpq.PQexecParams(ctypes.c_void_p(session._connection.pgconn_ptr), sql.encode(),
                                count, types, texts, None, None, 0)
    assert libpq.PQresultStatus(ctypes.c_void_p(result)) == 2, "expected rows"


sessions = {}
waiting = set()
for step in sys.argv[1:]:
    name, mark, sql = step[0], step[1], step[3:]
    if mark == "@":
        if name in sessions:
            sessions[name].close()
        sessions[name] = Session(f"application_name=scripted dbname='{sql}'")
        continue
    if name not in sessions:
        sessions[name] = Session("application_name=scripted")
    if name in waiting:
        waiting.remove(name)
        sessions[name].finish()
    if mark == "$":
        bind(sessions[name], *json.loads(sql))
        continue
    if mark == "&":
        waiting.add(name)
        sessions[name].block(sql)
        continue
    try:
        sessions[name].execute(sql)
    except psycopg2.Error:
        if mark != "!":
            raise
    else:
        assert mark != "!", f"{sql} did not fail"
