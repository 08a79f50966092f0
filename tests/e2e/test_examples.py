"""The demo and the inline example."""

import os
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness.program import MARKER, ROOT, wait_until


@pytest.fixture
def scratch():
    """A TMPDIR that the user postgres can enter."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


def start_demo(scratch, name="postgres"):
    environment = {**os.environ, "TMPDIR": str(scratch)}
    script = ROOT / f"scripts/demo-{name}"
    # A test run in the background ignores SIGINT, and a shell cannot undo that.
    command = ["env", "--default-signal=INT", script]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, start_new_session=True)


def left_nothing(scratch):
    processes = subprocess.run(["ps", "-eo", "args"], capture_output=True, text=True, check=True).stdout
    return not list(scratch.iterdir()) and str(scratch) not in processes


def test_the_demo_fits_one_screen_and_cleans_up(scratch):
    demo = start_demo(scratch)
    output = demo.communicate()[0].decode()
    assert demo.returncode == 0 and output.count("\n") <= 24
    assert "unchanged-toast-datum" in output and '"manual":"Kettle manual: ' in output
    wait_until(lambda: left_nothing(scratch), "the server to go")


def test_the_guard_demo_fits_one_screen_and_cleans_up(scratch):
    demo = start_demo(scratch, "guard")
    output = demo.communicate()[0].decode()
    assert demo.returncode == 0 and output.count("\n") <= 24 and max(map(len, output.splitlines())) <= 120
    assert "3 damaged values" in output and "3 repaired, 0 left" in output and "0 damaged values" in output
    wait_until(lambda: left_nothing(scratch), "the server to go")


@pytest.mark.slow
def test_the_kafka_demo_shows_both_records_and_cleans_up(scratch):
    demo = start_demo(scratch, "kafka")
    output = demo.communicate()[0].decode()
    assert demo.returncode == 0 and output.count("\n") <= 24
    assert f'"manual":"{MARKER}"' in output and '"manual":"Kettle manual: ' in output
    wait_until(lambda: left_nothing(scratch), "the servers to go")


@pytest.mark.parametrize(
    ("name", "moment"), [("postgres", "*/postgres/data"), ("postgres", "*/state"), ("kafka", "*/state")]
)
@pytest.mark.slow
def test_the_demo_cleans_up_after_ctrl_c(scratch, name, moment):
    demo = start_demo(scratch, name)
    wait_until(lambda: list(scratch.glob(moment)), moment)
    os.killpg(demo.pid, signal.SIGINT)
    demo.communicate()
    assert demo.returncode == 130
    wait_until(lambda: left_nothing(scratch), "the server to go")


def test_the_inline_example_fills_across_a_restart(tmp_path):
    def run(*count):
        example = ROOT / "build/examples/inline/detoast_inline_example"
        return subprocess.run([example, tmp_path / "state", *count], capture_output=True, text=True, check=True).stdout

    assert run("1") == "public.products id=1 stock=10 manual=(5000 bytes)\n"
    assert run().splitlines() == [
        "public.products id=1 stock=9 manual=(5000 bytes)",
        "public.products id=2 stock=9 manual=(5000 bytes)",
        "public.products id=7 stock=3 manual=(unknown)",
    ]
    assert run() == ""
