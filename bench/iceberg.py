"""Measures the Iceberg sink: a first load beside DuckDB's copy to Parquet, upserts, and the pace of commits."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from harness.command import command_parser
from harness.iceberg import CatalogLake, FolderLake, Lake, RestCatalog, duckdb_with
from harness.postgres import Capture, Database, Server
from harness.program import peak_mib
from harness.s3 import S3

TABLE = "CREATE TABLE t (id bigint PRIMARY KEY, views int, price numeric(9,2), at timestamptz, name text)"
ROWS = (
    "SELECT n, 0, n % 9999 / 4.0, '2026-01-01Z'::timestamptz + n * interval '1 s',"
    " md5(n::text) FROM generate_series(1, {}) n"
)
DIGEST = "SELECT count(*), sum(id), sum(views) AS views FROM {}"
UPSERTS, COMMITS = 1_000_000, 1010


def check(db: Database, lake: Lake) -> None:
    ours = lake.duckdb().sql(DIGEST.format("iceberg_scan(?)"), params=[lake.table("t").metadata_location]).fetchone()
    if ours != tuple(db.sql(DIGEST.format("t"))[0].values()):
        sys.exit("the table differs from the source")


def show_run(title: str, count: int, capture: Capture, lake: FolderLake) -> None:
    began = time.monotonic()
    peak, _ = peak_mib(capture.folder, *capture.arguments(*lake.options, "--exit-at-end"))
    print(f"| {title} | {count / (time.monotonic() - began):,.0f} | {peak:.0f} |", flush=True)


def measure_rows(server: Server, folder: Path, rows: int) -> None:
    with Database(server) as db:
        db.sql(TABLE, f"INSERT INTO t {ROWS.format(rows)}", "VACUUM ANALYZE t", "CHECKPOINT")
        capture, lake = Capture(db, folder, ["t"]), FolderLake(folder)
        duckdb = duckdb_with("postgres_scanner")
        print("| Work | Rows per second | Peak MiB |\n|---|---|---|")
        began = time.monotonic()
        duckdb.sql(f"COPY (FROM postgres_scan('{db.dsn}', 'public', 't')) TO '{folder}/t.parquet' (COMPRESSION zstd)")
        print(f"| DuckDB's copy to Parquet | {rows / (time.monotonic() - began):,.0f} | |", flush=True)
        show_run("First load", rows, capture, lake)
        check(db, lake)
        for title in ("First upserts, which build the index", "Further upserts"):
            # The step is a prime, so the keys are spread over the table, and a tenth of them is new.
            keys = (
                f"SELECT (n * 7919::bigint + %s) %% {rows * 11 // 10}, 1 FROM generate_series(%s::int, %s::int + 99) n"
            )
            for first in range(0, UPSERTS, 100):
                db.connection.execute(
                    f"INSERT INTO t {keys} ON CONFLICT (id) DO UPDATE SET views = t.views + 1",
                    [len(title), first, first],
                )
            db.sql("CHECKPOINT")
            show_run(title, UPSERTS, capture, lake)
            check(db, lake)


def measure_commits(server: Server, folder: Path, title: str, lake: FolderLake | CatalogLake) -> None:
    """Each commit has 100 updates. Its time runs from the source's commit until the slot is told of it."""
    with Database(server) as db:
        db.sql(TABLE, f"INSERT INTO t {ROWS.format(100_000)}")
        capture, times = Capture(db, folder, ["t"]), []
        capture.run(*lake.options)
        with capture.start(*lake.options, "--commit-every", "0") as running:
            running.wait_for_log("following")
            for n in range(COMMITS):
                changed = db.value(
                    f"UPDATE t SET views = views + 1 WHERE id BETWEEN {n * 97} AND {n * 97 + 99} RETURNING"
                    " pg_current_wal_insert_lsn()"
                )
                began = time.monotonic()
                while not db.slot(f"confirmed_flush_lsn > '{changed}'"):
                    time.sleep(0.001)
                times.append(1000 * (time.monotonic() - began))
            peak = running.peak_mib()
            running.stop()
        check(db, lake)
        early, late = (statistics.median(times[n - 10 : n + 10]) for n in (10, 1000))
        print(f"| {title} | {early:.0f} | {late:.0f} | {late / early:.1f} | {peak:.0f} |", flush=True)


def main() -> None:
    parser = command_parser("bench iceberg", __doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--only", choices=["rows", "commits"])
    options = parser.parse_args()
    with Server("shared_buffers=2GB", "max_wal_size=8GB") as server, tempfile.TemporaryDirectory() as name:
        if options.only != "commits":
            measure_rows(server, Path(name, "rows"), options.rows)
        if options.only != "rows":
            print("\n| Sink | 10th commit, ms | 1,000th | Ratio | Peak MiB |\n|---|---|---|---|---|")
            measure_commits(server, Path(name, "folder"), "A folder", FolderLake(Path(name, "folder")))
            with S3() as s3, RestCatalog(s3) as catalog:
                measure_commits(server, Path(name, "rest"), "REST catalog and MinIO", CatalogLake(catalog, "bench"))


if __name__ == "__main__":
    main()
