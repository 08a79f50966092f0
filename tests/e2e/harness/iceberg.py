"""Iceberg's REST catalog, and three independent readers of what a sink has written."""

import json
import os
import subprocess
from functools import cache
from pathlib import Path

from harness.copies import plain
from harness.daemon import Daemon
from harness.program import ROOT, parse_lines

STACK = ROOT / "scripts/iceberg/stack"
# No client may look for a metadata address, or for real keys.
os.environ |= {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "AWS_CONFIG_FILE": os.devnull,
}


class RestCatalog(Daemon):
    """It vends the keys of this S3 server."""

    def __init__(self, s3):
        super().__init__()
        self.s3, self.url = s3, f"http://127.0.0.1:{self.port}"

    def start(self):
        subprocess.run(
            [STACK, "catalog", self.folder, str(self.port), str(self.s3.port), getattr(self.s3, "certificate", "")],
            check=True,
        )


@cache
def duckdb_with(*extensions):
    # These libraries take seconds to import, which most shards can do without.
    import duckdb
    from duckdb_extensions import import_extension

    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    for name in extensions:
        import_extension(name, con=connection)
        connection.load_extension(name)
    connection.sql("SET GLOBAL TimeZone = 'UTC'")
    return connection


def in_order(rows):
    return sorted(
        ({name: plain(value) for name, value in row.items()} for row in rows), key=lambda row: str(sorted(row.items()))
    )


class Lake:
    """Tables are named without their namespace, which is that of `self.namespace`."""

    address: str
    namespace = "public"

    def table(self, name):
        """As pyiceberg has it; None if there is none."""
        raise NotImplementedError

    def arrow(self, name):
        return self.table(name).scan().to_arrow()

    def rows(self, name):
        return self.arrow(name).to_pylist() if self.table(name) else []

    def docs(self):
        return sorted(self.rows("docs"), key=lambda row: row["id"])

    def summary(self, name):
        """The figures of the current snapshot."""
        summary = self.table(name).current_snapshot().summary.additional_properties
        return {key: int(value) for key, value in summary.items() if value.isdigit()}

    def java(self, action, *names):
        tables = [f"{self.namespace}.{name}" for name in names]
        done = subprocess.run([STACK, "table", self.address, action, *tables], capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return parse_lines(done.stdout)

    def duckdb(self):
        return duckdb_with("avro", "httpfs", "iceberg").cursor()

    def duckdb_rows(self, name):
        return (
            self.duckdb()
            .sql("FROM iceberg_scan(?)", params=[self.table(name).metadata_location])
            .to_arrow_table()
            .to_pylist()
        )

    def check_copy(self, db, *names):
        """Asserts that each reader has exactly the source's rows, which may hold integers and texts."""
        by_java = self.java("read", *names)
        for name in names:
            wanted = in_order(db.sql(f"SELECT * FROM {name}"))
            assert in_order(self.rows(name)) == wanted, f"pyiceberg, {name}"
            assert in_order(self.duckdb_rows(name)) == wanted, f"DuckDB, {name}"
            assert in_order(line["row"] for line in by_java if line["table"] == f"{self.namespace}.{name}") == wanted, (
                f"Java, {name}"
            )


class FolderLake(Lake):
    def __init__(self, folder):
        self.folder = Path(folder, "lake")
        self.address = f"file://{self.folder}"
        self.url = f"iceberg+{self.address}"
        self.options = ["--sink", self.url]

    def path(self, name):
        return self.folder.joinpath(*self.namespace.split("."), name)

    def table(self, name):
        from pyiceberg.table import StaticTable

        hint = self.path(name) / "metadata/version-hint.text"
        return StaticTable.from_metadata(f"{hint.parent}/v{hint.read_text()}.metadata.json") if hint.exists() else None

    def tables(self):
        return [path.parts[-3] for path in self.path("").glob("*/metadata/version-hint.text")]

    def files(self, name):
        return sorted(path.name for path in (self.path(name) / "data").iterdir())


class CatalogLake(Lake):
    """A nested namespace of its own in a catalog that tests share."""

    def __init__(self, catalog, name):
        from pyiceberg.catalog import load_catalog

        self.catalog, self.address = catalog, catalog.url
        self.namespace, self.progress_table = f"{name}.raw", f"{name}.progress"
        self.client = load_catalog("test", type="rest", uri=catalog.url)
        self.options, self.s3_port = self.options_at(catalog.url), catalog.s3.port

    def access_at(self, url):
        return ["--sink", f"iceberg+{url}", "--iceberg-property", f"progress-table={self.progress_table}"]

    def options_at(self, url):
        return [*self.access_at(url), "--map", f"*={self.namespace}.*"]

    def table(self, name):
        from pyiceberg.exceptions import NoSuchNamespaceError, NoSuchTableError

        try:
            return self.client.load_table(f"{self.namespace}.{name}")
        except (NoSuchNamespaceError, NoSuchTableError):
            return None

    def duckdb(self):
        connection = super().duckdb()
        keys = {
            "KEY_ID": "testkey",
            "SECRET": "testsecret",
            "REGION": "us-east-1",
            "URL_STYLE": "path",
            "ENDPOINT": f"127.0.0.1:{self.s3_port}",
        }
        connection.sql(
            f"CREATE OR REPLACE SECRET (TYPE s3, USE_SSL false, {', '.join(f'{k} {v!r}' for k, v in keys.items())})"
        )
        return connection


def commit_of(path, body):
    """The table to which a request to a catalog adds a snapshot; None for any other request."""
    updates = json.loads(body).get("updates", []) if body.startswith(b"{") else []
    return path.rpartition("/")[2] if any(update["action"] == "add-snapshot" for update in updates) else None
