import pytest

pytest.register_assert_rewrite("harness", "contract")

from harness.admin import Admin  # noqa: E402
from harness.avro import Registry  # noqa: E402
from harness.binlogs import SERVER_TYPES, BinlogDatabase  # noqa: E402
from harness.brokers import ActiveMqServer, RabbitServer, RedisServer  # noqa: E402
from harness.debezium import Connect  # noqa: E402
from harness.kafka import Broker, Relay  # noqa: E402
from harness.leftovers import swept_temporary_folder  # noqa: E402
from harness.postgres import Capture, Database, Server  # noqa: E402
from harness.shards import arrange  # noqa: E402
from harness.sinks import Mysql84Server, MysqlServer, MysqlSink, PostgresSink  # noqa: E402
from harness.targets import TARGETS, IcebergTarget, KafkaTarget, PostgresTarget  # noqa: E402


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config):
    if hasattr(config, "workerinput"):
        return (yield)
    with swept_temporary_folder():
        return (yield)


def pytest_generate_tests(metafunc):
    """A test of `target` or `target_type` runs on each sink that has the names and traits of its `sinks` marks."""
    if "target_type" not in metafunc.fixturenames:
        return
    traits = [trait for mark in metafunc.definition.iter_markers("sinks") for trait in mark.kwargs.items()]
    chosen = {name: kind for name, kind in TARGETS.items() if all(getattr(kind, n) == value for n, value in traits)}
    for mark in metafunc.definition.iter_markers("sinks"):
        chosen = {name: kind for name, kind in chosen.items() if name in (mark.args or TARGETS)}
    if metafunc.definition.get_closest_marker("iceberg"):
        chosen["iceberg"] = IcebergTarget
    metafunc.parametrize("target_type", chosen.values(), ids=list(chosen))


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    arrange(items)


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


@pytest.fixture(scope="session")
def redis_server():
    with RedisServer() as started:
        yield started


@pytest.fixture(scope="session")
def rabbit_server():
    with RabbitServer() as started:
        yield started


@pytest.fixture(scope="session")
def activemq_server():
    with ActiveMqServer() as started:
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


@pytest.fixture
def target(request, target_type):
    with target_type(request.getfixturevalue(target_type.lives_on)) as made:
        yield made


@pytest.fixture(scope="session")
def mysql_server():
    with MysqlServer() as started:
        yield started


@pytest.fixture(scope="session")
def mysql84_server():
    with Mysql84Server() as started:
        yield started


@pytest.fixture(scope="session")
def mysql_binlog():
    with SERVER_TYPES["mysql"]() as started:
        yield started


@pytest.fixture(scope="session")
def mariadb_binlog():
    with SERVER_TYPES["mariadb"]() as started:
        yield started


@pytest.fixture(params=SERVER_TYPES)
def flavour(request):
    """A test that is for one of them has its own parameter of this name."""
    return request.param


@pytest.fixture
def shop(request, flavour):
    with BinlogDatabase(request.getfixturevalue(f"{flavour}_binlog")) as database:
        yield database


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
