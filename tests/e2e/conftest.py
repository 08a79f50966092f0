import pytest

pytest.register_assert_rewrite("harness")

from harness.admin import Admin  # noqa: E402
from harness.avro import Registry  # noqa: E402
from harness.debezium import Connect  # noqa: E402
from harness.kafka import Broker, Relay  # noqa: E402
from harness.postgres import Capture, Database, Server  # noqa: E402
from harness.sinks import MysqlServer, MysqlSink, PostgresSink  # noqa: E402
from harness.targets import KafkaTarget, PostgresTarget  # noqa: E402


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


@pytest.fixture
def admin():
    return Admin()


@pytest.fixture(scope="session")
def broker():
    with Broker() as started:
        yield started


@pytest.fixture(scope="session")
def connect(broker):
    with Connect(broker) as started:
        yield started


@pytest.fixture(scope="session")
def registry():
    with Registry() as started:
        yield started


@pytest.fixture
def relay(broker, tmp_path):
    made = Relay(broker, tmp_path)
    yield made
    made.watcher.close()


@pytest.fixture
def topics(broker):
    return KafkaTarget(broker)


@pytest.fixture
def replica(server):
    with PostgresTarget(server) as made:
        yield made


@pytest.fixture(params=["topics", "replica"])
def target(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def mysql_server():
    with MysqlServer() as started:
        yield started


@pytest.fixture
def pg(server):
    with PostgresSink(server) as made:
        yield made


@pytest.fixture
def my(mysql_server):
    with MysqlSink(mysql_server) as made:
        yield made


@pytest.fixture(params=["pg", "my"])
def sink(request):
    return request.getfixturevalue(request.param)
