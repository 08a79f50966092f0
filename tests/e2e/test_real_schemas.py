"""A Postgres sink with the triggers, keys and sequences of a real application."""

import subprocess

import pytest
from harness.cases import CASES, check_case
from harness.copies import check_copy
from harness.postgres import Capture, Database
from harness.program import detoast

pytestmark = pytest.mark.versioned

# Where a case allows for less than an equal copy, and capture gives no more.
LESSER = {"large-object": "warned", "generated-key": "refused"}

SHOP = """
    CREATE TYPE status AS ENUM ('new', 'paid');
    CREATE TABLE customers (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, email text UNIQUE, orders int DEFAULT 0);
    CREATE TABLE orders (id serial PRIMARY KEY, customer int NOT NULL REFERENCES customers ON DELETE CASCADE,
      state status DEFAULT 'new', seen timestamp, body text);
    CREATE TABLE audit (id bigserial PRIMARY KEY, what text);
    CREATE FUNCTION on_order() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
      NEW.seen := clock_timestamp(); INSERT INTO audit (what) VALUES (TG_OP);
      UPDATE customers SET orders = orders + 1 WHERE id = NEW.customer; RETURN NEW; END $$;
    CREATE TRIGGER on_order BEFORE INSERT OR UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION on_order();
    INSERT INTO customers (email) VALUES ('a'), ('b'), ('c');
    INSERT INTO orders (customer, body) SELECT n % 3 + 1, big(n::text) FROM generate_series(1, 9) n;
"""
OWN_TRIGGER = """
    CREATE TABLE noticed (id int);
    CREATE FUNCTION notice() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
      INSERT INTO noticed VALUES (NEW.id); RETURN NULL; END $$;
    CREATE TRIGGER notice AFTER UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION notice()
"""


@pytest.mark.parametrize("name", [name for name in CASES if not name.endswith("-pg18")])
def test_case(server, tmp_path, name):
    assert check_case(server, tmp_path, name) == LESSER.get(name, "equal")


@pytest.fixture
def dumped(db):
    """A sink that is a dump of the source's schema."""
    db.sql("DROP TABLE docs", SHOP)
    with Database(db.server) as sink:
        sink.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        pg_dump = db.value("SELECT setting FROM pg_config WHERE name = 'BINDIR'") + "/pg_dump"
        sink.psql(subprocess.run([pg_dump, "--schema-only", db.dsn], capture_output=True, text=True, check=True).stdout)
        yield sink


def test_a_dump_of_the_schema_takes_the_rows_and_can_take_over(db, tmp_path, dumped):
    dumped.sql(OWN_TRIGGER)
    capture = Capture(db, tmp_path, ["public.*"])
    detoast("check", "--source", db.dsn, "--table", "public.*", "--sink", dumped.dsn)
    capture.run("--sink", dumped.dsn)
    db.sql("UPDATE orders SET state = 'paid' WHERE id = 4", "DELETE FROM customers WHERE id = 1")
    db.sql("INSERT INTO customers (email) VALUES ('a')")
    capture.run("--sink", dumped.dsn)
    check_copy(db, dumped, "customers", "orders", "audit")
    assert dumped.sql("SELECT id FROM noticed") == [{"id": 4}]

    dumped.sql("SET session_replication_role = replica; UPDATE orders SET body = '' WHERE id = 4; RESET ALL")
    detoast("verify", "--source", db.dsn, "--sink", dumped.dsn, "--repair")
    check_copy(db, dumped, "customers", "orders", "audit")
    for side in (db, dumped):
        side.sql("INSERT INTO customers (email) VALUES ('d')", "INSERT INTO orders (customer) VALUES (5)")
    check_copy(db, dumped, "customers", "audit")


@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_detached_partition_that_is_captured_shares_no_rows_with_its_old_parent(db, tmp_path, replica, is_replaced):
    for side in (db, replica):
        side.sql("CREATE TABLE p (id int PRIMARY KEY, v text) PARTITION BY RANGE (id)")
        side.sql("CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (100)")
    db.sql("INSERT INTO p VALUES (1, 'a'), (2, 'b')")
    capture, options = Capture(db, tmp_path, ["p*"]), [*replica.options, "--schema-changes", "all"]
    capture.run(*options)
    db.sql("INSERT INTO p VALUES (3, 'c')", "ALTER TABLE p DETACH PARTITION p1")
    if is_replaced:
        db.sql("CREATE TABLE p1b PARTITION OF p FOR VALUES FROM (0) TO (100); INSERT INTO p SELECT id, 'new' FROM p1")
    capture.run(*replica.options, code=2).says("public.p1 in the sink is a partition of public.p", "RENAME TO")
    capture.run(*options)
    check_copy(db, replica, "p", "p1")
    db.sql("DROP TABLE p1")
    capture.run(*options)
    check_copy(db, replica, "p")


def test_a_role_that_cannot_silence_the_copies_is_told_how(db, tmp_path, dumped):
    role = f"writer_{dumped.name}"
    dumped.sql(f"CREATE ROLE {role} LOGIN; GRANT pg_write_all_data, pg_read_all_data TO {role}")
    report = detoast(
        "check", "--source", db.dsn, "--table", "public.*", "--sink", db.server.dsn(dumped.name, role), code=1
    )
    assert "is a copy of the source's" in report.text and "GRANT SET ON PARAMETER" in report.text
