import pytest

pytest.register_assert_rewrite("harness")

from harness.postgres import Capture, Database, Server  # noqa: E402


@pytest.fixture(scope="session")
def server():
    with Server() as started:
        yield started


@pytest.fixture
def db(server):
    with Database(server) as database:
        yield database


@pytest.fixture
def capture(db, tmp_path):
    return Capture(db, tmp_path)
