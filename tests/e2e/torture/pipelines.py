"""The pipelines under test, each on servers of its own, and each round in new databases and topics."""

from collections import Counter
from contextlib import ExitStack, contextmanager, suppress

import psycopg
from harness.debezium import Connect, Connector
from harness.distance import distant_port
from harness.kafka import IMPATIENT, Broker, Relay
from harness.ports import free_port
from harness.postgres import Capture, Database, Server
from harness.program import MARKER, wait_until
from harness.proxy import Proxy, is_kafka_commit, is_postgres_commit
from harness.targets import KafkaTarget

from torture import checker
from torture.history import KEYS
from torture.service import Service

JOURNAL = """
    DROP TRIGGER witness ON docs;
    ALTER TABLE docs ADD extra text;
    CREATE TABLE journal (n bigserial, key int, version int, is_honest boolean DEFAULT true);
    CREATE FUNCTION log_change() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
      -- A backfill upserts the version that the row has.
      IF current_query() LIKE 'INSERT%' AND (NEW.views, NEW.body) IS NOT DISTINCT FROM (OLD.views, OLD.body)
      THEN RETURN NULL; END IF;
      IF TG_OP = 'DELETE' OR NEW.id <> OLD.id THEN INSERT INTO journal (key) VALUES (OLD.id); END IF;
      IF TG_OP <> 'DELETE' THEN INSERT INTO journal (key, version, is_honest)
        VALUES (NEW.id, NEW.views, NEW.witness IS NOT DISTINCT FROM coalesce(md5(NEW.body), 'null')); END IF;
      RETURN NULL; END $$;
    CREATE TRIGGER journal AFTER INSERT OR UPDATE OR DELETE ON docs FOR EACH ROW EXECUTE FUNCTION log_change();
"""
BYSTANDER = "CREATE TABLE bystander (id int PRIMARY KEY, body text)"
LEAST_MEMORY_MIB, MEMORY_FOR_A_WORKER_MIB = 64, 32


class Pipeline(ExitStack):
    """A context manager for the servers. round() is one for a history, and gives its services."""

    # Only flags can tell a sink of a rewrite, and only capture sees one.
    has_rewrites = True
    is_exactly_once = True
    truncate_deletes = False
    takes_backfills = True
    sink_proxy = None

    def __init__(self, threads=1, round_trip_ms=0):
        super().__init__()
        self.threads, self.round_trip_ms = threads, round_trip_ms
        self.source = self.enter_context(Server("wal_sender_timeout=2s", "deadlock_timeout=50ms"))
        self.source_proxy = self.proxy_to(self.source.port)
        # What can crash, by name.
        self.servers = {"source": self.source}
        self.add_servers()

    def add_servers(self):
        pass

    def proxy_to(self, port, is_commit=None):
        return self.enter_context(Proxy(self.enter_context(distant_port(port, self.round_trip_ms)), is_commit))

    def add_broker(self):
        self.broker, behind = Broker(), free_port()
        self.sink_proxy = self.proxy_to(behind, is_kafka_commit)
        self.broker.add_listener(behind, self.sink_proxy.port)
        self.servers["broker"] = self.enter_context(self.broker)

    @contextmanager
    def capturing(self, db, folder, seed, options, sink=""):
        # A second table gives a second thread something to read.
        db.sql(BYSTANDER, "INSERT INTO bystander SELECT n, big(n::text) FROM generate_series(1, 20) n")
        self.capture = Capture(db, folder, ["docs", "bystander"] if self.threads > 1 else ["docs"])
        self.capture.dsn = db.dsn_at(self.source_proxy.port)
        options = [*options, "--threads", self.threads, "--memory", f"{LEAST_MEMORY_MIB}MiB"]
        self.capture.run(*options)
        with Service(folder, self.capture.state, self.capture.arguments(*options), seed, sink) as service:
            yield [service]

    def lines(self):
        raise NotImplementedError

    def has_last_row(self):
        return any(line["key"] == {"id": KEYS} for line in self.lines())

    def problems(self, truth, table):
        """Returns them, and the changes that arrived."""
        lines = self.lines()
        changes, reads = checker.arrivals_of(lines)
        found = checker.wrong_values(changes + reads) + checker.table_faults(checker.folded(lines, truth), table)
        found += checker.delivery_faults(changes, truth, self.is_exactly_once)
        truncates = [line["value"]["source"]["lsn"] for line in lines if line["value"] and line["value"]["op"] == "t"]
        if len(truncates if self.is_exactly_once else set(truncates)) != truth.truncates:
            found.append(f"truncates: {len(truncates)} came out of {truth.truncates}")
        return found, changes


class ToFile(Pipeline):
    is_exactly_once = False

    def round(self, db, folder, seed):
        return self.capturing(db, folder, seed, ["--sink", folder / "sink"], folder / "sink")

    def progress(self):
        return self.capture.sink.stat().st_size

    def lines(self):
        return [line for line in self.capture.written() if line["topic"].endswith(".docs")]


class ToKafka(Pipeline):
    def add_servers(self):
        self.add_broker()

    @contextmanager
    def round(self, db, folder, seed):
        self.topics = KafkaTarget(self.broker)
        options = ["--sink", f"kafka://127.0.0.1:{self.sink_proxy.port}", "--topic-prefix", self.topics.prefix]
        options += ["--slot", self.topics.prefix, "-X", "transaction.timeout.ms=4000"]
        with self.capturing(db, folder, seed, options) as services:
            self.db = db
            yield services

    def progress(self):
        return self.db.value(
            f"SELECT confirmed_flush_lsn - '0/0' FROM pg_replication_slots WHERE slot_name = '{self.topics.prefix}'"
        )

    def lines(self):
        return self.topics.lines()


class ToPostgres(Pipeline):
    has_rewrites = takes_backfills = False
    truncate_deletes = True

    def add_servers(self):
        self.servers["sink"] = self.sink = self.enter_context(Server())
        self.sink_proxy = self.proxy_to(self.sink.port, is_postgres_commit)

    @contextmanager
    def round(self, db, folder, seed):
        with Database(self.sink) as self.copy:
            self.copy.sql(JOURNAL, BYSTANDER)
            with self.capturing(db, folder, seed, ["--sink", self.copy.dsn_at(self.sink_proxy.port)]) as services:
                yield services

    def progress(self):
        return self.copy.value("SELECT count(*) FROM journal")

    def has_last_row(self):
        return self.copy.sql(f"SELECT 1 FROM docs WHERE id = {KEYS}")

    def problems(self, truth, table):
        changes = [
            checker.Arrival(**row) for row in self.copy.sql("SELECT key, version, is_honest FROM journal ORDER BY n")
        ]
        found = checker.table_faults(self.copy.sql("SELECT id, views, body FROM docs"), table)
        return [*found, *checker.wrong_values(changes), *checker.delivery_faults(changes, truth, True)], changes


class ThroughRelay(Pipeline):
    """Debezium, and two instances. Debezium may send a change again; relay must not."""

    has_rewrites = is_exactly_once = takes_backfills = False

    def add_servers(self):
        self.add_broker()
        self.servers["Connect"] = self.connect = self.enter_context(Connect(self.broker))

    @contextmanager
    def round(self, db, folder, seed):
        self.relay = relay = Relay(self.broker, folder)
        self.broker.create(relay.topic, 4)
        settings = {
            "skipped.operations": "none",
            "snapshot.mode": "no_data",
            "retriable.restart.connector.wait.ms": 500,
        }
        # With no lookups, a flag always means a value that was lost, and the table must still come out whole.
        arguments = ["relay", "--brokers", f"127.0.0.1:{self.sink_proxy.port}", "--topic", relay.topic, *IMPATIENT]
        memory_mib = LEAST_MEMORY_MIB + (self.threads - 1) * MEMORY_FOR_A_WORKER_MIB
        arguments += ["--threads", self.threads, "--memory", f"{memory_mib}MiB"]
        with ExitStack() as stack:
            stack.callback(relay.watcher.close)
            self.connector = stack.enter_context(
                Connector(self.connect, db, relay.group, settings | {"status.update.interval.ms": 300})
            )
            # A clean stop saves its offsets, so that a crash takes it back to here.
            self.connector.catch_up()
            self.connect.call("DELETE", relay.group)
            self.connector.start()
            services = [
                Service(folder, folder / name, [*arguments, "--group", relay.group, "--state", folder / name], seed)
                for name in "ab"
            ]
            yield [stack.enter_context(service) for service in services]

    def progress(self):
        return self.relay.handled()

    def lines(self):
        return self.relay.lines()

    def has_last_row(self):
        with suppress(psycopg.OperationalError):
            self.connector.catch_up()
        return self.relay.handled() == sum(self.broker.ends(self.relay.topic).values())

    def problems(self, truth, table):
        found, changes = super().problems(truth, table)
        # Debezium may be part of the way through sending old changes again, which are then the last of their keys.
        if any(problem.startswith("differs") for problem in found):
            wait_until(self.has_last_row, "the changes that came again", 180)
            found, changes = super().problems(truth, table)

        def place(m):
            source = m.line["value"] and m.line["value"]["source"]
            return m.partition, m.key, source and source["lsn"]

        # In this order, since Debezium may be sending old changes again.
        committed, taken = self.relay.committed(), [place(m) for m in self.relay.read()]
        given = self.broker.read(self.relay.topic)
        due = [place(m) for m in given if m.offset < committed[m.partition].offset]
        rest = map(place, given)
        if astray := next((each for each in taken if each not in rest), None):
            found.append(f"relay has repeated or reordered its input, at {astray}")
        marked = {place(m) for m in given if MARKER.encode() in (m.value or b"")}
        if dropped := set(Counter(due) - Counter(taken)) - marked:
            found.append(f"relay has dropped {len(dropped)} records that had no marker")
        return found, changes


PIPELINES = {"file": ToFile, "kafka": ToKafka, "postgres": ToPostgres, "relay": ThroughRelay}
