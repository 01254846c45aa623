/*
 * rows.h
 *    Each kind of row that an engine reads, with its members, whose names are also those
 *    in JSON.  extension/api says what each means.  An OWN member is the client's: it is
 *    neither read nor printed.
 *
 * This has no guard: recording.h includes it to make the structs, and recording.c to
 * describe them to the code that fills, frees and prints any row.
 */
/* clang-format off */

ROW(Summary,
    FIELD(Summary, BOOLEAN, complete)
    FIELD(Summary, TEXTS, gaps))

ROW(Transaction,
    FIELD(Transaction, TEXT, name)
    FIELD(Transaction, TEXT, session)
    FIELD(Transaction, TEXT, status)
    FIELD(Transaction, TEXT, isolation)
    FIELD(Transaction, TEXT, sqlstate)
    FIELD(Transaction, INT, first_step)
    FIELD(Transaction, INT, last_step)
    FIELD(Transaction, INT, commit_position)
    FIELD(Transaction, INT, serial_position))

ROW(Statement,
    FIELD(Statement, INT, id)
    FIELD(Statement, TEXT, transaction)
    FIELD(Statement, INT, step)
    FIELD(Statement, INT, parent)
    FIELD(Statement, TEXT, cause)
    FIELD(Statement, TEXT, sql)
    FIELD(Statement, INT, snapshot_step)
    FIELD(Statement, TEXTS, sees))

ROW(Read,
    FIELD(Read, INT, statement)
    FIELD(Read, TEXT, transaction)
    FIELD(Read, INT, step)
    FIELD(Read, TEXT, table)
    FIELD(Read, TEXT, plan)
    FIELD(Read, TEXT, predicate)
    FIELD(Read, TEXTS, columns)
    FIELD(Read, BOOLEAN, certain)
    FIELD(Read, INT, rows_returned))

ROW(Version,
    FIELD(Version, INT, row)
    FIELD(Version, TEXT, table)
    FIELD(Version, TEXT, key)
    FIELD(Version, INT, version)
    FIELD(Version, INT, previous)
    FIELD(Version, TEXT, operation)
    FIELD(Version, TEXT, transaction)
    FIELD(Version, INT, step)
    FIELD(Version, TEXT, state)
    FIELD(Version, TEXTS, columns)
    FIELD(Version, TEXTS, values)
    FIELD(Version, TEXTS, changed)
    FIELD(Version, INT, undone_step))

ROW(Visibility,
    FIELD(Visibility, INT, statement)
    FIELD(Visibility, TEXT, transaction)
    FIELD(Visibility, INT, step)
    FIELD(Visibility, INT, row)
    FIELD(Visibility, INT, version)
    FIELD(Visibility, BOOLEAN, seen)
    FIELD(Visibility, TEXT, reason))

ROW(Edge,
    FIELD(Edge, INT, id)
    FIELD(Edge, TEXT, from)
    FIELD(Edge, TEXT, to)
    FIELD(Edge, TEXT, kind)
    FIELD(Edge, BOOLEAN, predicate)
    FIELD(Edge, BOOLEAN, certain)
    FIELD(Edge, BOOLEAN, guarded)
    FIELD(Edge, BOOLEAN, provisional)
    FIELD(Edge, INT, row)
    FIELD(Edge, TEXT, table)
    FIELD(Edge, TEXT, key)
    FIELD(Edge, INT, from_step)
    FIELD(Edge, INT, to_step)
    FIELD(Edge, INT, step)
    FIELD(Edge, TEXT, explanation))

/* An anomaly or a note. */
ROW(Finding,
    FIELD(Finding, TEXT, code)
    FIELD(Finding, TEXT, name)
    FIELD(Finding, BOOLEAN, certain)
    FIELD(Finding, TEXTS, cycle)
    FIELD(Finding, INTS, edges) /* their ids */
    FIELD(Finding, TEXT, table)
    FIELD(Finding, TEXT, key)
    FIELD(Finding, INT, step)
    FIELD(Finding, TEXT, explanation)
    FIELD(Finding, BOOLEAN, by_session) /* a cycle only among whole sessions */
    OWN(BOOLEAN, harmless) /* a note that was an anomaly until a serial order matched */
    OWN(INT, stale_write)) /* in an anomaly that was a note, what wrote from the stale read */

/* A serialization failure. */
ROW(Failure,
    FIELD(Failure, TEXT, transaction)
    FIELD(Failure, INT, step)
    FIELD(Failure, TEXT, kind)
    FIELD(Failure, TEXTS, transactions)
    FIELD(Failure, TEXT, pivot)
    FIELD(Failure, BOOLEAN, needed)
    FIELD(Failure, TEXT, lock_granularity)
    FIELD(Failure, TEXT, plan)
    FIELD(Failure, TEXT, explanation))

/* A lock or a request for one. */
ROW(Lock,
    FIELD(Lock, INT, id) /* from 1 */
    FIELD(Lock, TEXT, session)
    FIELD(Lock, TEXT, transaction)
    FIELD(Lock, TEXT, kind)
    FIELD(Lock, TEXT, granularity)
    FIELD(Lock, TEXT, table)
    FIELD(Lock, TEXT, index) /* along which it lies; with no key, after the last entry */
    FIELD(Lock, TEXT, key)
    FIELD(Lock, INT, row)
    FIELD(Lock, TEXT, target)
    FIELD(Lock, TEXT, mode)
    FIELD(Lock, BOOLEAN, granted)
    FIELD(Lock, INT, step) /* that took it or asks for it; 0 if none did, NONE if the last sent */
    FIELD(Lock, TEXT, sentence)

    /* These hold only for the reading that it came in. */
    FIELD(Lock, INT, queue_position)
    FIELD(Lock, INTS, blocked_by) /* ids */
    FIELD(Lock, INT, pid))

ROW(Plan,
    FIELD(Plan, INT, statement)
    FIELD(Plan, INT, step)
    FIELD(Plan, BOOLEAN, nested)
    FIELD(Plan, TEXT, text))
