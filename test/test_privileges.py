"""An ordinary role, even the database's owner, cannot get at a recording or out of one.

sql/privileges.sql tries to get its functions run by the recording's reader.
"""

import contextlib

import psycopg2
import pytest

INSUFFICIENT_PRIVILEGE = "42501"

WAYS_OUT = {
    "isolate.record": "off",
    "isolate.max_log_size": "0",
    "session_preload_libraries": "plpgsql",
    "track_activities": "off",
    "track_counts": "off",
}


@pytest.fixture
def owner(database, server):
    """The name of a role that owns the database, in which a recording is on."""
    role = f"{database.name}_owner"
    control = database.session()
    control.execute(f"""
        CREATE ROLE {role} LOGIN IN ROLE pg_read_all_data, pg_write_all_data, pg_monitor;
        CREATE EXTENSION isolate;
        CREATE TABLE t AS SELECT 1 AS n;
        ALTER DATABASE {database.name} OWNER TO {role};
        ALTER DATABASE {database.name} SET session_preload_libraries = isolate""")
    control.execute("SELECT isolate.start()")
    yield role
    control.execute(f"SELECT isolate.reset(); REASSIGN OWNED BY {role} TO postgres; "
                    f"DROP OWNED BY {role}; DROP ROLE {role}")


def assert_refused(session, statement):
    with pytest.raises(psycopg2.Error) as refusal:
        session.execute(statement)
    assert refusal.value.pgcode == INSUFFICIENT_PRIVILEGE, statement


def assert_recorded(database, session):
    count = "SELECT count(*) FROM isolate.reads WHERE table_name = 't'"
    [(before,)] = database.execute(count)
    session.execute("SELECT n FROM t")
    assert database.execute(count) == [(before + 1,)]


def test_no_function_or_view_is_open_to_it(database, owner):
    session = database.session(user=owner)
    functions = database.execute(
        "SELECT proname, has_function_privilege(%s, oid, 'EXECUTE') OR prosecdef FROM pg_proc "
        "WHERE pronamespace = 'isolate'::regnamespace", [owner])
    views = database.execute("SELECT viewname FROM pg_views WHERE schemaname = 'isolate'")
    assert ("start", False) in functions and ("versions",) in views
    assert [name for name, is_open in functions if is_open] == []
    for (view,) in views:
        assert_refused(session, f"SELECT * FROM isolate.{view}")


def test_it_cannot_go_around_the_functions(database, owner):
    session = database.session(user=owner)
    for statement in [
        "DROP EXTENSION isolate",
        "DROP SCHEMA isolate CASCADE",
        "CREATE FUNCTION stop() RETURNS void AS 'isolate', 'isolate_stop' LANGUAGE C",
        "SELECT pg_read_binary_file('base/1/t1000000_1')",
        "SELECT pg_stat_reset()",
    ]:
        assert_refused(session, statement)
    assert_recorded(database, session)


def test_it_cannot_change_a_setting_to_get_out(database, owner):
    session = database.session(user=owner)
    for name, value in WAYS_OUT.items():
        for statement in [
            f"SET {name} = {value}",
            f"SELECT set_config('{name}', '{value}', false)",
            f"ALTER ROLE {owner} SET {name} = {value}",
            f"ALTER DATABASE {database.name} SET {name} = {value}",
            f"ALTER DATABASE {database.name} RESET {name}",
            f"CREATE FUNCTION hide() RETURNS int SET {name} = {value} RETURN 1",
        ]:
            assert_refused(session, statement)
    session.execute(f"ALTER DATABASE {database.name} RESET ALL")
    session.execute("DISCARD ALL")
    assert_recorded(database, session)
    assert_recorded(database, database.session(user=owner))


def test_it_cannot_connect_with_a_setting_to_get_out(database, owner):
    admitted = []
    for name, value in WAYS_OUT.items():
        with contextlib.suppress(psycopg2.OperationalError):
            admitted.append(database.session(user=owner, options=f"-c {name}={value}"))
    # Until the library loads, its settings are mere names that anyone can set.
    assert admitted
    for session in admitted:
        assert_recorded(database, session)
