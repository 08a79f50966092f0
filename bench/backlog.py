"""The benchmarks' work, done in Postgres."""

import random

from harness.postgres import Database

from bench.workload import Case, word_text

# The corpus is stored uncompressed, so that a slice of it is cheap. It is ASCII, kept as bytes for the same reason.
SETUP = """
    DROP TRIGGER witness ON docs;
    CREATE SCHEMA work;
    CREATE TABLE work.corpus (text bytea);
    ALTER TABLE work.corpus ALTER text SET STORAGE EXTERNAL;
    CREATE FUNCTION work.words(size int) RETURNS text LANGUAGE sql AS $$
      SELECT encode(substr(text, 1 + (random() * (length(text) - size - 1))::int, size), 'escape') FROM work.corpus $$;
    CREATE PROCEDURE work.mix(events int, size int, each_commit int, rate int) LANGUAGE plpgsql AS $$
    DECLARE
      made int := 0; draw float8; chosen int; fresh text; began timestamptz := clock_timestamp();
    BEGIN
      PERFORM setseed(0.5);
      FOR n IN 1..events LOOP
        draw := CASE made WHEN 0 THEN 0 ELSE random() END;
        chosen := 1 + floor(random() * made);
        IF draw < 0.3 THEN fresh := work.words(size); END IF;
        IF draw < 0.2 THEN
          made := made + 1;
          INSERT INTO docs VALUES (made, n, md5(fresh), fresh);
        ELSIF draw < 0.3 THEN
          UPDATE docs SET views = n, witness = md5(fresh), body = fresh WHERE id = chosen;
        ELSE
          UPDATE docs SET views = n WHERE id = chosen;
        END IF;
        IF n % each_commit = 0 THEN COMMIT; END IF;
        IF rate > 0 THEN PERFORM pg_sleep_until(began + n * interval '1 s' / rate); END IF;
      END LOOP;
    END $$;
    SET synchronous_commit = off;
    SET enable_seqscan = off;
    SET jit = off;
"""


def prepare(db: Database) -> None:
    db.sql(SETUP)
    db.connection.execute("INSERT INTO work.corpus VALUES (%s)", [word_text(random.Random(1)).encode()])


def write_mix(db: Database, case: Case, each_commit: int = 1, rate: int = 0) -> None:
    """A commit that is not synchronous reaches a reader only when the WAL is next flushed."""
    db.sql(f"SET synchronous_commit = {rate > 0}")
    db.sql(f"CALL work.mix({case.events}, {case.value_bytes}, {each_commit}, {rate})", "CHECKPOINT")


def write_rows(db: Database, case: Case) -> None:
    """In one transaction."""
    made = f"SELECT n, work.words({case.value_bytes}) AS body FROM generate_series(1, {case.events}) n"
    db.sql(f"INSERT INTO docs SELECT n, 0, md5(body), body FROM ({made}) made", "VACUUM ANALYZE docs", "CHECKPOINT")
