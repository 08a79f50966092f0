"""The .deb and `cmake --install`. These change the system, so only `./dev test install` runs them."""

import configparser
import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness.events import after
from harness.history import TOUCH, rows
from harness.iceberg import FolderLake
from harness.postgres import Capture
from harness.program import ROOT, parse_lines

AS_ROOT = [] if os.getuid() == 0 else ["sudo"]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def assert_fills(db, capture):
    """`capture` runs to the end, and gives its output."""
    db.sql(rows(1))
    capture()
    db.sql(TOUCH)
    assert [after(line) for line in parse_lines(capture().encode())] == db.docs()


@pytest.fixture(scope="module")
def installed():
    assert not Path("/usr/bin/detoast").exists(), "remove the detoast package first"
    had_user = subprocess.run(["id", "detoast"], capture_output=True).returncode == 0
    (package,) = (ROOT / "build").glob("detoast_*.deb")
    run(*AS_ROOT, "dpkg", "--install", package)
    yield package
    run(*AS_ROOT, "dpkg", "--purge", "detoast")
    if not had_user:
        run(*AS_ROOT, "sh", "-c", "userdel detoast; rmdir --ignore-fail-on-non-empty /etc/detoast /var/lib/detoast")


def test_the_package_depends_on_every_library_that_the_program_names(installed):
    depends = [entry.split()[0] for entry in run("dpkg-deb", "--field", installed, "Depends").stdout.split(",")]
    needed = [
        line.split()[1] for line in run("objdump", "-p", "/usr/bin/detoast").stdout.splitlines() if "NEEDED" in line
    ]
    assert len(needed) > 10 and not any(name.endswith("-dev") for name in depends)
    for library in needed:
        owners = [line.partition(":")[0] for line in run("dpkg", "--search", f"*/{library}").stdout.splitlines()]
        names = run("dpkg-query", "--show", "--showformat", "${Package} ${Provides} ", *owners).stdout
        assert set(names.replace(",", " ").split()) & set(depends), library


def test_the_iceberg_component_is_a_package_of_its_own(installed, db, tmp_path):
    lake = FolderLake(tmp_path)
    command = ["/usr/bin/detoast", *Capture(db, tmp_path).arguments(*lake.options, "--exit-at-end")]
    assert "Install the package detoast-iceberg" in subprocess.run(command, capture_output=True, text=True).stderr
    run(*AS_ROOT, "dpkg", "--install", *(ROOT / "build").glob("detoast-iceberg_*.deb"))
    try:
        libraries = [
            line for line in run("ldd", "/usr/lib/detoast/parquet.so").stdout.splitlines() if "libarrow" in line
        ]
        assert libraries and all("/usr/lib/detoast/" in line for line in libraries)
        db.sql(rows(2))
        run(*command)
        assert lake.docs() == db.docs()
    finally:
        run(*AS_ROOT, "dpkg", "--purge", "detoast-iceberg")


def test_the_packaged_unit_fills_as_its_user(installed, db):
    """It runs the unit's command as systemd would, since a test machine may have no systemd running."""
    unit = configparser.ConfigParser(interpolation=None)
    unit.read_string(Path("/usr/lib/systemd/system/detoast-capture@.service").read_text().replace("%i", "install-test"))
    service = unit["Service"]
    command = shlex.split(service["ExecStart"])
    config, state = command[3], command[5]
    assert state == "/var/lib/" + service["StateDirectory"]
    as_user = [*AS_ROOT, "runuser", "-u", service["User"], "--", "env", "--chdir", service["WorkingDirectory"]]
    run(*AS_ROOT, "tee", config, input=f"source = {db.dsn}\ntable = docs\nexit-at-end = true\n")
    try:
        assert_fills(db, lambda: run(*as_user, *command).stdout)
        run(*AS_ROOT, "sh", "-c", f"umask 077; detoast backfill --state {state}; detoast status --state {state}")
        assert len(run(*as_user, *command).stdout.splitlines()) == 1
    finally:
        run(*AS_ROOT, "rm", "-rf", config, state)


def test_a_fresh_clone_builds_and_installs_with_cmake_alone(db):
    with tempfile.TemporaryDirectory() as folder:
        clone, prefix, elsewhere = (Path(folder, name) for name in ("clone", "prefix", "elsewhere"))
        run("git", "clone", ROOT.as_uri(), clone)
        run("cmake", "--preset", "release", "-DDETOAST_TESTS=OFF", cwd=clone)
        run("cmake", "--build", "build", "--parallel", os.cpu_count(), cwd=clone)
        run("cmake", "--install", "build", "--prefix", prefix, cwd=clone)
        shutil.copytree(clone / "examples/inline", elsewhere)
        shutil.rmtree(clone)

        capture = [prefix / "bin/detoast", "capture", "--source", db.dsn, "--table", "docs", "--state", "state"]
        assert_fills(db, lambda: run(*capture, "--exit-at-end", cwd=elsewhere).stdout)
        manual = run(
            "groff", "-man", "-ww", "-Tascii", "-P-cbou", input=run("zcat", *prefix.rglob("detoast.1.gz")).stdout
        )
        assert "--exit-at-end" in manual.stdout and not manual.stderr
        run("bash", "-n", prefix / "share/bash-completion/completions/detoast")

        run("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=elsewhere)
        run("cmake", "--build", "build", cwd=elsewhere)
        output = run("build/detoast_inline_example", "values", cwd=elsewhere).stdout
        assert "id=2 stock=9 manual=(5000 bytes)" in output
