"""A broker with a policy for topics, a quota and OAUTHBEARER."""

import json

import pytest
from harness.events import big, flags, record
from harness.history import TOUCH, rows
from harness.hosted import SASL, HostedBroker, TokenServer
from harness.kafka import Relay, message
from harness.postgres import Capture
from harness.program import MARKER, detoast
from harness.targets import KafkaTarget

MIB = 1 << 20


@pytest.fixture(scope="module")
def hosted(tmp_path_factory):
    with TokenServer(tmp_path_factory.mktemp("tokens")) as tokens, HostedBroker(tokens) as broker:
        yield broker


@pytest.fixture
def topics(hosted):
    hosted.tokens.life_s, hosted.tokens.is_down = 3600, False
    target = KafkaTarget(hosted)
    target.options[1] = f"kafka://{hosted.secure_address}"
    return target


@pytest.fixture
def hosted_relay(hosted, tmp_path):
    made = Relay(hosted, tmp_path)
    made.brokers = hosted.secure_address
    yield made
    made.watcher.close()


def findings(*arguments, code=0):
    return {each["subject"]: each for each in detoast("check", "--json", *arguments, code=code).json["findings"]}


def assert_as_predicted(broker, before, predicted):
    """Exactly the topics that were announced exist, with the settings that were."""
    announced = {name: each["text"] for name, each in predicted.items() if "will be created" in each["text"]}
    announced.pop("source", None)
    assert {name for name in broker.topics() if not name.startswith("__")} - set(before) == set(announced)
    for name, text in announced.items():
        for setting, _, value in (word.partition("=") for word in text.split() if "=" in word):
            assert broker.settings_of(name)[setting] == value


def test_check_predicts_the_topics_of_capture(db, capture, hosted, topics):
    db.sql(rows(2))
    options, before = [*topics.options, *hosted.login(), "--dead-letter", topics.prefix + ".letters"], hosted.topics()
    predicted = findings("--source", db.dsn, *options)
    assert not any(topics.prefix in name for name in hosted.topics())
    assert (
        predicted[topics.topic]["level"] == "warn" and f"max.message.bytes={8 * MIB}" in predicted[topics.topic]["text"]
    )
    assert f"segment.bytes={50 * MIB}" in predicted[f"detoast-internal.{db.system_id()}.detoast.position"]["text"]

    options += ["--on-miss", "dead-letter"]
    asked = len(hosted.tokens.requests)
    run = capture.run(*options)
    assert "the cluster's policy refuses some settings" in run.err and "s3cret" not in run.err
    assert hosted.tokens.requests[asked:] == [{"grant_type": ["client_credentials"], "scope": ["read write"]}]
    assert_as_predicted(hosted, before, predicted)
    db.sql(TOUCH)
    capture.run(*options)
    assert topics.docs() == db.docs()


def test_check_predicts_the_topics_of_relay_which_are_as_durable_as_the_input(hosted, hosted_relay):
    relay = hosted_relay
    hosted.create(
        relay.topic,
        2,
        {
            "retention.bytes": 10**9,
            "retention.ms": 10**12,
            "unclean.leader.election.enable": False,
            "min.insync.replicas": 1,
        },
    )
    relay.send(*(message(record(op, {"id": 1, "body": body})) for op, body in (("c", big(1)), ("u", MARKER))))
    hosted.alter(relay.topic, {"min.insync.replicas": 2})
    before = hosted.topics()
    predicted = findings("--brokers", relay.brokers, "--topic", relay.topic, "--group", relay.group, *hosted.login())
    assert relay.run(*hosted.login()).summary == (2, 1, 0, 0)
    assert_as_predicted(hosted, before, predicted)
    output = hosted.settings_of(relay.output)
    assert (output["retention.bytes"], output["retention.ms"]) == ("-1", str(10**12))
    for name in (relay.changelog, f"detoast-internal.{relay.group}.handoffs"):
        assert hosted.settings_of(name)["min.insync.replicas"] == "2"
    hosted.alter(relay.changelog, {"min.insync.replicas": 1})
    assert "less durable than its input: its min.insync.replicas is 1, not 2" in relay.run(*hosted.login()).err


def test_a_value_that_the_changelog_cannot_take_is_a_miss_and_no_stop(hosted, hosted_relay):
    relay = hosted_relay
    hosted.create(relay.topic)
    hosted.create(relay.changelog, 1, {"cleanup.policy": "compact", "max.message.bytes": 100_000})
    relay.send(*(message(record(op, {"id": 1, "body": body})) for op, body in (("c", big(1, 400_000)), ("u", MARKER))))
    relay.run(*hosted.login())
    assert [flags(line) for line in relay.lines()] == [{}, {"unresolved": "body"}]


@pytest.mark.parametrize("more", [["--table", "forbidden"], ["--topic-setting", f"max.message.bytes={9 * MIB}"]])
def test_check_predicts_a_refusal(db, capture, hosted, topics, more):
    db.sql("CREATE TABLE forbidden (id int PRIMARY KEY)")
    options = [*topics.options, *hosted.login(), *more]
    [failure] = (
        each
        for each in findings("--source", db.dsn, "--table", "docs", *options, code=1).values()
        if each["level"] == "fail"
    )
    run = capture.run(*options, "--log-format", "json", code=2)
    [error] = (line for line in map(json.loads, run.err.splitlines()) if line["level"] == "error")
    assert error["message"] == f"{failure['text']}. {failure['fix']}"
    assert error["code"] == "topic_refused" and failure["subject"].endswith(error["table"])


def test_a_table_whose_topic_is_refused_is_parked(db, tmp_path, hosted, topics):
    db.sql("CREATE TABLE forbidden (id int PRIMARY KEY)", rows(2))
    run = Capture(db, tmp_path, ["*.*"]).run(*topics.options, *hosted.login(), "--on-table-error", "park", code=1)
    run.says("parked tables public.forbidden")
    assert topics.docs() == db.docs()


def test_batches_shrink_under_a_quota_until_they_get_through(db, capture, hosted, topics):
    hosted.set_quota("throttled", 500_000)
    db.sql(rows(300, 25_000))
    slow = ["-X", "client.id=throttled", "-X", "transaction.timeout.ms=5000", "-X", "compression.codec=none"]
    assert "batches shrink" in capture.run(*topics.options, *hosted.login(), *slow).err
    # A snapshot that is cut short can send a row twice.
    assert topics.docs() == db.docs() and topics.wrong() == []


def test_tokens_are_renewed_also_after_an_outage_of_their_server(db, capture, hosted, topics):
    tokens = hosted.tokens
    tokens.life_s = 3
    db.sql(rows(1))
    with capture.start(*topics.options, *hosted.login()) as running:
        running.wait_for_log("following")
        asked = len(tokens.requests)
        running.wait_until(lambda: len(tokens.requests) >= asked + 2, "two more tokens")
        tokens.is_down = True
        running.wait_for_log("cannot renew the token for Kafka: the token server at http://127.0.0.1")
        tokens.is_down, tokens.life_s = False, 3600
        db.sql(TOUCH)
        running.wait_until(lambda: topics.versions() == [0, 1], "the change")


@pytest.mark.parametrize("form", ["{}\r\n", '{{"access_token": "{}", "expires_in": 60}}'])
def test_a_command_gives_the_token(db, capture, hosted, topics, tmp_path, form):
    db.sql(rows(1))
    (tmp_path / "token").write_text(form.format(hosted.tokens.token()))
    run = capture.run(
        *topics.options, *SASL, "--kafka-token-command", f"cat {tmp_path}/token", "-X", "debug=conf,security"
    )
    assert topics.docs() == db.docs() and "eyJ" not in run.err


def test_logins_that_cannot_work_say_why(capture, hosted, topics, tmp_path):
    def refusal(*options, code=2):
        run = capture.run(*topics.options, *options, code=code)
        assert "s3cret" not in run.err and "eyJ" not in run.err and "Basic" not in run.err
        return run

    refusal(*hosted.login(**{"client.secret": "s3cret?"})).says(
        "gives no token", "HTTP 401, invalid_client", "client.secret"
    )
    refusal(*hosted.login(**{"client.id": ""})).says("needs sasl.oauthbearer.client.id")
    refusal(*SASL).says("needs a token", "--kafka-token-command")
    refusal("--kafka-token-command", "true").says("of no use without OAUTHBEARER")
    refusal(*SASL, "--kafka-token-command", "echo s3cret >&2; exit 3", code=1).says("exit code 3", "by hand")
    refusal(*SASL, "--kafka-token-command", "yes", code=1).says("more than 64 KiB")
    refusal(*SASL, "--kafka-token-command", "echo the s3cret is").says("is no token")
    (tmp_path / "token").write_text(hosted.tokens.token("another audience"))
    refusal(*SASL, "--kafka-token-command", f"cat {tmp_path}/token").says("cannot connect to Kafka", "audience")
    hosted.tokens.is_down = True
    refusal(*hosted.login(), code=1).says("the token server", "HTTP 503")
