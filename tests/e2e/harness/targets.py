"""The sinks of `capture` that keep its position, with one vocabulary for the table `docs`."""

from harness.events import after, flags, fold, witness
from harness.postgres import Database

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


class KafkaTarget:
    def __init__(self, broker):
        self.server = broker
        self.prefix = f"capture{next(broker.numbers)}"
        self.topic = f"{self.prefix}.public.docs"
        self.options = ["--sink", f"kafka://{broker.address}", "--topic-prefix", self.prefix]

    def lines(self, table="docs"):
        return [m.line for m in self.server.read(f"{self.prefix}.public.{table}")]

    def progress(self):
        """Rises with every change that is sent."""
        return sum(self.server.ends(self.topic).values())

    def docs(self):
        return fold(self.lines())

    def versions(self):
        """The `views` of each row version that has arrived."""
        return [after(line)["views"] for line in self.lines() if line["value"] and after(line)]

    def wrong(self):
        """The row versions whose value is neither exact nor flagged."""
        rows = [after(line) for line in self.lines() if line["value"] and after(line) and not flags(line)]
        return [row["views"] for row in rows if witness(row["body"]) != row["witness"]]

    def flagged(self):
        return [flags(line) for line in self.lines() if flags(line)]


class PostgresTarget(Database):
    def __enter__(self):
        super().__enter__()
        self.sql(JOURNAL)
        self.options = ["--sink", self.dsn]
        return self

    def progress(self):
        return self.value("SELECT count(*) FROM journal")

    def journal(self):
        return [(row["op"], row["id"]) for row in self.sql("SELECT op, id FROM journal ORDER BY n")]

    def versions(self):
        return [row["views"] for row in self.sql("SELECT views FROM journal WHERE op <> 'DELETE'")]

    def wrong(self):
        return [row["views"] for row in self.sql("SELECT views FROM journal WHERE is_exact IS NOT TRUE")]

    def flagged(self):
        return []
