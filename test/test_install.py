"""Installation, releases, and versions. packaging/check-install tries them on a whole machine."""

import json
import os
import pty
import re
import select
import shlex
import subprocess
from pathlib import Path

import pytest

from harness import ROOT
from harness.database import Database
from harness.installation import ask

VERSION = re.search(r"default_version = '(.*)'", (ROOT / "isolate.control").read_text())[1]


def output(*command, **options):
    return subprocess.check_output(command, text=True, timeout=600, **options)


def files_under(directory):
    return {"/" + str(path.relative_to(directory)): path.stat().st_mode & 0o777
            for path in directory.rglob("*") if path.is_file()}


@pytest.fixture
def make(pg_config):
    return lambda *arguments, cwd=ROOT, **options: output(
        "make", "-s", f"PG_CONFIG={pg_config}", *arguments, cwd=cwd, **options)


@pytest.fixture
def destdir(make, tmp_path):
    directory = tmp_path / "dest dir"
    make("install", f"DESTDIR={directory}", "PREFIX=/opt/my tools", umask=0o077)
    return directory


@pytest.fixture
def run_installed(destdir, pg_config, tmp_path):
    """Runs the installed client on a PostgreSQL whose extensions are those under DESTDIR."""
    answers = [ask(pg_config, "--version"), ask(pg_config, "--bindir"),
               *(f"{destdir}{ask(pg_config, name)}" for name in ("--pkglibdir", "--sharedir"))]
    moved = tmp_path / "pg_config"
    moved.write_text(f"#!/bin/sh\nprintf '%s\\n' {shlex.join(answers)}\n")
    moved.chmod(0o755)
    return lambda: subprocess.run(
        [destdir / "opt/my tools/bin/isolate", "run", "lost-update", "--pg-config", moved],
        cwd=tmp_path, capture_output=True, text=True, timeout=60)


def test_uninstall_removes_what_install_put_there(make, destdir, pg_config):
    installed = files_under(destdir)
    extension = ask(pg_config, "--sharedir") + "/extension"
    assert installed.items() >= {
        ask(pg_config, "--pkglibdir") + "/isolate.so": 0o755,
        f"{extension}/isolate.control": 0o644,
        f"{extension}/isolate--{VERSION}.sql": 0o644,
        "/opt/my tools/bin/isolate": 0o755,
        "/opt/my tools/share/man/man1/isolate.1": 0o644,
        "/opt/my tools/share/bash-completion/completions/isolate": 0o644,
        "/opt/my tools/share/zsh/site-functions/_isolate": 0o644,
        "/opt/my tools/share/doc/isolate/docs/install.md": 0o644,
    }.items()
    own = (destdir / "opt/my tools").rglob("*")
    assert {path.stat().st_mode & 0o777 for path in own} == {0o644, 0o755}

    make("uninstall", f"DESTDIR={destdir}", "PREFIX=/opt/my tools")
    assert files_under(destdir) == {}


def test_installcheck_passes_for_any_superuser(make, make_server, tmp_path):
    """Unlike in test_regress.py, the suites share a database, as when a package is built."""
    server = make_server()
    Database(server, "postgres").execute("CREATE ROLE packager LOGIN SUPERUSER")
    try:
        make("installcheck", f"EXTRA_REGRESS_OPTS=--outputdir={tmp_path}",
             env={**os.environ, "PGHOST": server.host, "PGUSER": "packager"})
    except subprocess.CalledProcessError:
        pytest.fail((tmp_path / "regression.diffs").read_text(), pytrace=False)


def test_extension_installs_alone(make, tmp_path):
    make("install", f"DESTDIR={tmp_path}", "WITH_CLIENT=no")
    assert {Path(name).name for name in files_under(tmp_path)} == {
        "isolate.so", "isolate.control", f"isolate--{VERSION}.sql", "isolate--0.1--0.2.sql"}


def test_installed_client_uses_the_installed_extension(run_installed, destdir):
    done = run_installed()
    assert done.returncode == 0 and "lost update" in done.stdout, done.stderr

    next(destdir.rglob("isolate.so")).unlink()
    done = run_installed()
    assert done.returncode == 3 and 'lacks the extension "isolate"' in done.stderr


def give_another_version(directory):
    """As "make install" of another release does, this leaves the old script in place."""
    control = next(path for path in directory.rglob("isolate.control") if not path.is_symlink())
    control.write_text(control.read_text().replace(f"'{VERSION}'", "'99.0'"))
    return control


def test_private_cluster_refuses_another_version(run_installed, destdir):
    control = give_another_version(destdir)
    done = run_installed()
    assert (done.returncode, done.stdout) == (3, "")
    assert f"client is version {VERSION}, but {control.parent} has version 99.0" in done.stderr


@pytest.mark.parametrize("command", [["run", "lost-update"], ["record", "--", "true"]])
def test_own_server_refuses_another_version(isolate, make_server, command):
    server = make_server()
    give_another_version(Path(server.host).parent)
    done = isolate(command[0], "-d", server.conninfo(), *command[1:])
    assert (done.returncode, done.stdout) == (3, "")
    assert f"client is version {VERSION}, but the server has version 99.0" in done.stderr


def test_record_refuses_a_database_with_another_version(isolate, database):
    database.execute("CREATE EXTENSION isolate;"
                     "UPDATE pg_extension SET extversion = '0.0' WHERE extname = 'isolate'")
    done = isolate("record", "-d", database.conninfo, "--", "true")
    assert (done.returncode, done.stdout) == (3, "")
    assert f"client is version {VERSION}, but this database has version 0.0" in done.stderr
    assert '"ALTER EXTENSION isolate UPDATE"' in done.stderr


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="a release is made from a checkout")
def test_tarball_is_reproducible_and_needs_no_npm(make, tmp_path):
    first, second = (tmp_path / name / f"isolate-{VERSION}.tar.gz" for name in "ab")
    for tarball, umask in (first, 0o022), (second, 0o077):
        tarball.parent.mkdir()
        make("dist", f"DIST={tarball}", umask=umask)
    assert first.read_bytes() == second.read_bytes()

    output("tar", "-xzf", first, "-C", tmp_path)
    tree = tmp_path / f"isolate-{VERSION}"
    assert "==== preact\n" in (tree / "THIRD-PARTY-LICENSES").read_text()
    (tmp_path / "npm").symlink_to("/bin/false")
    pages = "build/page/bundles.c"
    make(pages, cwd=tree, env={**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert (tree / pages).read_bytes() == (ROOT / pages).read_bytes()


def test_every_file_names_the_same_version():
    meta = json.loads((ROOT / "META.json").read_text())
    extension = meta["provides"]["isolate"]
    assert output(ROOT / "build/isolate", "--version") == f"isolate {VERSION}\n"
    assert meta["version"] == extension["version"] == ".".join([*VERSION.split("."), "0"][:3])
    assert ROOT / extension["file"] == next(ROOT.glob(f"extension/*/isolate--{VERSION}.sql"))
    assert re.search(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text(), re.M)[1] == VERSION
    assert (ROOT / "debian/changelog").read_text().startswith(f"isolate ({VERSION}-")


@pytest.mark.parametrize("control", ["control", "control.in"])
def test_debian_asks_for_every_library(control):
    table = (ROOT / "scripts/packages.txt").read_text()
    needed = re.findall(r"^(?:build|mysql) +(lib\S+)", table, re.M)
    listed = re.findall(r"^ (lib\S+),$", (ROOT / "debian" / control).read_text(), re.M)
    assert needed and sorted(needed) == listed


@pytest.fixture(scope="module")
def options():
    """The long options of each command, as its --help lists them."""
    client = ROOT / "build/isolate"
    names = re.findall(r"^  (\w+)  +[A-Z]", output(client, "--help"), re.M)
    assert "run" in names
    return {name: set(re.findall(r"^  (?:-., )?(--[\w-]+)", output(client, name, "--help"), re.M))
            for name in names}


def test_man_page_gives_each_command_its_options(options):
    page = ROOT / "build/isolate.1"
    assert output("mandoc", "-Tlint", "-Wwarning", page) == ""
    text = re.sub(".\b", "", output("mandoc", "-Tascii", "-Owidth=200", page))
    sections = {re.sub(r"^isolate (\w+).*", r"\1", title.strip()): body
                for title, body in re.findall(r"^( {0,3}\S.*)\n((?:\n| {4}.*\n)*)", text, re.M)}
    for name, expected in options.items():
        listed = re.findall(r"^ +(?:-., )?(--[\w-]+)", sections[name] + sections["OPTIONS"], re.M)
        assert sorted(listed) == sorted(expected)


def bash_offers(*words):
    script = """source "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
                _isolate isolate "${@: -1}" "${@: -2:1}"; printf '%s\\n' "${COMPREPLY[@]}" """
    return set(output("bash", "-c", script, ROOT / "build/isolate.bash", "isolate", *words).split())


def test_bash_offers_every_command_and_option(options):
    assert bash_offers("") == {*options, "--help", "--version"}
    for name, expected in options.items():
        assert bash_offers(name, "--") == expected


@pytest.mark.parametrize("option", ["--isolation", "--unit", "--format"])
def test_client_accepts_the_values_that_are_offered(isolate, option):
    values = bash_offers("run", option, "")
    assert len(values) > 1
    for value in values:
        assert "no-such-scenario" in isolate("run", option, value, "no-such-scenario").stderr


SHELLS = {
    "bash": (["bash", "--norc", "-i"], "source {build}/isolate.bash"),
    "zsh": (["zsh", "-fi"], "fpath=({home} $fpath); autoload compinit; compinit -uD"),
}

COMPLETIONS = {
    "expl\t": "explore",
    "explore --no-r\t": "explore --no-reduce",
    "run --format ju\t": "run --format junit",
    "run --format=ju\t": "run --format=junit",
    "run --isolation rep\t": "run --isolation repeatable-read",
    "run -v hermit\t": "run -v hermitage",
    "run our\t": "run our file.sql",
    "run -o our\t": "run -o our file.sql",
    "run --timeout our\t": "run --timeout our",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_in_a_terminal(shell, tmp_path):
    (tmp_path / "our file.sql").touch()
    (tmp_path / "_isolate").symlink_to(ROOT / "build/isolate.zsh")
    command, load = SHELLS[shell]
    lines = [load.format(build=shlex.quote(str(ROOT / "build")), home=tmp_path),
             'isolate() { echo "$*" >>completed; }',
             *(f"isolate {typed}" for typed in COMPLETIONS), "exit", ""]
    terminal, far_end = pty.openpty()
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "TERM": "xterm"}
    with subprocess.Popen(["setsid", "--ctty", *command], cwd=tmp_path, env=environment,
                          stdin=far_end, stdout=far_end, stderr=far_end) as process:
        os.write(terminal, "\n".join(lines).encode())
        for _ in range(6000):
            if process.poll() is None and select.select([terminal], [], [], 0.01)[0]:
                os.read(terminal, 4096)
        process.kill()
    os.close(terminal)
    os.close(far_end)
    assert (tmp_path / "completed").read_text().splitlines() == list(COMPLETIONS.values())
