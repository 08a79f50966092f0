"""What is particular to ActiveMQ."""

import subprocess

import pytest
from harness.history import TOUCH, rows
from harness.postgres import STACK
from harness.program import ROOT, detoast

pytestmark = pytest.mark.sinks("activemq")


def test_each_consumer_of_a_virtual_topic_gets_persistent_text_messages_in_groups(db, capture, target):
    db.sql(rows(1))
    queues = [f"Consumer.{name}.VirtualTopic.{target.topic}" for name in "AB"]
    assert not any(map(target.server.take, queues))
    assert "warning" not in capture.run(*target.options, "--virtual-topic", "*.docs").err
    reader = [STACK, "client", ROOT / "tests/e2e/harness/JmsReader.java", str(target.server.stomp_port), queues[0]]
    group, mode, text = subprocess.check_output(reader).splitlines()
    assert (group, mode) == (b'{"id":1}', b"2") and [m.value for m in target.server.take(queues[1])] == [text]
    db.sql(TOUCH)
    capture.run(*target.options, "--virtual-topic", "*", "--queue", target.topic)
    assert target.versions() == [1]


def test_the_port_of_another_protocol_is_named(db, target):
    assert "heck the port" in detoast("check", "--sink", target.server.url(port=db.server.port), code=1).text


def test_a_connector_that_does_not_convert_messages_is_warned_of(db, capture, target):
    plain = ["--sink", target.server.url(port=target.server.stomp_port)]
    assert "transport.transformer=jms" in capture.run(*plain).err
    assert "does not convert messages" in detoast("check", *plain).text
    assert "JMS consumers get text messages" in detoast("check", "--sink", target.url).text
