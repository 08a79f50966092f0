"""Servers that stop answering. `./dev bench unattended` times the same with the default deadlines."""

import pytest
from confluent_kafka import TopicPartition
from harness.events import after, big, is_exact, record
from harness.frozen import frozen, frozen_server
from harness.history import TOUCH, RandomHistory, rows
from harness.kafka import message
from harness.program import MARKER
from harness.proxy import Proxy

IMPATIENT = ["--server-timeout", "3s"]


def await_blame(running, admin, *phrases):
    def is_blamed():
        answer, log = admin.call("/readyz"), running.log.read_text()
        return answer.code == 503 and all(phrase in answer.text and phrase in log for phrase in phrases)

    running.wait_until(is_blamed, f"503 and a log line with {phrases}")
    assert admin.call("/healthz").code == 200


def await_views(running, capture, *views):
    running.wait_until(lambda: [after(line)["views"] for line in capture.written()] == list(views), "the changes")
    assert all(map(is_exact, capture.written()))


def test_a_frozen_source_is_named_and_its_figures_go(db, capture, admin):
    db.sql(rows(1))
    with capture.start(*admin.options, *IMPATIENT) as running:
        running.wait_until(lambda: admin.call("/readyz").code == 200 and "lag_bytes" in admin.metrics(), "a probe")
        with frozen_server(db.server):
            await_blame(running, admin, f"Postgres at 127.0.0.1:{db.server.port}")
            running.wait_until(lambda: "lag_bytes" not in admin.metrics(), "the old figure to go")
            running.wait_until(lambda: admin.metrics()["server_timeouts_total"] > 0, "the deadline")
        db.sql(TOUCH)
        await_views(running, capture, 0, 1)
        admin.wait_until_ready(running)


def test_a_silent_walsender_is_replaced(db, capture, admin):
    db.sql(rows(1))
    with capture.start(*admin.options, *IMPATIENT) as running:
        running.wait_for_log("following")
        with frozen(db.slot("active_pid")):
            db.sql(TOUCH)
            await_blame(running, admin, "waiting for", f"Postgres at 127.0.0.1:{db.server.port}")
            running.wait_for_log("standing by")
        await_views(running, capture, 0, 1)


def test_a_connection_that_the_network_has_lost_is_made_again(db, capture):
    db.sql(rows(1))
    with Proxy(db.server.port) as proxy:
        capture.dsn = db.dsn_at(proxy.port)
        with capture.start(*IMPATIENT) as running:
            running.wait_for_log("following")
            proxy.lose_connections()
            db.sql(TOUCH)
            await_views(running, capture, 0, 1)


def test_an_idle_source_is_not_taken_for_a_silent_one(db, capture, admin):
    db.sql(f"ALTER DATABASE {db.name} SET wal_sender_timeout = 0")
    with capture.start(*admin.options, "--server-timeout", "2s") as running:
        admin.wait_until_ready(running)
        running.wait_until(
            lambda: db.value("SELECT now() - backend_start > '6 s' FROM pg_stat_replication"), "an old stream"
        )
        assert "warning" not in running.stop().err


@pytest.mark.sinks(has_server=True)
def test_a_frozen_sink_is_named_and_nothing_is_lost(db, capture, admin, target):
    is_kafka = target.lives_on == "broker"
    with capture.start(
        *target.options, *admin.options, *IMPATIENT, *["-X", "transaction.timeout.ms=4000"] * is_kafka
    ) as running:
        running.wait_for_log("following")
        with RandomHistory(db, 0.05, sizes=(10, 4000)) as history:
            running.wait_until(lambda: target.progress() > 5, "changes")
            with frozen_server(target.server):
                await_blame(running, admin, f"127.0.0.1:{target.server.port}")
                running.wait_for_log("trying again")
        end = db.value("SELECT pg_current_wal_flush_lsn()")
        running.wait_until(lambda: db.slot(f"confirmed_flush_lsn >= '{end}'"), "the rest")
        assert "version" not in running.stop().err
    assert sorted(target.versions()) == sorted(history.versions) and target.docs() == db.docs()


def test_an_idle_relay_notices_frozen_brokers(broker, relay, admin):
    broker.create(relay.topic)
    relay.send(message(record("c", {"id": 1, "body": big(1)})))
    with relay.start(*admin.options, *IMPATIENT) as running:
        relay.catch_up(running)
        with frozen_server(broker):
            await_blame(running, admin, broker.address)
        relay.send(message(record("u", {"id": 1, "body": MARKER})))
        relay.catch_up(running)
        assert "broker version" not in running.stop().err
    assert [after(line)["body"] for line in relay.lines()] == [big(1)] * 2


def test_a_wait_for_a_lock_in_the_sink_names_its_holder_and_is_no_outage(db, capture, admin, replica):
    db.sql(rows(1))
    with capture.start(*replica.options, *admin.options, *IMPATIENT) as running, replica.connect() as holder:
        running.wait_until(replica.docs, "the row")
        with holder.transaction():
            holder.execute("LOCK docs")
            # More than the sockets hold.
            db.sql("INSERT INTO docs (id, body) SELECT n, repeat(big('a', 1000), 1000) FROM generate_series(2, 30) n")
            await_blame(running, admin, f"a lock on docs that the process {holder.info.backend_pid}")
        running.wait_until(lambda: replica.value("SELECT count(*) FROM docs") == 30, "the rows")
        assert "trying again" not in running.stop().err


def test_a_wait_for_a_lock_in_the_source_names_its_holder(db, capture):
    db.sql(rows(1))
    with db.connect() as holder:
        holder.execute("BEGIN; LOCK docs")
        with capture.start(*IMPATIENT) as running:
            running.wait_for_log(f"the process {holder.info.backend_pid}")
            holder.execute("COMMIT")
            await_views(running, capture, 0)


def test_a_relay_that_waits_behind_an_open_transaction_says_so(broker, relay):
    broker.create(relay.topic)
    relay.send(message(record("c", {"id": 1, "body": big(1)})))
    other = broker.producer({"transactional.id": relay.group + "-other"})
    other.init_transactions()
    other.begin_transaction()
    other.send_offsets_to_transaction([TopicPartition(relay.topic, 0, 0)], relay.watcher.consumer_group_metadata())
    with relay.start("--server-timeout", "1s") as running:
        running.wait_for_log(f"another instance's open transaction can hold back (Kafka at {broker.address})")
        other.abort_transaction()
        running.wait_for_log("relaying 1 partition")
