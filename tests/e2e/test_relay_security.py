"""TLS, SASL and the other settings that detoast hands to librdkafka."""

import os
import subprocess
from pathlib import Path

import confluent_kafka
import pytest
from harness.certificates import make_certificate
from harness.events import big, record
from harness.history import rows
from harness.kafka import Broker, Relay, message
from harness.ports import free_port
from harness.postgres import STACK
from harness.program import MARKER, detoast
from harness.targets import KafkaTarget

PASSWORD = "s3cret=with spaces"


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    """A broker with a port for SASL over TLS and one for client certificates. One certificate serves for all."""
    folder = tmp_path_factory.mktemp("tls")
    (certificate, key), both = make_certificate(folder), folder / "both.pem"
    both.write_text(key.read_text() + certificate.read_text())
    broker = Broker()
    ports = {"PLAINTEXT": broker.port, "SASL_SSL": free_port(), "SSL": free_port()}
    listeners = ports | {"CONTROLLER": broker.controller_port}
    login = "listener.name.sasl_ssl.{}.sasl.jaas.config=org.apache.kafka.common.security.{} required{};"
    broker.settings += [
        "listeners=" + ",".join(f"{name}://127.0.0.1:{port}" for name, port in listeners.items()),
        "listener.security.protocol.map=CONTROLLER:PLAINTEXT," + ",".join(f"{name}:{name}" for name in ports),
        "sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
        login.format("plain", "plain.PlainLoginModule", f' user_tester="{PASSWORD}"'),
        *(login.format(f"scram-sha-{bits}", "scram.ScramLoginModule", "") for bits in (256, 512)),
        *(f"ssl.{store}.type=PEM" for store in ("keystore", "truststore")),
        f"ssl.keystore.location={both}",
        f"ssl.truststore.location={certificate}",
        "listener.name.ssl.ssl.client.auth=required",
    ]
    with broker:
        user = f"--entity-type users --entity-name tester --bootstrap-server {broker.address}".split()
        for bits in (256, 512):
            scram = ["--alter", "--add-config", f"SCRAM-SHA-{bits}=[password=scram-secret]"]
            subprocess.run([STACK, "java", "org.apache.kafka.tools.ConfigCommand", *user, *scram], check=True)
        yield broker, ports, folder


def run(secure, folder, protocol, *settings, code=0, env=None):
    """Relays two records through a secure port, with the connection's settings in a file."""
    broker, ports, certificates = secure
    relay = Relay(broker, folder)
    broker.create(relay.topic)
    relay.send(*(message(record(op, {"id": 1, "body": body})) for op, body in (("c", big(1)), ("u", MARKER))))
    (folder / "kcat.conf").write_text(
        f"# As kcat reads it\n\nbootstrap.servers=127.0.0.1:{ports[protocol]}\r\n  security.protocol={protocol}\n"
        f"ssl.ca.location={certificates}/certificate.pem\nacks=all\n"
        f"sasl.mechanisms=PLAIN\nsasl.username=tester\nsasl.password={PASSWORD}"
    )
    options = ["-F", folder / "kcat.conf", *(word for setting in settings for word in ("-X", setting))]
    command = ["relay", "--topic", relay.topic, "--group", relay.group, "--state", folder / "state", "--exit-at-end"]
    done = detoast(*command, *options, code=code, env=env)
    assert "s3cret" not in done.err and "-secret" not in done.err
    return done


def test_plain_over_tls(secure, tmp_path):
    assert run(secure, tmp_path, "SASL_SSL").summary == (2, 1, 0, 0)


def test_librdkafkas_debug_lines_are_shown_without_the_password(secure, tmp_path):
    assert "sasl.password = [redacted]" in run(secure, tmp_path, "SASL_SSL", "debug=conf,security").err


def test_a_client_certificate(secure, tmp_path):
    files = [f"ssl.{part}.location={secure[2]}/{part}.pem" for part in ("key", "certificate")]
    assert run(secure, tmp_path, "SSL", *files).summary == (2, 1, 0, 0)


def test_a_wrong_password_is_named(secure, tmp_path):
    run(secure, tmp_path, "SASL_SSL", "sasl.password=wrong-secret", code=2).says("authentication", "sasl.password")


def test_an_unknown_certificate_is_named(secure, tmp_path):
    run(secure, tmp_path, "SASL_SSL", "ssl.ca.location=/etc/ssl/certs", code=2).says("certificate", "ssl.ca.location")


def test_scram_works_or_is_said_to_need_a_newer_librdkafka(secure, tmp_path):
    scram = ["sasl.mechanism=SCRAM-SHA-256", "sasl.password=scram-secret"]
    if subprocess.run(["pkg-config", "--atleast-version=2.6.1", "rdkafka"]).returncode == 0:
        assert run(secure, tmp_path, "SASL_SSL", *scram).summary == (2, 1, 0, 0)
    else:
        run(secure, tmp_path, "SASL_SSL", *scram, code=2).says("too old for SCRAM", "2.6.1")


def with_new_librdkafka():
    """The one in Confluent's Python client takes the place of the system's."""
    (library,) = Path(confluent_kafka.__file__).parents[1].glob("confluent_kafka.libs/librdkafka*")
    return os.environ | {"LD_PRELOAD": str(library)}


@pytest.mark.parametrize("bits", [256, 512])
def test_scram_works_with_a_librdkafka_that_is_new_enough(secure, tmp_path, bits):
    mechanism, env = f"sasl.mechanism=SCRAM-SHA-{bits}", with_new_librdkafka()
    assert run(secure, tmp_path, "SASL_SSL", mechanism, "sasl.password=scram-secret", env=env).summary == (2, 1, 0, 0)
    (tmp_path / "refused").mkdir()
    run(secure, tmp_path / "refused", "SASL_SSL", mechanism, code=2, env=env).says("authentication", "sasl.password")


@pytest.mark.parametrize("protocol", ["SSL", "SASL_SSL"])
def test_capture_logs_in_with_a_certificate_or_scram(secure, db, capture, protocol):
    broker, ports, folder = secure
    files = {"ca": "certificate", "certificate": "certificate", "key": "key"}
    settings = [
        f"security.protocol={protocol}",
        *(f"ssl.{name}.location={folder}/{file}.pem" for name, file in files.items()),
    ]
    settings += ["sasl.mechanism=SCRAM-SHA-512", "sasl.username=tester", "sasl.password=scram-secret"] * (
        protocol != "SSL"
    )
    topics = KafkaTarget(broker)
    options = [
        "--sink",
        f"kafka://127.0.0.1:{ports[protocol]}",
        "--topic-prefix",
        topics.prefix,
        "--slot",
        topics.prefix,
    ]
    db.sql(rows(2))
    capture.run(
        *options, *(f"-X{setting}" for setting in settings), env=None if protocol == "SSL" else with_new_librdkafka()
    )
    assert topics.docs() == db.docs()


@pytest.mark.parametrize(
    ("setting", "phrase"),
    [
        ("enable.auto.commit=true", "exactly-once"),
        ("acks=1", "exactly-once"),
        ("topic.request.required.acks=0", "exactly-once"),
        ("isolation.level=read_uncommitted", "aborted records"),
        ("auto.offset.reset=latest", "lost input"),
        ("group.id=mine", "--group"),
        ("transactional.id=mine", "across restarts"),
        ("partition.assignment.strategy=cooperative-sticky", "all at once"),
        ("queued.max.messages.kbytes=1000000", "--memory"),
        ("sasl.pasword=secret", "does not take"),
        ("security.protocol=secret", "does not take"),
        ("secret", "NAME=VALUE"),
    ],
)
def test_a_setting_that_is_wrong_or_would_break_a_promise_is_refused(tmp_path, setting, phrase):
    run = detoast("relay", "--brokers", "127.0.0.1:1", "--topic", "a", "--state", tmp_path, "-X", setting, code=2)
    run.says(phrase)
    assert "secret" not in run.err


def test_a_cluster_that_cannot_be_reached_at_the_start_is_an_error(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    detoast("relay", "--brokers", address, "--topic", "a", "--state", tmp_path, code=1).says(address, "--brokers")
