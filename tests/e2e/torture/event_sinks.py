"""The sinks that take whole events, with their formats, masks and offloaded values."""

import json
from contextlib import contextmanager

from harness import protobuf
from harness.avro import Registry
from harness.events import compact, flags, witness
from harness.program import MARKER, detoast, parse_lines
from harness.targets import ActiveMqTarget, KafkaTarget, RabbitTarget, RedisTarget

from torture import checker

SHOWN_CHARACTERS = 2500
MASKS = ["--truncate-column", f"docs:body={SHOWN_CHARACTERS}", "--mask-column", "docs:witness"]


class Sink:
    """round() is a context manager, within which the sink is empty at first and has `options`."""

    is_table = truncate_deletes = False
    has_flags = has_each_change = is_exactly_once = stores_position = takes_standby = True
    tables = ["docs", "truth"]
    # Nothing looks up a value that the pipeline lacks, so a row may end on a flagged marker.
    keeps_markers = False
    # What the paths of its files start with, if it has any.
    local_path = ""

    def __init__(self, rig):
        self.rig, self.variables = rig, {}

    def round(self, source, folder):
        raise NotImplementedError

    def options_of(self, service):
        """Those that differ from one process to another."""
        return []

    def arrivals(self):
        """Those of the table `docs`, in order within each key."""
        raise NotImplementedError

    def evidence(self):
        """What is worth keeping of it after a problem."""
        return self.arrivals()

    def set_aside(self):
        """The keys and versions that are only among its dead letters."""
        return set()

    def differences(self, arrivals, history, truth, keeps_lost_rows):
        """Between what it holds and the source's tables."""
        raise NotImplementedError


class EventSink(Sink):
    def __init__(self, rig):
        super().__init__(rig)
        self.shaping = MASKS if "masks" in rig.features else []
        self.format = next((name for name in ("avro", "protobuf") if name in rig.features), None)
        if self.format:
            # It keeps its schemas in memory, and so does not crash.
            self.registry = rig.enter_context(Registry())
            url = self.registry.url.replace(
                str(self.registry.port), str(rig.add_proxy("registry", self.registry.port).port)
            )
            self.shaping = [*self.shaping, "--format", self.format, "--schema-registry", url]
        if "s3" in rig.features:
            endpoint = f"http://{rig.s3_proxy.address}"
            self.variables = rig.s3.variables(AWS_ENDPOINT_URL=endpoint)

    @contextmanager
    def round(self, source, folder):
        self.options, self.store = [*self.begin(source, folder), *self.shaping], None
        if "offload" in self.rig.features:
            self.store = folder / "lines-values"
            self.store.mkdir()
            self.local_path = self.local_path or self.store
        elif "s3" in self.rig.features:
            self.store = f"s3://values/{source.db.name}"
        self.options += ["--offload", self.store, "--offload-above", "2KiB"] if self.store else []
        yield

    def begin(self, source, folder):
        """Returns its options."""
        raise NotImplementedError

    def lines(self):
        raise NotImplementedError

    def line_of(self, m):
        if self.format != "protobuf":
            return self.registry.line(m) if self.format else m.line
        key, value = (protobuf.decode(self.registry, part) for part in (m.key, m.value))
        return {"key": key, "value": value, "headers": {name: text.decode() for name, text in m.headers}}

    def arrivals(self):
        lines = self.lines()
        if self.store and lines:
            assert any("offloaded" in flags(line) for line in lines), "nothing was offloaded"
            text = "".join(compact(line) + "\n" for line in lines).encode()
            variables = self.variables and self.rig.s3.variables()
            run = detoast("enrich", "--offload", self.store, "--columns", "none", stdin=text, env=variables or None)
            assert len(run.records) == len(lines), run.err
            lines = run.records
        if "masks" in self.rig.features:
            rows = [line["value"][side] or {} for line in lines if line["value"] for side in ("before", "after")]
            assert "secret" not in json.dumps(rows), "a masked value is readable"
            assert all(len(row.get("body") or "") <= SHOWN_CHARACTERS for row in rows), "a value is not truncated"
        return list(filter(None, map(checker.arrival_of, lines)))

    def differences(self, arrivals, history, truth, keeps_lost_rows):
        table = history.db.sql(f"SELECT id, views, {history.digest} AS digest FROM docs")
        keys, last = {row["id"] for row in table}, {each.key: each for each in arrivals}
        for row in table if self.keeps_markers else []:
            if (its := last.get(row["id"])) and its.is_flagged and its.digest == witness(MARKER):
                row["digest"] = its.digest
        rows = [row for row in checker.folded(arrivals, truth) if row["id"] in keys or not keeps_lost_rows]
        return checker.table_faults(rows, table)


class FileSink(EventSink):
    is_exactly_once = stores_position = takes_standby = False

    def begin(self, source, folder):
        self.local_path = folder / "lines"
        return ["--sink", self.local_path]

    def lines(self):
        return [line for line in parse_lines(self.local_path.read_bytes()) if line["topic"].endswith(".docs")]


class BrokerSink(EventSink):
    target_type: type

    @staticmethod
    def is_commit(data):
        return b"EXEC\r\n" in data

    def __init__(self, rig):
        super().__init__(rig)
        self.url = self.start()

    def start(self):
        self.server = self.target_type.server_type()
        return self.server.url(port=self.rig.add_server("sink", self.server, self.is_commit).port)

    def begin(self, source, folder):
        self.target = self.target_type(self.server)
        self.topic = f"{self.target.prefix}.{source.schema}.docs"
        self.target.listen(self.topic)
        return ["--sink", self.url, "--topic-prefix", self.target.prefix]

    def lines(self):
        return [self.line_of(m) for m in self.target.messages(self.topic)]


class RedisSink(BrokerSink):
    target_type = RedisTarget


class KafkaSink(BrokerSink):
    target_type = KafkaTarget

    def start(self):
        self.server = self.rig.kafka
        return f"kafka://{self.rig.brokers}"

    def begin(self, source, folder):
        return [*super().begin(source, folder), "-X", "transaction.timeout.ms=4000"]


class QueueSink(BrokerSink):
    """Its reader drops a message whose id it has seen, and must then have each change once."""

    stores_position = False
    tables = ["docs"]

    @staticmethod
    def is_commit(data):
        return b"views" in data

    def evidence(self):
        return [(m.id, m.key, m.value) for m in self.target.deliveries(self.topic)]


class RabbitSink(QueueSink):
    target_type = RabbitTarget


class ActiveMqSink(QueueSink):
    target_type = ActiveMqTarget
