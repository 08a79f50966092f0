"""The admin server, its metrics, and the rules and the dashboard that use them."""

import json
import re
import socket
import subprocess
from contextlib import ExitStack

import pytest
import yaml
from harness.events import big, record
from harness.history import TOUCH, rows
from harness.kafka import message
from harness.postgres import Capture, Database, Server
from harness.program import MARKER, ROOT
from harness.proxy import Proxy

DOCS = '{table="public.docs"}'
RELAYED = '{table="shop.public.docs"}'
JSON = {"Content-Type": "application/json"}


def promtool(*arguments, stdin=""):
    done = subprocess.run(["promtool", *arguments], input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def running(db, capture, admin):
    db.sql(rows(3))
    with capture.start(*admin.options) as started:
        admin.wait_for_metric(started, "events_total" + DOCS, 3)
        yield started


def test_metrics_count_by_table_and_pass_promtool(db, capture, admin):
    db.sql(rows(3), 'CREATE TABLE "a""\\\n" (id int PRIMARY KEY)')
    capture.tables = ["public.*"]
    with capture.start("--snapshot", "never", *admin.options) as running:
        admin.wait_until_ready(running)
        db.sql(TOUCH, 'INSERT INTO "a""\\\n" VALUES (1)')
        admin.wait_for_metric(running, "values_looked_up_total" + DOCS, 3)
        db.sql(TOUCH)
        admin.wait_for_metric(running, "values_filled_total" + DOCS, 3)
        admin.wait_for_metric(running, "lag_seconds", 0)
        running.wait_until(lambda: admin.metrics().get("slot_retained_wal_bytes", 0) > 0, "the slot's size")
        metrics = admin.metrics()
        promtool("check", "metrics", stdin=admin.call("/metrics").text)
        answers = [admin.call(path) for path in ("/healthz", "/readyz", "/status", "/metrics", "/backfills")]
    assert metrics["events_total" + DOCS] == 6 and metrics[r'events_total{table="public.a\"\\\n"}'] == 1
    assert metrics["values_unresolved_total" + DOCS] == 0 and metrics["state_bytes"] > 0
    assert metrics["commit_duration_seconds_count"] >= 2
    assert all(answer.code == 200 and db.docs()[0]["body"][:20] not in answer.text for answer in answers)
    assert answers[2].json["filled"] == 3 and re.fullmatch("[0-9A-F]+/[0-9A-F]+", answers[2].json["position"])


def test_a_relay_reports_too_and_has_no_backfills(broker, relay, admin):
    broker.create(relay.topic)
    changes = [("c", 1, big("a")), ("u", 1, MARKER), ("u", 2, MARKER)]
    relay.send(*[message(record(op, {"id": key, "body": body})) for op, key, body in changes])
    with relay.start(*admin.options) as running:
        admin.wait_for_metric(running, "values_unresolved_total" + RELAYED, 1)
        admin.wait_for_metric(running, "lag_records", 0)
        assert admin.metrics()["values_filled_total" + RELAYED] == 1 and admin.call("/readyz").code == 200
        promtool("check", "metrics", stdin=admin.call("/metrics").text)
        assert admin.call("/backfills", "POST", {}).code == 404


def test_readiness_names_an_outage_while_health_holds(tmp_path, admin):
    with Server() as server, Database(server) as db, Capture(db, tmp_path).start(*admin.options) as running:
        admin.wait_until_ready(running)
        admin.wait_for_metric(running, "lag_seconds", 0)
        server.kill()
        running.wait_until(lambda: admin.call("/readyz").text.startswith("retrying: "), "the outage to show")
        assert (admin.call("/readyz").code, admin.call("/healthz").code, admin.metrics()["ready"]) == (503, 200, 0)
        running.wait_until(lambda: admin.metrics()["lag_seconds"] > 0, "the lag to grow")
        server.start()
        admin.wait_until_ready(running)
        assert admin.metrics()["retries_total"] >= 1


def test_a_source_that_falls_silent_shows_as_lag(db, capture, admin):
    with Proxy(db.server.port) as proxy:
        capture.dsn = db.dsn.replace(str(db.server.port), str(proxy.port))
        with capture.start(*admin.options) as running:
            admin.wait_for_metric(running, "lag_seconds", 0)
            proxy.flows.clear()
            running.wait_until(lambda: admin.metrics()["lag_seconds"] > 0, "the lag to grow")
            proxy.flows.set()
            admin.wait_for_metric(running, "lag_seconds", 0)


def test_backfills_are_submitted_listed_and_cancelled(db, capture, admin, running):
    assert admin.call("/backfills", "POST", {"tables": ["public.docs"], "keys": [{"id": 2}]}).code == 202
    running.wait_until(lambda: len(capture.written()) == 4, "the row")
    assert capture.written()[3]["key"] == {"id": 2}

    db.sql("INSERT INTO docs (id) SELECT generate_series(4, 1000)", "ANALYZE docs")
    assert admin.call("/backfills", "POST", {"rate": 2}).code == 202

    def listed():
        return admin.call("/backfills").json["backfills"]

    (backfill,) = running.wait_until(lambda: [each for each in listed() if each["done"] > 0], "progress")
    assert (backfill["of"], backfill["total"]) == ("public.docs", 1000)
    assert admin.call("/backfills", "DELETE").code == 202
    running.wait_until(lambda: not listed(), "the backfill to end")


def test_unfit_requests_are_refused_and_leave_nothing(capture, admin, running):
    for code, body, headers in [
        (415, b"{}", {"Content-Type": "text/plain"}),
        (415, b"{}", {}),
        (403, b"{}", {**JSON, "Host": "example.test"}),
        (411, b"{}", {**JSON, "Content-Encoding": "gzip"}),
        (413, b" " * 1_100_000, JSON),
        (400, b"[" * 500_000, JSON),
        (400, b'{"table":"docs"}', JSON),
        (400, b'{"keys":[{"id":1}]}', JSON),
        (400, b'{"rate":-1}', JSON),
        (400, b'{"tables":[]}', JSON),
    ]:
        answer = admin.call("/backfills", "POST", body, headers)
        assert answer.code == code and answer.json["error"], body[:20]
    assert admin.call("/backfills").json == {"backfills": [], "waiting_requests": 0} and len(capture.written()) == 3


def test_changes_need_a_token_off_loopback(capture, admin):
    everywhere = ["--admin", f"0.0.0.0:{admin.port}"]
    with capture.start(*everywhere) as running:
        admin.wait_until_ready(running)
        assert [admin.call("/backfills", method, {}).code for method in ("POST", "DELETE")] == [403, 403]
        running.stop()
    with capture.start(*everywhere, "--admin-token", "sesame") as running:
        admin.wait_until_ready(running)
        tries = [{}, {"Authorization": "Bearer sesamy"}, {"Authorization": "Bearer sesame"}]
        assert [admin.call("/backfills", "POST", {}, headers).code for headers in tries] == [401, 401, 202]
        assert "sesame" not in running.stop().err


def test_idle_and_endless_clients_are_dropped(db, capture, admin, running):
    with ExitStack() as stack:
        clients = [stack.enter_context(socket.create_connection(("127.0.0.1", admin.port), 30)) for _ in range(40)]
        db.sql(TOUCH)
        running.wait_until(lambda: len(capture.written()) == 6, "the pipeline to go on")
        assert all(client.recv(100) == b"" for client in clients)
    admin.wait_until_ready(running)
    with socket.create_connection(("127.0.0.1", admin.port), 30) as client, pytest.raises(ConnectionError):
        for _ in range(1000):
            client.sendall(b"GET /" + b"x" * 1_000_000)
    assert running.peak_mib() < 128 and admin.call("/healthz").code == 200


def test_an_unfit_address_is_refused(db, tmp_path, admin, running):
    other = Capture(db, tmp_path / "other")
    other.run(*admin.options, code=1).says("cannot listen")
    other.run("--admin", "9187", code=2).says("HOST:PORT")


def test_the_rules_and_the_dashboard_use_only_metrics_that_exist(tmp_path, admin, running):
    offered = set(re.findall(r"detoast_\w+", admin.call("/metrics").text))
    texts = [(ROOT / "monitoring" / name).read_text() for name in ("alerts.yaml", "dashboard.json")]
    assert all(set() < set(re.findall(r"detoast_\w+", text)) <= offered for text in texts)
    documented = set(re.findall(r"detoast_\w+", (ROOT / "docs/monitoring.md").read_text()))
    assert documented == {re.sub("_(bucket|sum|count)$", "", name) for name in offered}

    queries = [target["expr"] for panel in json.loads(texts[1])["panels"] for target in panel["targets"]]
    rules = [{"record": f"r{n}", "expr": query.replace("$__rate_interval", "1m")} for n, query in enumerate(queries)]
    (tmp_path / "panels.yaml").write_text(yaml.dump({"groups": [{"name": "panels", "rules": rules}]}))
    promtool("check", "rules", tmp_path / "panels.yaml", ROOT / "monitoring/alerts.yaml")


def test_alerts_fire_for_a_first_miss_an_outage_and_problems_but_not_for_a_standby(tmp_path):
    series = {
        'detoast_ready{instance="down"}': "0x20",
        'detoast_ready{instance="spare"}': "0x20",
        'detoast_task_done{instance="spare",kind="standby"}': "0x20",
        'detoast_values_unresolved_total{instance="missed"}': "2x20",
        'detoast_table_problem{instance="rewritten",code="values_may_differ"}': "1x12 stale",
        'detoast_table_problem{instance="parked",code="table_parked"}': "1x20",
    }

    def firing(time, *instances):
        samples = [{"labels": f'{{instance="{name}"}}', "value": 1} for name in instances]
        return {"expr": 'count by (instance) (ALERTS{alertstate="firing"})', "eval_time": time, "exp_samples": samples}

    case = {
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "promql_expr_test": [firing("10m", "down", "missed", "rewritten", "parked"), firing("20m", "down", "parked")],
    }
    rules = str(ROOT / "monitoring/alerts.yaml")
    (tmp_path / "test.yaml").write_text(yaml.dump({"rule_files": [rules], "tests": [case]}))
    promtool("test", "rules", tmp_path / "test.yaml")
