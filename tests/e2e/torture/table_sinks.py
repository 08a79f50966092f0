"""The sinks that keep a copy of the tables. In a database, triggers write each change to a journal."""

import itertools
from contextlib import contextmanager

from harness.events import witness
from harness.iceberg import CatalogLake, FolderLake, RestCatalog
from harness.postgres import Server
from harness.program import parse_lines
from harness.proxy import is_postgres_commit
from harness.sinks import Mysql84Server, MysqlServer
from harness.targets import MariadbTarget, PostgresTarget, SqliteTarget

from torture import checker
from torture.event_sinks import Sink

FOLLOWING = ["--schema-changes", "all"]


class TableSink(Sink):
    is_table = True

    def rows(self, table):
        raise NotImplementedError

    def differences(self, arrivals, history, truth, keeps_lost_rows):
        found = checker.table_faults(self.rows("docs"), history.db.sql("SELECT * FROM docs"))
        return found + checker.table_faults(self.rows("truth"), history.entries(), "n")


class DatabaseSink(TableSink):
    has_flags, truncate_deletes = False, True
    # The SQL for what the journal keeps of a value.
    kept = "md5(NEW.body)"

    def open(self, folder):
        """A context manager for a Table, which sets `url`."""
        raise NotImplementedError

    def triggers(self):
        write = f"INSERT INTO journal (id, views, witness) VALUES (NEW.id, NEW.views, {self.kept})"
        delete = "INSERT INTO journal (id) SELECT OLD.id"
        for op, action in (
            ("INSERT", write),
            ("UPDATE", f"{delete} WHERE NEW.id <> OLD.id; {write}"),
            ("DELETE", delete),
        ):
            yield from self.trigger(op, action)

    def trigger(self, op, action):
        yield f"DROP TRIGGER journal_{op}"
        yield f"CREATE TRIGGER journal_{op} AFTER {op} ON docs FOR EACH ROW BEGIN {action}; END"

    @contextmanager
    def round(self, source, folder):
        with self.open(folder) as self.target:
            self.target.sql(*self.triggers())
            self.options = ["--sink", self.url, *FOLLOWING, *self.naming()]
            yield

    def naming(self):
        return []

    def digest(self, kept):
        return kept or "null"

    def arrivals(self):
        """A backfill writes the version that a row has already."""
        arrivals, last = [], {}
        for row in self.target.sql("SELECT id, views, witness FROM journal ORDER BY n"):
            is_read = row["views"] is not None and last.get(row["id"]) == row["views"]
            arrivals.append(checker.Arrival(row["id"], row["views"], self.digest(row["witness"]), is_read=is_read))
            last[row["id"]] = row["views"]
        return arrivals

    def rows(self, table):
        return self.target.sql(f"SELECT * FROM {table}")


class PostgresSink(DatabaseSink):
    def __init__(self, rig):
        super().__init__(rig)
        self.server = Server()
        self.proxy = rig.add_server("sink", self.server, is_postgres_commit)

    def open(self, folder):
        target = PostgresTarget(self.server)
        self.url = target.dsn_at(self.proxy.port)
        return target

    def naming(self):
        return ["--map", "*=public.*"]

    def triggers(self):
        return ["DROP TRIGGER journal ON docs", "ALTER TABLE journal ADD witness text", *super().triggers()]

    def trigger(self, op, action):
        yield f"CREATE FUNCTION log_{op}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {action}; RETURN NULL; END $$"
        yield f"CREATE TRIGGER journal_{op} AFTER {op} ON docs FOR EACH ROW EXECUTE FUNCTION log_{op}()"


class MariadbSink(DatabaseSink):
    server_type = MysqlServer
    settings: tuple[str, ...] = ()

    def __init__(self, rig):
        super().__init__(rig)
        self.server = self.server_type(*self.settings)
        self.proxy = rig.add_server("sink", self.server, lambda data: data.endswith(b"COMMIT"))

    def open(self, folder):
        target = MariadbTarget(self.server)
        self.url = target.url.replace(f":{self.server.port}/", f":{self.proxy.port}/")
        return target

    def triggers(self):
        made = [each.replace(" WHERE", " FROM DUAL WHERE") for each in super().triggers()]
        return ["ALTER TABLE journal ADD witness text", *made]


class MysqlSink(MariadbSink):
    # The proxy must see a commit to lose its answer.
    server_type, settings = Mysql84Server, ("--tls-version=",)


class SqliteSink(DatabaseSink):
    kept = "NEW.body"

    def open(self, folder):
        target = SqliteTarget(folder)
        self.url, self.local_path = target.url, target.path
        return target

    def digest(self, kept):
        return witness(kept)


class IcebergSink(TableSink):
    """A mirror has only the last change of a key in each commit. With the feature `history` it has them all."""

    def __init__(self, rig):
        super().__init__(rig)
        self.has_each_change = self.has_flags = "history" in rig.features

    def open(self, source, folder):
        """Returns the options for a pipeline, and sets those for other commands."""
        self.lake = FolderLake(folder)
        self.local_path, self.access, self.lake.namespace = self.lake.folder, self.lake.options, source.schema
        return self.lake.options

    @contextmanager
    def round(self, source, folder):
        mode = ["--iceberg-mode", "history" if self.has_each_change else "mirror"]
        self.options = [*self.open(source, folder), *mode, *FOLLOWING, "--commit-every", "250ms"]
        self.folder = folder
        yield

    def options_of(self, service):
        """A history has no row from which to take a value that a lost state has left unknown."""
        return ["--on-miss", "dead-letter", "--dead-letter", self.folder / f"letters-{service}"] * self.has_each_change

    def set_aside(self):
        texts = [path.read_bytes() for path in self.folder.glob("letters-*")]
        lines = [line for text in texts for line in parse_lines(text[: text.rfind(b"\n") + 1])]
        letters = filter(None, map(checker.arrival_of, lines))
        aside = {(each.key, each.version) for each in letters if each.version is not None}
        return aside and aside - {(each.key, each.version) for each in self.arrivals() if not each.is_read}

    def query(self, sql, *parameters):
        return self.lake.duckdb().sql(sql, params=parameters).to_arrow_table().to_pylist()

    def rows(self, table):
        return self.lake.duckdb_rows(table)

    def arrivals(self):
        place = self.lake.table("docs").metadata_location
        if self.has_each_change:
            return list(map(self.arrival_of, self.query("FROM iceberg_scan(?) ORDER BY _sequence", place)))
        listed = "SELECT file_path FROM iceberg_metadata(?) WHERE manifest_content = 'DATA' AND status <> 'DELETED'"
        files = [row["file_path"] for row in self.query(listed, place)]
        rows = self.query("SELECT id, views, body FROM read_parquet(?, union_by_name = true)", files) if files else []
        return [checker.Arrival(row["id"], row["views"], witness(row["body"])) for row in rows]

    @staticmethod
    def arrival_of(row):
        if row["_operation"] in ("delete", "truncate"):
            return checker.Arrival(row["id"])
        is_flagged = "body" in (row["_looked_up"] or "")
        return checker.Arrival(row["id"], row["views"], witness(row["body"]), is_flagged, row["_operation"] == "read")

    def differences(self, arrivals, history, truth, keeps_lost_rows):
        # Of a history, the arrivals say all.
        return [] if self.has_each_change else super().differences(arrivals, history, truth, keeps_lost_rows)


class CatalogSink(IcebergSink):
    def __init__(self, rig):
        super().__init__(rig)
        self.catalog, self.numbers = RestCatalog(rig.s3_proxy), itertools.count()
        self.url = f"http://{rig.add_server('catalog', self.catalog, lambda data: b'add-snapshot' in data).address}"

    def open(self, source, folder):
        self.lake = CatalogLake(self.catalog, f"lake{next(self.numbers)}")
        # The checker reads past the proxy.
        self.access, self.lake.s3_port = self.lake.access_at(self.catalog.url), self.rig.s3.port
        return self.lake.options_at(self.url)
