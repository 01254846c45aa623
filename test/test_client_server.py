"""The private cluster and scratch databases: privileges, clean state, and what is left behind."""

import os
import pwd
import shutil
import signal
import socket
import subprocess

import pytest

from harness import ROOT
from harness.database import Database
from harness.leftovers import is_sleeping_in, leftovers, processes_in, sleepers
from harness.scenario import LOST_UPDATE, TABLE, codes, eventually, trace_of, traces, write_all
from harness.session import Session

SLEEPER = TABLE + """
    begin; update t set n = 0; prepare transaction 'left'; -- T1
    select pg_sleep(600); -- T2"""

STATE = """
    create table t (n serial); insert into t default values;
    select (select array_agg(nspname order by nspname) from pg_namespace
                where nspname !~ '^pg_'),
        (select array_agg(extname order by extname) from pg_extension),
        (select count(*) from pg_largeobject_metadata), (select count(*) from pg_prepared_xacts),
        (select count(*) from pg_locks where locktype = 'advisory'),
        (select count(*) from pg_prepared_statements), (select count(*) from pg_roles),
        (select max(n) from t), current_setting('work_mem'), current_setting('app.name', true),
        to_regclass('scrap'), to_regproc('f'); -- T1"""

MESSES = [
    "create schema s; create table s.t (); create function f() returns int return 1; -- T1",
    "drop schema public; -- T1",
    "create schema s; alter schema s owner to pg_database_owner; -- T1",
    "create extension pg_trgm; select lo_create(0); -- T1",
    "set work_mem = '1MB'; select pg_advisory_lock(1); prepare p as select 1; -- T1",
    "set app.name = 'ada'; -- T1",
    "create temp table scrap (); -- T1",
    "alter role current_user set work_mem = '2MB'; -- T1",
    "alter role current_user password 'other'; -- T1",
    "do $$ begin execute format('alter database %I connection limit 0', current_database());"
    " end $$; -- T1",
    "begin; create table t (); prepare transaction 'p'; -- T1",
    "begin; create table t (); prepare transaction 'p'; selct; -- T1",
]


@pytest.fixture(params=["private", "tenant"])
def where(request):
    if request.param == "private":
        return []
    return ["-d", request.getfixturevalue("server").conninfo()]


@pytest.fixture
def start(isolate):
    """start(*options, **keywords) leaves the client in the middle of SLEEPER."""
    clients = []

    def start(*options, **keywords):
        command = isolate.command("run", "-", "--timeout", "600", *options)
        clients.append(subprocess.Popen(command, stdin=subprocess.PIPE, text=True, **keywords))
        clients[-1].stdin.write(SLEEPER)
        clients[-1].stdin.close()
        return clients[-1]

    yield start
    for client in clients:
        client.terminate()
        client.wait()


def test_each_scenario_starts_clean(isolate, where, tmp_path):
    files = write_all(tmp_path, STATE, *(text for mess in MESSES for text in (mess, STATE)))
    found = traces(isolate("run", "--format", "json", *where, *files))
    assert [trace["error"] for trace in found[:-2]] == [None] * (len(files) - 2)
    assert [trace["steps"][0]["rows"] for trace in found[::2]] == \
        [found[0]["steps"][0]["rows"]] * (len(MESSES) + 1)


def test_sessions_see_settings_that_the_set_up_gave_their_role(isolate, tmp_path):
    show = "show work_mem; -- T1"
    files = write_all(tmp_path, show, f"alter role current_user set work_mem = '2MB';\n{show}")
    found = traces(isolate("run", "--format", "json", *files))
    assert [trace["steps"][0]["rows"] for trace in found] == [[["4MB"]], [["2MB"]]]


def test_superuser_scenario_starts_clean_too(isolate, where, tmp_path):
    mess = "create role clerk;\ncopy (select 1) to program 'cat >/dev/null'; -- T1"
    files = write_all(tmp_path, STATE, mess, STATE)
    first, messy, last = traces(isolate("run", "--format", "json", "--superuser", *where, *files))
    assert messy["steps"][0]["tag"] == "COPY 1"
    assert first["steps"][0]["rows"] == last["steps"][0]["rows"]


def test_superuser_keeps_its_cluster_only_if_it_left_no_mark(isolate, tmp_path):
    marks = ["create schema kept authorization postgres",
             "alter function pg_catalog.lower(text) cost 7",
             "delete from pg_description where objoid = 'lower(text)'::regprocedure",
             "create cast (int as uuid) with inout", "alter system set work_mem = '2MB'",
             "alter role all set work_mem = '3MB'", "alter role postgres connection limit 9"]
    started = "select pg_postmaster_start_time(); -- T1"
    texts = [text for sql in ["create table t (n serial primary key)", *marks]
             for text in (f"{sql}; -- T1", started)]
    found = traces(isolate("run", "--format", "json", "--superuser",
                           *write_all(tmp_path, started, *texts)))
    assert [trace["steps"][0]["sqlstate"] for trace in found] == [None] * len(found)
    starts = [trace["steps"][0]["rows"][0][0] for trace in found[::2]]
    assert starts[0] == starts[1] and len(set(starts)) == 1 + len(marks)


def test_steps_have_no_privilege_to_regain(isolate, where):
    trace = trace_of(isolate, """
        reset role; reset session authorization; show is_superuser; -- T1
        set role postgres; -- T1 error 42501
        set session authorization postgres; -- T1 error 42501
        copy (select 1) to program 'true'; -- T1 error 42501
        create role clerk; -- T1 error 42501
        select isolate.stop(); -- T1 error 42501
        alter role current_user set session_preload_libraries = ''; -- T1 error 42501""", *where)
    assert trace["steps"][0]["rows"] == [["off"]]


def test_final_tables_are_read_whole_and_never_by_a_superuser(isolate):
    trace = trace_of(isolate, """
        create function spy() returns int immutable language plpgsql as $$ begin
            if current_setting('is_superuser')::bool then raise 'called by a superuser'; end if;
            return 1; end $$;
        create schema "My Schema";
        create table "My Schema".t (n int, twice int generated always as (2 * n) stored);
        create index on "My Schema".t ((n + spy()));
        insert into "My Schema".t values (4);
        alter table "My Schema".t enable row level security, force row level security;
        revoke all on "My Schema".t from current_user;
        revoke all on schema "My Schema" from current_user;
        select 1; -- T1""")
    assert trace["tables"] == {'"My Schema".t': [["4", "8"]]}


def test_environment_does_not_lead_the_private_cluster_astray(isolate):
    astray = {"PGHOST": "/nonexistent", "PGPORT": "1", "PGUSER": "x", "PGDATABASE": "x",
              "PGDATA": "/nonexistent", "PGSSLMODE": "require", "PGCLIENTENCODING": "LATIN1",
              "PGSERVICE": "nowhere", "PGOPTIONS": "-c role=nobody", "PGREQUIREAUTH": "md5",
              "PGSSLROOTCERT": "system", "PGSSLNEGOTIATION": "direct", "PGREQUIRESSL": "1",
              "PGTARGETSESSIONATTRS": "standby"}
    done = isolate("run", "-", input="select 'Zoë' as name; -- T1", env={**os.environ, **astray})
    assert "name=Zoë" in done.stdout


@pytest.mark.parametrize("named, variable", [("postgres", "mine"), ("service=mine", "nowhere")])
def test_environment_leads_only_the_users_server_when_two_are_compared(isolate, server, tmp_path,
                                                                       named, variable):
    services = tmp_path / "services"
    services.write_text(f"[mine]\nhost={server.host}\nport={server.port}\nuser={server.user}\n"
                        "options=-c work_mem=77kB\n")
    environment = {"PGSERVICEFILE": str(services), "PGSERVICE": variable, "PGPORT": "1"}
    done = isolate("matrix", "-", "-d", named, "--isolation", "read committed", "--format", "json",
                   input="show work_mem; -- T1", env={**os.environ, **environment})
    assert done.returncode == 0, done.stderr
    assert "77kB" in done.stdout and "4MB" in done.stdout


def test_silent_host_is_given_up_for_the_next(isolate, server, tmp_path):
    with socket.socket(socket.AF_UNIX) as silent:
        silent.bind(str(tmp_path / f".s.PGSQL.{server.port}"))
        silent.listen()
        both = server.conninfo(host=f"{tmp_path},{server.host}", connect_timeout=2)
        assert isolate("run", "lost-update", "-d", both).returncode == 0


def test_servers_timeouts_and_default_level_do_not_reach_a_scenario(isolate, make_server, pg_major):
    hostile = {"default_transaction_isolation": "serializable",
               "default_transaction_read_only": "on",
               "idle_in_transaction_session_timeout": "300ms", "idle_session_timeout": "300ms",
               "lock_timeout": "300ms", "statement_timeout": "300ms"}
    if pg_major >= 17:
        hostile["transaction_timeout"] = "400ms"
    server = make_server(**hostile)
    text = LOST_UPDATE.replace("commit; -- T1", "select pg_sleep(0.5); commit; -- T1")
    trace = trace_of(isolate, text, "-d", server.conninfo(), status=1)
    assert codes(trace["anomalies"]) == ["P4"]
    assert [step["sqlstate"] for step in trace["steps"]] == [None] * 8


@pytest.mark.parametrize("path, expected", [("app", "app, public"), ("", "public")])
def test_servers_search_path_need_not_have_public(isolate, make_server, path, expected):
    server = make_server(search_path=path)
    trace = trace_of(isolate, "create table t ();\nshow search_path; -- T1", "-d",
                     server.conninfo())
    assert trace["steps"][0]["rows"] == [[expected]]


@pytest.mark.parametrize("clauses, expected", [
    ("ENCODING LATIN1", ["LATIN1", "f"]),
    ("LOCALE_PROVIDER icu ICU_LOCALE 'en'", ["UTF8", "t"]),
])
def test_scratch_database_stores_and_sorts_as_the_named_one(isolate, server, clauses, expected):
    admin = Database(server, "postgres")
    [(has_icu,)] = admin.execute("SELECT bool_or(collname = 'en-x-icu') FROM pg_collation")
    if "icu" in clauses and not has_icu:
        pytest.skip("the server was built without ICU")
    admin.execute(f"CREATE DATABASE local TEMPLATE template0 {clauses}")
    trace = trace_of(isolate, "select getdatabaseencoding(), 'a' < 'B'; -- T1", "-d",
                     server.conninfo("local"))
    admin.execute("DROP DATABASE local")
    assert trace["steps"][0]["rows"] == [expected]


def test_concurrent_first_runs_share_one_cache_entry(isolate, open_directory, tmp_path):
    environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path), "TMPDIR": str(open_directory)}
    clients = [subprocess.Popen(isolate.command("run", "lost-update"), env=environment,
                                stdout=subprocess.DEVNULL) for _ in range(3)]
    assert [client.wait() for client in clients] == [0, 0, 0]
    assert len(list((tmp_path / "isolate").iterdir())) == 1
    assert isolate("run", "lost-update", env=environment).returncode == 0
    assert list(open_directory.iterdir()) == []


def test_cache_that_others_can_write_is_not_used(isolate, tmp_path):
    (tmp_path / "isolate").mkdir()
    (tmp_path / "isolate").chmod(0o777)
    done = isolate("run", "lost-update", env={**os.environ, "XDG_CACHE_HOME": str(tmp_path)})
    assert (done.returncode, list((tmp_path / "isolate").iterdir())) == (0, [])


def test_ordinary_user_can_run_a_copied_build(pg_config, pg_major, open_directory):
    shutil.copy(ROOT / "build/isolate", open_directory)
    shutil.copytree(ROOT / f"build/pg{pg_major}/stage", open_directory / f"pg{pg_major}/stage")
    nobody = pwd.getpwnam("nobody")
    identity = {"user": nobody.pw_uid, "group": nobody.pw_gid} if os.geteuid() == 0 else {}
    report = subprocess.check_output(
        [open_directory / "isolate", "run", "lost-update", "--pg-config", pg_config],
        env={**os.environ, "XDG_CACHE_HOME": str(open_directory)}, cwd="/", text=True, **identity)
    assert "lost update (P4)" in report


def test_missing_build_names_the_make_command(isolate, tmp_path):
    pg_config = tmp_path / "pg_config"
    pg_config.write_text("#!/bin/sh\nprintf 'PostgreSQL 99.1\\n/none\\n/none\\n/none\\n'\n")
    pg_config.chmod(0o755)
    done = isolate("run", "lost-update", "--pg-config", pg_config)
    assert done.returncode == 3 and f"make install PG_CONFIG={pg_config}" in done.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_interrupt_leaves_no_cluster(start, open_directory, number):
    client = start(env={**os.environ, "TMPDIR": str(open_directory)})
    eventually(lambda: is_sleeping_in(open_directory))
    client.send_signal(number)
    assert client.wait(timeout=30) == -number
    assert (processes_in(open_directory), list(open_directory.iterdir())) == ([], [])


def test_killed_clients_cluster_stops_and_the_next_run_clears_it(isolate, start, open_directory):
    environment = {**os.environ, "TMPDIR": str(open_directory)}
    client = start(env=environment)
    eventually(lambda: is_sleeping_in(open_directory))
    assert isolate("run", "lost-update", env=environment).returncode == 0
    (home,) = open_directory.iterdir()
    assert home.stat().st_mode & 0o777 == 0o700
    client.kill()
    eventually(lambda: not processes_in(open_directory))
    assert isolate("run", "lost-update", env=environment).returncode == 0
    assert list(open_directory.iterdir()) == []


def test_scratch_database_is_used_and_dropped(isolate, database):
    trace = trace_of(isolate, LOST_UPDATE, "-d", database.conninfo, status=1)
    assert codes(trace["anomalies"]) == ["P4"]
    assert database.execute("SELECT to_regclass('t'), to_regnamespace('isolate')") == [(None, None)]
    assert leftovers(database.cluster) == []


def test_interrupt_leaves_no_scratch_database(start, server):
    client = start("-d", server.conninfo())
    eventually(lambda: sleepers(server))
    client.send_signal(signal.SIGINT)
    assert client.wait(timeout=30) == -signal.SIGINT
    assert (leftovers(server), sleepers(server)) == ([], [])


def test_next_run_drops_a_killed_clients_database_but_not_a_live_ones(isolate, start, server):
    client = start("-d", server.conninfo())
    eventually(lambda: sleepers(server))
    assert isolate("run", "lost-update", "-d", server.conninfo()).returncode == 0
    assert (len(leftovers(server)), len(sleepers(server))) == (2, 1)
    client.kill()
    eventually(lambda: not sleepers(server))
    assert isolate("run", "lost-update", "-d", server.conninfo()).returncode == 0
    assert leftovers(server) == []


def require(server, rules):
    """Replace pg_hba.conf, and wait until the server goes by it."""
    with Session(server.conninfo()) as admin:
        (server.data / "pg_hba.conf").write_text(rules)
        loaded = admin.value("SELECT pg_conf_load_time()")
        admin.execute("SELECT pg_reload_conf()")
        eventually(lambda: admin.value("SELECT pg_conf_load_time()") > loaded)


def test_password_authentication(isolate, make_server):
    server, password = make_server(), "it's \\ secret"
    Database(server, "postgres").execute("ALTER ROLE postgres PASSWORD %s", [password])
    require(server, "local all all scram-sha-256\n")
    assert isolate("run", "lost-update", "-d", server.conninfo(password=password)).returncode == 0
    done = isolate("run", "lost-update", "-d", server.conninfo(password="wrong"))
    assert done.returncode == 3 and "password authentication failed" in done.stderr


def test_server_that_refuses_the_scratch_role(isolate, make_server):
    server = make_server()
    require(server, "local all postgres trust\n")
    done = isolate("run", "lost-update", "-d", server.conninfo())
    assert done.returncode == 3 and "pg_hba.conf must admit" in done.stderr
    assert leftovers(server) == []


def test_scratch_role_comes_in_by_loopback_if_the_socket_refuses_it(isolate, make_server):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    server = make_server(listen_addresses="127.0.0.1", port=port)
    require(server, "local all postgres trust\nhost all all 127.0.0.1/32 scram-sha-256\n")
    assert isolate("run", "lost-update", "-d", server.conninfo()).returncode == 0


def test_servers_own_preloaded_libraries_stay(isolate, make_server):
    server = make_server(session_preload_libraries="auto_explain")
    trace = trace_of(isolate, "show auto_explain.log_analyze; -- T1", "-d", server.conninfo())
    assert (trace["complete"], trace["steps"][0]["rows"]) == (True, [["off"]])


def test_server_that_will_not_do_is_named(isolate, make_server):
    server = make_server(extension=False)
    Database(server, "postgres").execute("CREATE ROLE ada LOGIN")

    def complaint(**options):
        done = isolate("run", "lost-update", "-d", server.conninfo(**options))
        assert (done.returncode, done.stdout) == (3, "")
        return done.stderr

    assert 'lacks the extension "isolate"' in complaint()
    assert "must connect as a superuser" in complaint(user="ada")
    server.stop()
    assert "could not connect" in complaint()


def test_extensions_are_loaded_for_each_scenario_and_spec(isolate, where, tmp_path):
    sql = "select count(*) > 0 from normal_rand(1, 0, 1), dblink_get_connections()"
    write_all(tmp_path, *[f"{sql}; -- T1"] * 2)
    (tmp_path / "uses.spec").write_text(f"session s step one {{ {sql} }}")
    done = isolate("run", tmp_path, *where, "--load-extension=dblink",
                   "--load-extension", "tablefunc", "--format", "json")
    assert [trace["steps"][0]["rows"] for trace in traces(done)] == [[["t"]]] * 3
    done = isolate("run", "lost-update", *where, "--load-extension", 'no"ne')
    assert done.returncode == 2 and 'extension "no"ne" is not available' in done.stderr


def test_virtual_column_is_left_out_and_a_temporal_key_names_its_row(isolate, pg_major):
    if pg_major < 18:
        pytest.skip("both are new in PostgreSQL 18")
    trace = trace_of(isolate, """
        create extension btree_gist;
        create table r (a int, twice int generated always as (a * 2) virtual, id int, p int4range,
            primary key (id, p without overlaps));
        insert into r values (10, default, 1, '[1,5)');
        select twice from r; -- T1
        update r set a = 1; -- T2""")
    assert [edge["key"] for edge in trace["edges"]] == ["id=1, p=[1,5)"]
    assert "twice" not in str(trace["versions"]) and "10" in str(trace["versions"])
