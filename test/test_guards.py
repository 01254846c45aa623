"""What makes a stale read a note, and what a failed statement has read.

Each schedule is code as an application or an ORM sends it. The extension alone judges it, as it
does under `isolate record`: once kept whole, and once through the sieve. A model labelled them.
"""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg2
import pytest

from test_faults import wait_for

SETUP = """
CREATE TABLE w (id int PRIMARY KEY, n int, name text, version int);
INSERT INTO w VALUES (1, 0, 'ann', 0), (2, 0, 'bob', 0);
CREATE TABLE log (what text);
CREATE TABLE late (id int UNIQUE DEFERRABLE INITIALLY DEFERRED,
                   owner int REFERENCES w DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE parted (id int PRIMARY KEY, n int) PARTITION BY LIST (id);
CREATE TABLE parted_1 (n int, id int NOT NULL);
ALTER TABLE parted ATTACH PARTITION parted_1 DEFAULT;
INSERT INTO parted VALUES (1, 0);
CREATE TABLE spread (id int, region int, n int) PARTITION BY LIST (region);
CREATE TABLE spread_1 PARTITION OF spread FOR VALUES IN (1);
CREATE TABLE spread_2 PARTITION OF spread DEFAULT;
INSERT INTO spread VALUES (1, 2, 0);
CREATE TABLE event (id int PRIMARY KEY, booked int, capacity int, title text,
                    CHECK (booked <= capacity));
INSERT INTO event VALUES (1, 10, 10, 'gala');
CREATE VIEW named AS SELECT * FROM w WHERE n <= version WITH CHECK OPTION;
CREATE TABLE pair (a int, b int, sum int NOT NULL GENERATED ALWAYS AS (a + b) STORED, c int);
INSERT INTO pair VALUES (2147483647, 0);
CREATE TABLE seat (hall int, place int, who text, UNIQUE (hall, place));
INSERT INTO seat VALUES (1, 1, 'ann'), (1, 2, 'bob');
CREATE TABLE part (id int PRIMARY KEY, owner int REFERENCES w);
CREATE TABLE stay (room int4range, EXCLUDE USING gist (room WITH &&));
INSERT INTO stay VALUES ('[1,5)');
CREATE TABLE line (id int PRIMARY KEY, price int, count int,
                   total int GENERATED ALWAYS AS (price * count) STORED CHECK (total <= 100));
INSERT INTO line VALUES (1, 50, 2);
CREATE TABLE stock (id int PRIMARY KEY, n int, floor int);
INSERT INTO stock VALUES (1, 5, 5);
CREATE FUNCTION keep_floor() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.n < NEW.floor THEN RAISE 'too few'; END IF;
    IF (SELECT n FROM w WHERE id = 2) < NEW.n - 100 THEN RAISE 'too many'; END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER keep_floor AFTER UPDATE ON stock FOR EACH ROW EXECUTE FUNCTION keep_floor();
CREATE TABLE stamped (id int PRIMARY KEY, n int, at timestamptz);
INSERT INTO stamped VALUES (1, 0, now());
CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN NEW.at = clock_timestamp(); RETURN NEW; END $$;
CREATE TRIGGER stamp BEFORE UPDATE ON stamped FOR EACH ROW EXECUTE FUNCTION stamp();
CREATE FUNCTION book() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE event SET booked = booked + 1 WHERE id = 1;
EXCEPTION WHEN check_violation THEN INSERT INTO log VALUES ('waits');
END $$;
CREATE FUNCTION locked_n() RETURNS int LANGUAGE plpgsql AS $$
BEGIN RETURN (SELECT n FROM w WHERE id = 1 FOR UPDATE); END $$;
CREATE FUNCTION performs() RETURNS bool LANGUAGE plpgsql AS $$
BEGIN PERFORM * FROM w WHERE id = 1 FOR UPDATE; RETURN FOUND; END $$;
CREATE FUNCTION drops_n() RETURNS bool LANGUAGE plpgsql AS $$
BEGIN PERFORM locked_n(); RETURN true; END $$;
CREATE FUNCTION keeps_n() RETURNS void LANGUAGE plpgsql AS $$
DECLARE v int; BEGIN SELECT n INTO v FROM w WHERE id = 1 FOR UPDATE; END $$;
CREATE FUNCTION adds(reload bool) RETURNS void LANGUAGE plpgsql STRICT AS $$
DECLARE v int;
BEGIN
    SELECT n INTO v FROM w WHERE id = 1;
    IF reload THEN SELECT n INTO v FROM w WHERE id = 1 FOR UPDATE;
    ELSE PERFORM n FROM w WHERE id = 1 FOR UPDATE; END IF;
    UPDATE w SET n = v + 5 WHERE id = 1;
END $$;
"""

# A loads row 1, and B changes it.
STALE = ["A: SELECT * FROM w WHERE id = 1", "B: UPDATE w SET n = 1, version = 1 WHERE id = 1"]
# A finds no row 3, and B inserts it.
ABSENT = ["A: SELECT * FROM w WHERE id = 3", "B: INSERT INTO w VALUES (3, 10, 'cy', 0)"]
# A finds row 1, and B deletes it.
GONE = ["A: SELECT id FROM w WHERE name = 'ann'", "B: DELETE FROM w WHERE id = 1"]
REFUSED = "A: UPDATE w SET n = 1, version = 1 WHERE id = 1 AND version = 0"
RETRIED = "A: UPDATE w SET n = 2, version = 2 WHERE id = 1 AND version = 1"
IGNORED = "A: INSERT INTO w VALUES (3, 0, 'cy', 0) ON CONFLICT DO NOTHING"
DUPLICATE = "A: INSERT INTO w VALUES (3, 0, 'cy', 0) -- 23505"
UPSERT = "A: INSERT INTO w VALUES (3, 10, 'cy', 0) ON CONFLICT (id) DO UPDATE SET "
LOGS = "A: INSERT INTO log VALUES ('a')"
BOOKS = "A: UPDATE event SET booked = booked + 1 WHERE id = 1 -- 23514"


def locked(*statements, read="SELECT * FROM w WHERE id = 1 FOR UPDATE"):
    return [f"A: {sql}" for sql in ("BEGIN", read, *statements, "COMMIT")]


def relocked(read):
    """A has loaded only n, and writes it after this second read."""
    return ["A: SELECT n FROM w WHERE id = 1", STALE[1],
            *locked("UPDATE w SET n = 5 WHERE id = 1", read=read)]


def prepared(update):
    """As a driver runs it after a few times, with a plan that does not know the values."""
    return ["SET LOCAL plan_cache_mode = force_generic_plan", f"PREPARE u (int) AS {update}"]


def after_failure(failing, change):
    """B makes its change and empties the log; only then does A log its failure."""
    return [failing, "B: BEGIN", f"B: {change}", "B: DELETE FROM log", "B: COMMIT", LOGS]


def joined(*after):
    """A loads a row with its part, B changes both, and A locks the row."""
    return ["A: SELECT * FROM w JOIN stock USING (id) WHERE id = 1", "B: BEGIN", STALE[1],
            "B: UPDATE stock SET n = 6", "B: COMMIT", *locked(*after)]


# The verdict, words that the explanation must have, and the steps.
CASES = {
    "turned away, and gives up": ("note", "kept no write", [*STALE, REFUSED]),
    "locks the row that it had joined, and writes nothing": ("note", "row lock", joined()),
    "locks the row that it had joined, and writes the other": ("anomaly", "", joined(
        "UPDATE stock SET n = 7")),
    "locks the row that it had joined, and writes elsewhere": ("anomaly", "", joined(
        "INSERT INTO log VALUES ('5 left')")),
    "writes, checks by a join, and locks only one of its rows": ("anomaly", "", [
        "A: BEGIN", LOGS, *[step for step in joined() if step != "A: BEGIN"]]),
    "turned away, reloads and retries": ("note", "read the row again", [
        *STALE, REFUSED, STALE[0], RETRIED]),
    "turned away in a transaction that rolls back": ("note", "turned away", [
        *STALE, "A: BEGIN", "A: UPDATE w SET n = 5 WHERE id = 2", REFUSED, "A: ROLLBACK", STALE[0],
        RETRIED]),
    "reads and is turned away in a transaction that rolls back": ("note", "turned away", [
        "A: BEGIN", *STALE, REFUSED, "A: ROLLBACK", STALE[0], RETRIED]),
    "turned away from one row of a batch, and rolls back": ("note", "turned away", [
        *STALE, "A: BEGIN", "A: UPDATE w SET version = 1 WHERE version = 0", "A: ROLLBACK",
        STALE[0], RETRIED]),
    "turned away by a join": ("note", "turned away", [
        *STALE, "A: UPDATE w SET n = 7 FROM (VALUES (1, 0), (9, 0)) v (id, version) "
                "WHERE (w.id, w.version) = (v.id, v.version)", STALE[0], RETRIED]),
    "turned away by a test of xmin": ("note", "turned away", [
        "A: SELECT set_config('seen.xmin', xmin::text, false), n FROM w WHERE id = 1", STALE[1],
        "A: UPDATE w SET n = 7 WHERE id = 1 AND xmin::text = current_setting('seen.xmin')",
        "A: SELECT xmin, n FROM w WHERE id = 1", RETRIED]),
    "turned away by an upsert's condition": ("note", "turned away", [
        *STALE, "A: INSERT INTO w VALUES (1, 7, 'ann', 1) ON CONFLICT (id) "
                "DO UPDATE SET n = excluded.n, version = 1 WHERE w.version = 0",
        STALE[0], RETRIED]),
    "turned away by a merge's condition": ("note", "turned away", [
        *STALE, "A: MERGE INTO w USING (VALUES (1, 0)) v (id, version) ON w.id = v.id "
                "WHEN MATCHED AND w.version = v.version THEN UPDATE SET n = 7", STALE[0], RETRIED]),
    "get or create by a merge": ("note", "turned away", [
        *ABSENT, "A: MERGE INTO w USING (VALUES (3)) v (id) ON w.id = v.id "
                 "WHEN NOT MATCHED THEN INSERT VALUES (3, 0, 'cy', 0)", ABSENT[0], LOGS]),
    "a join that finds no partner for either version": ("anomaly", "lost update", [
        *STALE, "A: UPDATE w SET name = what FROM log WHERE id = 1", STALE[0],
        "A: UPDATE w SET n = 1 WHERE id = 1"]),
    "locks by version, finds nothing, and writes the row": ("anomaly", "never having seen n = 1", [
        *STALE, *locked("UPDATE w SET n = 7 WHERE id = 1",
                        read="SELECT id FROM w WHERE id = 1 AND version = 0 FOR UPDATE")]),
    "locks by version, finds nothing, and logs that": ("note", "looked for the row again", [
        *STALE, *locked("INSERT INTO log VALUES ('a')",
                        read="SELECT id FROM w WHERE id = 1 AND version = 0 FOR UPDATE")]),
    "reloads, and repeats it in a bulk update": ("anomaly", "repeats or undoes", [
        *STALE, *locked("UPDATE w SET n = CASE WHEN id = 1 THEN 1 WHEN id = 2 THEN 5 END")]),
    "reloads, and chooses a value by the row's own": ("note", "under a row lock", [
        *STALE, *locked("UPDATE w SET n = CASE WHEN n = 1 THEN 0 ELSE 1 END WHERE id = 1")]),
    "reloads, and repeats it in an optional parameter": ("anomaly", "repeats or undoes", [
        *STALE, *locked(*prepared("UPDATE w SET n = coalesce($1, n) WHERE id = 1"),
                        "EXECUTE u (1)")]),
    "reloads, and leaves an optional parameter out": ("note", "under a row lock", [
        *STALE, *locked(*prepared("UPDATE w SET n = coalesce($1, n) WHERE id = 1"),
                        "EXECUTE u (NULL)")]),
    "reloads, and repeats it over several partitions": ("anomaly", "repeats or undoes", [
        "A: SELECT n FROM spread", "B: UPDATE spread SET n = 1",
        *locked(*prepared("UPDATE spread SET n = $1 WHERE id = 1"), "EXECUTE u (1)",
                read="SELECT n FROM spread FOR UPDATE")]),
    "turned away, and writes elsewhere": ("anomaly", "", [*STALE, REFUSED, LOGS]),
    "turned away, and writes before it reloads": ("anomaly", "", [
        *STALE, REFUSED, LOGS, STALE[0], RETRIED]),
    "turned away, and reloads only the version": ("anomaly", "lost update", [
        *STALE, REFUSED, "A: SELECT version FROM w WHERE id = 1",
        "A: UPDATE w SET n = 1, version = 2 WHERE id = 1 AND version = 1"]),
    "reloads before it is turned away, and not after": ("anomaly", "", [
        *STALE, STALE[0], REFUSED, "A: UPDATE w SET n = 1 WHERE id = 1"]),
    "an update that matches neither version": ("anomaly", "", [
        *STALE, "A: UPDATE w SET n = 1 WHERE id = 1 AND version = 7", STALE[0], RETRIED]),
    "a token that is gone, and no login": ("note", "turned away", [
        *GONE, "A: DELETE FROM w WHERE id = 1"]),
    "a token that is gone, and a login": ("anomaly", "", [
        *GONE, "A: DELETE FROM w WHERE id = 1", LOGS]),
    "a token that is gone, and a count": ("anomaly", "", [
        *GONE, "A: DELETE FROM w WHERE id = 1", "A: SELECT count(*) FROM w", LOGS]),
    "a job that is taken, and the next one": ("note", "turned away", [
        "A: SELECT id FROM w WHERE n = 0 ORDER BY id LIMIT 1", STALE[1],
        "A: UPDATE w SET n = 1 WHERE id = 1 AND n = 0",
        "A: SELECT id FROM w WHERE n = 0 ORDER BY id LIMIT 1",
        "A: UPDATE w SET n = 1 WHERE id = 2 AND n = 0"]),
    "get or create": ("note", "turned away", [*ABSENT, DUPLICATE, ABSENT[0], LOGS]),
    "get or create, doing nothing": ("note", "turned away", [*ABSENT, IGNORED, ABSENT[0], LOGS]),
    "a first deposit": ("anomaly", "never having seen n = 10", [
        *ABSENT, IGNORED, "A: UPDATE w SET n = 20 WHERE id = 3"]),
    "a first deposit that locks but does not reload": ("anomaly", "lost update", [
        *ABSENT, IGNORED,
        *locked("UPDATE w SET n = 20 WHERE id = 3",
                read="SELECT id FROM w WHERE id = 3 FOR UPDATE")]),
    "a first deposit in SQL": ("anomaly", "matters only if", [
        *ABSENT, IGNORED, "A: UPDATE w SET n = n + 20 WHERE id = 3"]),
    "reloads under a lock": ("note", "only if the code used the second read", [
        *STALE, *locked("UPDATE w SET n = 2 WHERE id = 1")]),
    "locks, and then reloads": ("note", "under a row lock", [
        *STALE, *locked("SELECT * FROM w WHERE id = 1", "UPDATE w SET n = 2 WHERE id = 1",
                        read="SELECT 1 FROM w WHERE id = 1 FOR UPDATE")]),
    "reloads through a function": ("note", "under a row lock", [
        "A: SELECT n FROM w WHERE id = 1", STALE[1],
        *locked("UPDATE w SET n = 2 WHERE id = 1", read="SELECT locked_n()")]),
    "locks by PERFORM": ("anomaly", "lost update", relocked("SELECT performs()")),
    "reloads through a function, by PERFORM": ("anomaly", "lost update", relocked(
        "SELECT drops_n()")),
    "reloads in a function that returns nothing": ("anomaly", "lost update", relocked(
        "SELECT keeps_n()")),
    "only sorts by the stale column": ("anomaly", "lost update", relocked(
        "SELECT id FROM w ORDER BY n FOR UPDATE")),
    "only sorts by it in a subquery": ("anomaly", "lost update", relocked(
        "SELECT id FROM (SELECT * FROM w ORDER BY n LIMIT 2 FOR UPDATE) s")),
    "only joins by the stale column": ("anomaly", "lost update", relocked(
        "SELECT w.id FROM w JOIN (VALUES (0), (1)) v (n) ON w.n = v.n FOR UPDATE OF w")),
    "sorts by the stale column, and returns it": ("note", "under a row lock", relocked(
        "SELECT id, n FROM w ORDER BY n FOR UPDATE")),
    "returns it through a lateral function": ("note", "under a row lock", relocked(
        "SELECT g FROM w, generate_series(0, n) g FOR UPDATE OF w")),
    "sorts by it both times": ("note", "turned away", [
        "A: SELECT id FROM w ORDER BY n, id LIMIT 1", STALE[1], REFUSED,
        "A: SELECT id FROM w ORDER BY n, id LIMIT 1", LOGS]),
    "get or create by an upsert": ("note", "again, under a row lock", [
        *ABSENT, UPSERT + "id = excluded.id RETURNING *", LOGS]),
    "get or create by an upsert, and a deposit": ("note", "writes to the row)\n", [
        *ABSENT, "A: BEGIN", UPSERT + "id = w.id RETURNING *",
        "A: UPDATE w SET n = 30 WHERE id = 3", "A: COMMIT"]),
    "get or create by an upsert into a partition": ("note", "again, under a row lock", [
        "A: SELECT n FROM parted WHERE id = 3", "B: INSERT INTO parted VALUES (3, 1)",
        "A: INSERT INTO parted VALUES (3, 0) ON CONFLICT (id) DO UPDATE SET id = 3 RETURNING n",
        LOGS]),
    "an upsert that returns nothing, and gives up": ("note", "turned away", [
        *ABSENT, UPSERT + "id = excluded.id"]),
    "an upsert that returns only the key, and a deposit": ("anomaly", "", [
        *ABSENT, UPSERT + "id = excluded.id, n = w.n RETURNING id",
        "A: UPDATE w SET n = 20 WHERE id = 3"]),
    "an upsert that repeats the other's deposit": ("anomaly", "", [
        *ABSENT, UPSERT + "n = excluded.n RETURNING *"]),
    "an upsert that returns the row, and the other's deposit again": ("anomaly", "repeats or", [
        *ABSENT, UPSERT + "id = excluded.id RETURNING *", "A: UPDATE w SET n = 10 WHERE id = 3"]),
    "reloads, and writes another column": ("note", "under a row lock", [
        *STALE, *locked("UPDATE w SET name = 'di' WHERE id = 1")]),
    "reloads, and saves every column": ("note", "under a row lock", [
        *STALE, *locked("UPDATE w SET n = 1, name = 'di', version = 1 WHERE id = 1")]),
    "reloads, and undoes the other in SQL": ("note", "under a row lock", [
        *STALE, *locked("UPDATE w SET n = n - 1 WHERE id = 1")]),
    "reloads, and finds the row gone": ("note", "under a row lock", [
        *GONE, *locked("INSERT INTO log VALUES ('a')")]),
    "reloads, and repeats the other's value": ("anomaly", "wrote 1 over it\n", [
        "A: SELECT n FROM w WHERE id = 1", STALE[1], *locked("UPDATE w SET n = 1 WHERE id = 1")]),
    "reloads, and repeats it under a trigger": ("anomaly", "lost update", [
        "A: SELECT * FROM stamped", "B: UPDATE stamped SET n = 1",
        *locked("UPDATE stamped SET n = 1", read="SELECT * FROM stamped FOR UPDATE")]),
    "reloads, and repeats it in an upsert": ("anomaly", "lost update", [
        *STALE,
        *locked("INSERT INTO w VALUES (1, 1) ON CONFLICT (id) DO UPDATE SET n = excluded.n")]),
    "reloads, and repeats it in a merge": ("anomaly", "lost update", [
        *STALE, *locked("MERGE INTO w USING (VALUES (1, 1), (9, 9)) v (id, n) ON w.id = v.id "
                        "WHEN MATCHED THEN UPDATE SET n = v.n")]),
    "reloads, and repeats it in a partition": ("anomaly", "repeats or undoes", [
        "A: SELECT * FROM parted", "B: UPDATE parted SET n = 1",
        *locked("INSERT INTO parted VALUES (1, 1) ON CONFLICT (id) DO UPDATE SET n = 1",
                read="SELECT * FROM parted FOR UPDATE")]),
    "reloads, and saves its cached copy": ("anomaly", "repeats or undoes", [
        *STALE, *locked("UPDATE w SET n = 0, name = 'di', version = 0 WHERE id = 1")]),
    "locks without reloading": ("anomaly", "never having seen", [
        *STALE,
        *locked("UPDATE w SET n = 5 WHERE id = 1",
                read="SELECT id FROM w WHERE id = 1 FOR UPDATE")]),
    "reloads without a lock": ("anomaly", "wrote n = 2 over it\n", [
        *STALE, STALE[0], "A: UPDATE w SET n = 2 WHERE id = 1"]),
    "reloads under a lock, having written": ("anomaly", "", [
        *STALE, LOGS, *locked("UPDATE w SET n = 2 WHERE id = 1")]),
    "reloads under a lock into another table": ("anomaly", "", [
        *STALE, *locked("UPDATE w SET n = 5 WHERE id = 1",
                        read="INSERT INTO log SELECT w::text FROM w WHERE id = 1 FOR UPDATE")]),
    "computes in SQL": ("anomaly", "matters only if the code acted on T1's earlier read", [
        *STALE, "A: UPDATE w SET n = n + 1 WHERE id = 1"]),
    "adds 0 in SQL": ("anomaly", "matters only if", [*STALE, "A: UPDATE w SET n = n + 0"]),
    "writes a row twice": ("anomaly", "counting its other writes", [
        *STALE, "A: BEGIN", "A: UPDATE w SET n = 5", "A: UPDATE w SET n = 6", "A: COMMIT"]),
    "writes another column": ("anomaly", "to 'di', never having seen n = 1", [
        *STALE, "A: UPDATE w SET name = 'di' WHERE id = 1"]),
    "acts on a read that it rolled back": ("anomaly", "lost update", [
        "A: BEGIN", *STALE, "A: ROLLBACK", "A: UPDATE w SET n = 1 WHERE id = 1"]),
    "starts again after 40001": ("none", "", [
        "A: BEGIN ISOLATION LEVEL REPEATABLE READ", *STALE, f"{REFUSED} -- 40001", "A: ROLLBACK",
        STALE[0], RETRIED]),
    "starts again after a lock is not to be had": ("none", "", [
        "B: BEGIN", STALE[1], "A: SELECT * FROM w WHERE id = 1 FOR UPDATE NOWAIT -- 55P03",
        "B: COMMIT",
        *locked("UPDATE w SET n = 2 WHERE id = 1")]),
    "a check": ("anomaly", "failed with 23514, which depended on capacity = 10",
                after_failure(BOOKS, "UPDATE event SET capacity = 15")),
    "a check on other columns": ("none", "", after_failure(
        BOOKS, "UPDATE event SET title = 'ball'")),
    "a check on a column that was given": ("none", "", after_failure(
        "A: UPDATE event SET booked = 11 WHERE id = 1 -- 23514", "UPDATE event SET booked = 3")),
    "a check in a savepoint": ("anomaly", "capacity = 10", [
        "A: BEGIN", "A: SAVEPOINT s", BOOKS, "A: ROLLBACK TO s",
        *after_failure("A: SELECT 1", "UPDATE event SET capacity = 15"), "A: COMMIT"]),
    "a check that a function catches": ("anomaly", "the function book failed with 23514", [
        "A: BEGIN", "A: SELECT book()", "B: BEGIN", "B: UPDATE event SET capacity = 15",
        "B: DELETE FROM log",
        "B: COMMIT", "A: COMMIT"]),
    "a check in an upsert": ("anomaly", "capacity = 10", after_failure(
        "A: INSERT INTO event VALUES (1, 1, 1) ON CONFLICT (id) DO UPDATE SET booked = 11 -- 23514",
        "UPDATE event SET capacity = 15")),
    "a check on a generated column": ("anomaly", "may have depended on price = 50", after_failure(
        "A: UPDATE line SET count = 3 -- 23514", "UPDATE line SET price = 10")),
    "a check in a merge": ("anomaly", "capacity = 10", after_failure(
        "A: MERGE INTO event USING (VALUES (1)) v (id) ON event.id = v.id "
        "WHEN MATCHED THEN UPDATE SET booked = 11 -- 23514", "UPDATE event SET capacity = 15")),
    "a view's check option": ("anomaly", "version = 0", after_failure(
        "A: UPDATE named SET n = 1 WHERE id = 1 -- 44000", "UPDATE w SET version = 1")),
    "a generated column that overflows": ("anomaly", "a = 2147483647", after_failure(
        "A: UPDATE pair SET b = 1 -- 22003", "UPDATE pair SET a = 1")),
    "a deferred foreign key": ("anomaly", "a foreign key", [
        "A: BEGIN", "A: INSERT INTO late VALUES (1, 3)",
        *after_failure("A: COMMIT -- 23503", "INSERT INTO w VALUES (3)")]),
    "get or create on a deferred key": ("note", "turned away", [
        "A: SELECT id FROM late", "B: INSERT INTO late VALUES (1)", "A: BEGIN",
        "A: INSERT INTO late VALUES (1)", "A: COMMIT -- 23505", "A: SELECT id FROM late", LOGS]),
    "a key that is taken": ("anomaly", "found its key taken", after_failure(
        "A: INSERT INTO w VALUES (2) -- 23505", "DELETE FROM w WHERE id = 2")),
    "the rest of a key": ("anomaly", "hall = 1", after_failure(
        "A: UPDATE seat SET place = 2 WHERE who = 'ann' -- 23505",
        "UPDATE seat SET hall = 2 WHERE who = 'ann'")),
    "an exclusion": ("anomaly", "found its key taken", after_failure(
        "A: INSERT INTO stay VALUES ('[2,3)') -- 23P01", "DELETE FROM stay")),
    "a foreign key": ("anomaly", "a foreign key", after_failure(
        "A: INSERT INTO part VALUES (1, 3) -- 23503", "INSERT INTO w VALUES (3)")),
    "what a trigger was shown": ("anomaly", "floor = 5", after_failure(
        "A: UPDATE stock SET n = 4 -- P0001", "UPDATE stock SET floor = 0")),
    "what a trigger looked up": ("anomaly", "the trigger keep_floor read n = 0", after_failure(
        "A: UPDATE stock SET n = 101 -- P0001", "UPDATE w SET n = 9 WHERE id = 2")),
    "a failure that ends its unit": ("anomaly", "capacity = 10", [
        "B: BEGIN", "B: SELECT * FROM log", LOGS, "A: UPDATE event SET booked = 20 -- 23514",
        "B: UPDATE event SET capacity = 30", "B: COMMIT"]),
}


def play(database, steps, unit):
    """Each step may end with the SQLSTATE that it must fail with. None of them waits."""
    sessions = {name: database.session(options=f"-c isolate.unit={name}" if unit == "named" else "")
                for name in "AB"}
    for step in steps:
        name, _, sql = step.partition(": ")
        sql, _, expected = sql.partition(" -- ")
        try:
            sessions[name].execute(sql)
            assert not expected, step
        except psycopg2.Error as error:
            assert error.pgcode == expected, (step, error)
    for session in sessions.values():
        session.close()


def judgement(observer):
    assert observer.value("SELECT gaps FROM isolate.status") == []
    patterns = observer.execute(
        "SELECT kind, explanation FROM isolate.patterns WHERE kind IN ('anomaly', 'note')")
    return (patterns[0][0] if patterns else "none"), "\n".join(text for _, text in patterns)


@pytest.mark.parametrize("unit", ["session", "named"])
def test_each_schedule_gets_its_verdict_and_its_words(database, unit):
    database.execute("CREATE EXTENSION isolate")
    database.execute(f"ALTER DATABASE {database.name} SET session_preload_libraries = isolate")
    options = "-c isolate.record=off -c isolate.max_whole_transactions="
    whole = database.session(options=f"{options}-1")
    sieved = database.session(options=f"{options}0")
    wrong = []
    for name, (verdict, words, steps) in CASES.items():
        whole.execute(f"DROP SCHEMA public CASCADE; CREATE SCHEMA public; {SETUP}")
        whole.execute("SELECT isolate.start(%s)", ["transaction" if unit == "named" else unit])
        play(database, steps, unit)
        whole.execute("SELECT isolate.stop()")
        for observer in whole, sieved:
            found, explanation = judgement(observer)
            if found != verdict or words not in explanation:
                wrong.append(f"{name} (whole: {observer is whole}): {found}\n{explanation}")
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("reload, verdict", [(True, "note"), (False, "anomaly")])
def test_a_function_guards_its_own_read_by_select_into(database, reload, verdict):
    database.execute(f"CREATE EXTENSION isolate; {SETUP}")
    database.execute(f"ALTER DATABASE {database.name} SET session_preload_libraries = isolate")
    observer = database.session(options="-c isolate.record=off")
    first, second = database.session(), database.session()
    observer.execute("SELECT isolate.start()")
    first.execute("BEGIN; UPDATE w SET n = 1 WHERE id = 1")
    with ThreadPoolExecutor() as pool:
        call = pool.submit(second.execute, "SELECT adds(%s)", [reload])
        wait_for(lambda: observer.value("SELECT pg_blocking_pids(%s)", [second.pid]))
        first.execute("COMMIT")
        call.result()
    observer.execute("SELECT isolate.stop()")
    assert judgement(observer)[0] == verdict


def test_notes_by_session_cost_about_as_much_as_the_edges(database):
    """One request reads many rows, each written both before and after it."""
    database.execute("CREATE EXTENSION isolate; CREATE TABLE log (n int);"
                     "CREATE TABLE t AS SELECT id, 0 n FROM generate_series(1, 40000) id")
    database.execute(f"ALTER DATABASE {database.name} SET session_preload_libraries = isolate")
    observer = database.session(options="-c isolate.record=off")

    def ticks():
        return int(Path(f"/proc/{observer.pid}/stat").read_text().split()[13])

    def cost(unit):
        observer.execute("SELECT isolate.start(%s)", [unit])
        play(database, ["A: INSERT INTO log VALUES (1)"] * 60 + [
            "B: UPDATE t SET n = n + 1", "A: SELECT sum(n) FROM t", "A: INSERT INTO log VALUES (1)",
            "B: UPDATE t SET n = n + 1"], unit)
        before = ticks()
        observer.execute("SELECT isolate.stop(); TABLE isolate.status")
        return ticks() - before

    assert cost("transaction") < 4 * cost("session") + 20
