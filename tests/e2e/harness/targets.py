"""The sinks of `capture`, with one vocabulary for the table `docs`. The tests in contract/ run on each of TARGETS."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager

from harness.events import after, flags, fold, witness
from harness.kafka import Broker
from harness.postgres import Database, Server
from harness.program import parse_lines

# Logs each change that the sink applies, in the sink's transaction.
JOURNAL = """
    DROP TRIGGER witness ON docs;
    CREATE TABLE journal (n serial, op text, id int, views int, is_exact boolean);
    CREATE FUNCTION log_change() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
      INSERT INTO journal (op, id, views, is_exact) VALUES
        (TG_OP, coalesce(NEW.id, OLD.id), NEW.views, NEW.id IS NULL OR NEW.witness = coalesce(md5(NEW.body), 'null'));
      RETURN NULL; END $$;
    CREATE TRIGGER journal AFTER INSERT OR UPDATE OR DELETE ON docs FOR EACH ROW EXECUTE FUNCTION log_change();
"""


class Target(AbstractContextManager, ABC):
    """An empty sink. Its constructor takes the value of the fixture that `lives_on` names."""

    lives_on: str
    # The options of `capture` and `check` that choose it.
    options: list

    # The traits, by which @pytest.mark.sinks(TRAIT=VALUE) chooses the sinks of a test.
    is_table: bool
    # It commits the position with the changes, so each arrives once and a standby can take over.
    stores_position = False
    takes_schemas = False
    dead_letters_go_to_a_file = True
    has_server = False

    # With has_server: it is on `self.server`, and this makes another, for a test to crash.
    server_type: type
    # With stores_position: the option that `teardown` asks for, and its value.
    teardown_options: tuple = ()

    def __exit__(self, *_):
        pass

    @abstractmethod
    def progress(self):
        """Rises with every change that is sent."""

    @abstractmethod
    def docs(self):
        """The rows that a reader ends up with."""

    @abstractmethod
    def versions(self):
        """The `views` of each row version that has arrived."""

    @abstractmethod
    def wrong(self):
        """The row versions whose value is neither exact nor flagged. Call it while nothing writes."""

    @abstractmethod
    def flagged(self):
        """The flags of each event that has some."""

    def positions(self, db, slot):
        """What it holds of the position of a pipeline, in the words of `teardown`."""
        return []


class Publisher(Target):
    """A sink that takes whole events."""

    is_table = False

    @abstractmethod
    def lines(self):
        """What has arrived, as record lines. Those of one key are in order."""

    def docs(self):
        return fold(self.lines())

    def versions(self):
        return [after(line)["views"] for line in self.lines() if line["value"] and after(line)]

    def wrong(self):
        rows = [after(line) for line in self.lines() if line["value"] and after(line) and not flags(line)]
        return [row["views"] for row in rows if witness(row["body"]) != row["witness"]]

    def flagged(self):
        return [flags(line) for line in self.lines() if flags(line)]


class Table(Target):
    """A sink that applies changes to its own table `docs`."""

    is_table = True

    @abstractmethod
    def sql(self, *statements):
        """Runs standard SQL, and returns the last statement's rows as dictionaries."""

    @abstractmethod
    def journal(self):
        """The operation and the key of each write to `docs`, from a table `journal` that a test may empty."""

    def flagged(self):
        return []


class FileTarget(Publisher):
    lives_on = "tmp_path"
    takes_schemas = True

    def __init__(self, folder):
        self.path = folder / "target"
        self.options = ["--sink", self.path]
        self.counted_bytes = self.counted_lines = 0

    def progress(self):
        if self.path.exists():
            with self.path.open("rb") as file:
                file.seek(self.counted_bytes)
                more = file.read()
            self.counted_bytes += more.rfind(b"\n") + 1
            self.counted_lines += more.count(b"\n")
        return self.counted_lines

    def lines(self):
        data = self.path.read_bytes() if self.path.exists() else b""
        return parse_lines(data[: data.rfind(b"\n") + 1])

    def wrong(self):
        assert self.path.read_bytes().endswith(b"\n"), "the last line is torn"
        return super().wrong()


class KafkaTarget(Publisher):
    lives_on, server_type = "broker", Broker
    stores_position = takes_schemas = has_server = True
    dead_letters_go_to_a_file = False

    def __init__(self, broker):
        self.server = broker
        self.prefix = f"capture{next(broker.numbers)}"
        self.topic = f"{self.prefix}.public.docs"
        self.options = ["--sink", f"kafka://{broker.address}", "--topic-prefix", self.prefix]
        self.teardown_options = ("--brokers", broker.address)
        self.read_up_to, self.read = {}, []

    def lines(self):
        """It reads the topic again only if that has grown."""
        if (ends := self.server.ends(self.topic)) != self.read_up_to:
            self.read_up_to, self.read = ends, [m.line for m in self.server.read(self.topic)]
        return self.read

    def progress(self):
        return sum(self.server.ends(self.topic).values())

    def positions(self, db, slot):
        topic = f"detoast-internal.{db.system_id()}.{slot}.position"
        return [f"the topic {topic}"] if topic in self.server.topics() else []


class PostgresTarget(Database, Table):
    lives_on, server_type = "server", Server
    stores_position = has_server = True

    def __enter__(self):
        super().__enter__()
        self.sql(JOURNAL)
        self.options = ["--sink", self.dsn]
        self.teardown_options = ("--sink", self.dsn)
        return self

    def progress(self):
        return self.value("SELECT count(*) FROM journal")

    def journal(self):
        return [(row["op"], row["id"]) for row in self.sql("SELECT op, id FROM journal ORDER BY n")]

    def versions(self):
        return [row["views"] for row in self.sql("SELECT views FROM journal WHERE op <> 'DELETE'")]

    def wrong(self):
        return [row["views"] for row in self.sql("SELECT views FROM journal WHERE is_exact IS NOT TRUE")]

    def positions(self, db, slot):
        has_rows = self.value("SELECT to_regclass('detoast.progress')") and self.sql("SELECT 1 FROM detoast.progress")
        return ["this pipeline's rows of detoast.progress in the sink"] if has_rows else []


TARGETS: dict[str, type[Target]] = {
    "file": FileTarget,
    "kafka": KafkaTarget,
    "postgres": PostgresTarget,
}
