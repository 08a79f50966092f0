"""Runs each guide in docs/guides as a reader would, and compares the output that it shows.

To add a guide, add its page; this file needs no change. The page follows these rules:

- Its `sh` blocks run in order in one bash, in an empty folder, with the variables of docs/guides/README.md.
- Every command must succeed. Show an expected failure as `COMMAND || echo "exit code $?"`.
- A `text` block is all that the `sh` block before it prints, on stdout and stderr. Without one, it must print nothing.
- In a `text` block, `...` stands for any text within a line, and a line of only `...` for any lines. Blank lines and
  the number of spaces do not count.
- The names of its databases, connectors, groups and topics start with `demo`.
- It removes its databases and connectors at its end.
"""

import os
import re
import signal
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psycopg
import pytest
from harness.program import DETOAST, ROOT, wait_until

SETUP = ROOT / "docs/guides/README.md"
GUIDES = sorted(set(SETUP.parent.glob("*.md")) - {SETUP})
PATIENCE_S = 180


@dataclass
class Step:
    commands: str
    shown: str = ""


def steps_of(page):
    steps = []
    for language, body in re.findall(r"^```(\w*)\n(.*?)^```$", page, re.DOTALL | re.MULTILINE):
        if language == "sh":
            steps.append(Step(body))
        else:
            assert language == "text" and steps and not steps[-1].shown, f"nothing would check this block:\n{body}"
            steps[-1].shown = body
    return steps


def fits(shown, printed):
    def lines(text):
        return [" ".join(line.split()) + "\n" for line in text.splitlines() if line.strip()]

    pattern = "".join(
        r"(?:.*\n)*" if line == "...\n" else ".*".join(map(re.escape, line.split("..."))) for line in lines(shown)
    )
    return re.fullmatch(pattern, "".join(lines(printed))) is not None


def follow(steps, folder, variables):
    """Asserts that each step succeeds, and prints what the guide shows."""
    work = folder / "work"
    work.mkdir()
    script = "".join(f"{{\n{step.commands}}} >../printed-{n} 2>&1\n: >../done-{n}\n" for n, step in enumerate(steps))
    path = f"{Path(DETOAST).parent}:{os.environ['PATH']}"
    bash = subprocess.Popen(
        ["bash", "-e", "-c", script],
        cwd=work,
        env={"PATH": path, "HOME": str(folder), **variables},
        stdin=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        with suppress(subprocess.TimeoutExpired):
            bash.wait(PATIENCE_S)
    finally:
        # This also ends what the guide runs in the background.
        with suppress(ProcessLookupError):
            os.killpg(bash.pid, signal.SIGKILL)
        bash.wait()

    for log in work.glob("*.log"):
        print(f"{log.name}:\n{log.read_text()}")
    for n, step in enumerate(steps):
        output = folder / f"printed-{n}"
        printed = output.read_text() if output.exists() else ""
        story = f"\n{step.commands}\nprinted:\n{printed}\nThe guide shows:\n{step.shown}"
        assert (folder / f"done-{n}").exists(), f"this step failed or did not end:{story}"
        assert fits(step.shown, printed), f"this step printed something else:{story}"


def remove_leftovers(server, connect):
    """Returns the names of the connectors and databases that the guide should have removed itself."""
    connectors = [name for name in connect.call("GET", "") if name.startswith("demo")]
    for name in connectors:
        connect.call("DELETE", name)
    with psycopg.connect(server.dsn(), autocommit=True) as admin:
        databases = [name for (name,) in admin.execute("SELECT datname FROM pg_database WHERE datname LIKE 'demo%'")]
        busy = "SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE active AND database ~ '^demo'"
        wait_until(lambda: not admin.execute(busy).fetchall(), "the slots to be free")
        for name in databases:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
    for topic in connect.broker.topics():
        if topic.startswith(("demo", "detoast-internal.demo")):
            connect.broker.delete(topic)
    return connectors + databases


@pytest.fixture
def variables(server, broker, connect, mariadb_binlog):
    return {
        "MYSQL_HOST": "127.0.0.1",
        "MYSQL_TCP_PORT": str(mariadb_binlog.port),
        "PGHOST": "127.0.0.1",
        "PGPORT": str(server.port),
        "PGUSER": "postgres",
        "BROKERS": broker.address,
        "CONNECT": f"http://127.0.0.1:{connect.port}",
    }


@pytest.mark.parametrize("guide", GUIDES, ids=lambda guide: guide.stem)
def test_a_guide_prints_what_it_shows(guide, variables, server, connect, tmp_path):
    steps = steps_of(guide.read_text())
    assert any(step.shown for step in steps)
    try:
        follow(steps, tmp_path, variables)
    finally:
        leftovers = remove_leftovers(server, connect)
    assert not leftovers


def test_the_page_on_servers_exports_what_the_guides_are_run_with(variables):
    exports = " ".join(re.findall(r"^export .*", SETUP.read_text(), re.MULTILINE))
    assert set(re.findall(r"(\w+)=", exports)) == {"PATH", *variables}


@pytest.mark.parametrize(
    ("commands", "shown", "complaint"),
    [
        ("echo 1 of 2", "1 of 3", "something else"),
        ("echo surprise >&2", "", "something else"),
        ("echo a; echo b; echo c", "a ...\nc", "something else"),
        ("false; echo fine", "fine", "failed"),
    ],
)
def test_a_guide_that_is_wrong_fails(commands, shown, complaint, tmp_path):
    right = Step("echo 'at   0/16B3748'; echo; seq 3\n", "at 0/...\n...\n3\n")
    with pytest.raises(AssertionError, match=f"{complaint}.*\n *{commands}"):
        follow([right, Step(commands + "\n", shown)], tmp_path, {})
