"""What is particular to RabbitMQ."""

import pytest
from harness.events import after
from harness.history import TOUCH, rows
from harness.program import detoast

pytestmark = pytest.mark.sinks("rabbitmq")


def unbind(target):
    with target.server.channel() as channel:
        channel.queue_unbind(target.topic, "detoast", target.topic)


def test_a_message_that_no_queue_takes_is_not_delivered_unless_the_user_says_so(db, capture, target):
    db.sql(rows(1))
    capture.run(*target.options)
    with capture.start(*target.options) as running:
        db.sql(TOUCH)
        end = db.value("SELECT pg_current_wal_flush_lsn()")
        running.wait_until(lambda: db.slot(f"confirmed_flush_lsn >= '{end}'"), "the first change")
        unbind(target)
        db.sql(TOUCH)
        running.wait(1).says("no queue takes", target.topic, "--allow-unrouted")
    target.listen(target.topic)
    capture.run(*target.options)
    unbind(target)
    db.sql(TOUCH)
    capture.run(*target.options, "--allow-unrouted")
    target.listen(target.topic)
    capture.run(*target.options)
    assert target.versions() == [0, 1, 2]


def test_check_tells_of_a_missing_exchange_and_virtual_host(db, capture, target):
    options = ["--source", db.dsn, *target.options, "--exchange", target.prefix]
    assert "does not exist" in detoast("check", *options, code=1).text
    capture.run(*options[2:])
    assert f"the exchange {target.prefix} exists" in detoast("check", *options).text
    capture.run("--sink", target.url + "/elsewhere", code=2).says("elsewhere", "virtual host")


def test_a_full_queue_is_tried_again(db, capture, target):
    target.topic = f"full.{target.topic}"
    target.server.bind(target.topic, **{"x-max-length": 2, "x-overflow": "reject-publish"})
    options = ["--sink", target.url, "--topic-prefix", f"full.{target.prefix}"]
    capture.run(*options)
    db.sql(rows(1), TOUCH)
    capture.run(*options)
    db.sql(TOUCH)
    with capture.start(*options, "--exit-at-end") as running:
        running.wait_for_log("a queue is full")
        assert target.versions()[:2] == [0, 1]
        running.wait()
    assert target.versions() == [0, 1, 2]


def test_a_blocked_connection_is_back_pressure(db, capture, target, admin):
    db.sql(rows(1))
    capture.run(*target.options)
    with capture.start(*target.options, *admin.options, "--server-timeout", "2s", "--standby") as running:
        running.wait_for_log("following")
        target.server.stack("rabbitmqctl", "set_vm_memory_high_watermark", "0")
        try:
            db.sql("INSERT INTO docs (id, body) SELECT n, repeat('x', 100000) FROM generate_series(2, 300) n")
            running.wait_until(lambda: "blocks publishers" in admin.call("/readyz").text, "the reason")
            since = db.value("SELECT now()::text")
            running.wait_until(lambda: db.value(f"SELECT now() - '{since}' > '5 s'"), "twice the deadline")
            assert "RabbitMQ" not in running.log.read_text().partition("blocks publishers")[2]
        finally:
            target.server.stack("rabbitmqctl", "set_vm_memory_high_watermark", "0.4")
        running.wait_until(lambda: len(target.lines()) >= 300, "the rows")
        admin.wait_until_ready(running)
    assert [after(line)["id"] for line in target.lines()] == list(range(1, 301))
