"""The fixtures that every test may use; docs/development.md lists them."""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import ROOT, checkers, schema
from harness.agent import Agent
from harness.installation import ask
from harness.tally import Tally
from harness.workspace import open_workspace, prepare_environment


def pytest_addoption(parser):
    parser.addoption("--build", type=Path, help="the build to test (default: build/pg<major>)")
    parser.addoption("--checker", choices=["sanitizers", "valgrind"],
                     help="run the servers under a memory checker")
    parser.addoption("--accept", action="store_true",
                     help="make each pg_regress suite's output its expected output")


def pytest_configure(config):
    config.pluginmanager.register(Tally())
    prepare_environment()


@pytest.fixture(scope="session")
def pg_config():
    """The absolute path of the pg_config under test."""
    name = os.environ.get("PG_CONFIG", "pg_config")
    path = shutil.which(name)
    assert path, f"{name} was not found; set PG_CONFIG"
    return os.path.abspath(path)


@pytest.fixture(scope="session")
def pg_major(pg_config):
    return int(re.search(r"\d+", ask(pg_config, "--version"))[0])


@pytest.fixture(scope="session")
def build(pytestconfig, pg_major):
    """The directory of the build under test."""
    return ROOT / (pytestconfig.getoption("build") or f"build/pg{pg_major}")


@pytest.fixture(scope="session")
def isolate(pg_config):
    """isolate("run", file) runs the client from the repository's root, to its end.

    Keywords go to subprocess.run. isolate.command(...) gives the argument list, for Popen.
    A JSON or HTML report must fit the schema.
    """

    def command(*arguments):
        arguments = [str(argument) for argument in arguments]
        # What follows "--" belongs to another program.
        end = arguments.index("--") if "--" in arguments else len(arguments)
        if arguments and "--pg-config" not in arguments[:end]:
            arguments[end:end] = ["--pg-config", pg_config]
        return [str(ROOT / "build/isolate"), *arguments]

    def run(*arguments, **options):
        defaults = {"cwd": ROOT, "timeout": 60, "encoding": "utf-8",
                    "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        if "input" not in options:
            defaults["stdin"] = subprocess.DEVNULL
        done = subprocess.run(command(*arguments), **{**defaults, **options})
        schema.check_command(arguments, done.stdout, Path(options.get("cwd", ROOT)))
        return done

    run.command = command
    return run


@pytest.fixture(scope="session")
def _running_cluster(pytestconfig, pg_config, build):
    with open_workspace(pg_config, build) as workspace:
        workspace.launcher = checkers.launcher(pytestconfig.getoption("checker"),
                                               workspace.directory)
        yield workspace.cluster


@pytest.fixture(scope="session")
def server(_running_cluster):
    """The cluster that tests share. CREATE EXTENSION isolate works; nothing is preloaded."""
    with _running_cluster() as cluster:
        yield cluster


@pytest.fixture
def make_server(_running_cluster):
    """make_server(extension=True, **settings) starts a cluster that ends with the test."""
    with contextlib.ExitStack() as clusters:
        yield lambda **options: clusters.enter_context(_running_cluster(**options))


@pytest.fixture
def database(server):
    """An empty database on `server`. The test fails if a backend crashes meanwhile."""
    database = server.create_database()
    yield database
    try:
        server.wait_until_ready()
        database.drop()
    finally:
        server.check_log()


@pytest.fixture
def open_directory():
    """A directory that the server's user can reach, unlike pytest's tmp_path."""
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o1777)
        yield Path(directory)


@pytest.fixture(scope="session")
def mysql():
    """The client's arguments for a private MariaDB, or for the server that MYSQLD names."""
    program = os.environ.get("MYSQLD")
    return ["--mysqld", program] if program else ["--engine", "mariadb"]


@pytest.fixture(scope="session")
def mysql_product():
    """Which of the two that is: "mariadb" or "mysql"."""
    program = os.environ.get("MYSQLD")
    return "mariadb" if not program or "MariaDB" in ask(program, "--version") else "mysql"


@pytest.fixture(scope="session")
def mysql_socket(isolate, mysql, tmp_path_factory):
    """Of such a server that tests share, as if it were the user's. It is an idle client's own."""
    store = tmp_path_factory.mktemp("mysql") / "store"
    with tempfile.TemporaryDirectory() as home:
        os.chmod(home, 0o1777)
        client = Agent(isolate.command("mcp", "--store", store, *mysql), TMPDIR=home)
        client.use("run", text="select 1; -- T1")
        yield next(Path(home).glob("*/socket"))
        client.stop()


@pytest.fixture(scope="session")
def mysql_server(mysql_socket):
    """The client's arguments for that server, which spare it starting one."""
    return ["-d", f"mysql://root@/?socket={mysql_socket}"]
