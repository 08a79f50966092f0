"""TLS, SASL and the other settings that `relay` hands to librdkafka."""

import subprocess

import pytest
from harness.certificates import make_certificate
from harness.events import big, record
from harness.kafka import Broker, Relay, message
from harness.ports import free_port
from harness.postgres import STACK
from harness.program import MARKER, detoast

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
        "sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256",
        login.format("plain", "plain.PlainLoginModule", f' user_tester="{PASSWORD}"'),
        login.format("scram-sha-256", "scram.ScramLoginModule", ""),
        *(f"ssl.{store}.type=PEM" for store in ("keystore", "truststore")),
        f"ssl.keystore.location={both}",
        f"ssl.truststore.location={certificate}",
        "listener.name.ssl.ssl.client.auth=required",
    ]
    with broker:
        user = f"--entity-type users --entity-name tester --bootstrap-server {broker.address}".split()
        scram = ["--alter", "--add-config", "SCRAM-SHA-256=[password=scram-secret]"]
        subprocess.run([STACK, "java", "org.apache.kafka.tools.ConfigCommand", *user, *scram], check=True)
        yield broker, ports, folder


def run(secure, folder, protocol, *settings, code=0):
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
    done = detoast(*command, *options, code=code)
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
