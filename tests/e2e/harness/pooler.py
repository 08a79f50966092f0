"""PgBouncer in front of one database."""

import subprocess

import psycopg

from harness.daemon import Daemon
from harness.postgres import STACK

SESSION = """
    SELECT name || ' = ' || setting FROM pg_settings WHERE source = 'session' AND name <> 'application_name'
    UNION ALL SELECT 'lock' FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
    UNION ALL SELECT name FROM pg_prepared_statements
"""


class Pooler(Daemon):
    """It has a name of its own for the database. With a pool of one, every client gets the same server session."""

    def __init__(self, database, mode, size=1, ignores_replication=True):
        super().__init__()
        self.dsn = f"postgresql://postgres@127.0.0.1:{self.port}/pooled"
        self.settings = [
            f"pool_mode={mode}",
            f"default_pool_size={size}",
            *["ignore_startup_parameters=replication"] * ignores_replication,
            "[databases]",
            f"pooled=host=127.0.0.1 port={database.server.port} dbname={database.name} user=postgres",
        ]

    def start(self):
        subprocess.run([STACK, "pooler", self.folder, str(self.port), *self.settings], check=True)

    def connect(self, database="pooled"):
        return psycopg.connect(self.dsn, dbname=database, autocommit=True, prepare_threshold=None)

    def has_waiter(self):
        with self.connect("pgbouncer") as console:
            return any("waiting" in row for row in console.execute("SHOW CLIENTS"))

    def sql(self, statement):
        """As another client of the pool. Returns the first column."""
        with self.connect() as client:
            return [row[0] for row in client.execute(statement)]

    def session(self):
        """The server process, and the settings, locks and prepared statements that clients have left in it."""
        return self.sql("SELECT pg_backend_pid()")[0], self.sql(SESSION)
