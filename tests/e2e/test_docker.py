"""What docker/ configures, on servers of our own in place of its containers."""

import json
import os
import re

import yaml
from harness.events import big, record
from harness.kafka import message
from harness.postgres import Database
from harness.program import ROOT, Process, detoast

DOCKER = ROOT / "docker"


def localised(settings, broker, folder, admin):
    ours = {
        "DETOAST_BROKERS": broker.address,
        "DETOAST_STATE": str(folder / "state"),
        "DETOAST_ADMIN": admin.options[1],
    }
    assert set(ours) <= set(settings)
    return {**os.environ, **settings, **ours, "DETOAST_GROUP": f"docker{next(broker.numbers)}"}


def test_the_compose_pipeline_keeps_the_value(db, broker, connect, admin, tmp_path):
    services = yaml.safe_load((DOCKER / "compose.yaml").read_text())["services"]
    prefix = f"compose{next(broker.numbers)}"
    query = "SELECT * FROM products"

    def set_up(database, service):
        for volume in services[service]["volumes"]:
            database.psql((DOCKER / volume.split(":")[0]).read_text())

    def add_connector(name, ours):
        settings = json.loads((DOCKER / f"connectors/{name}.json").read_text().replace('"shop', f'"{prefix}'))
        connect.call("PUT", f"{prefix}-{name}/config", settings | ours)

    relay = services["detoast"]
    variables = localised(relay["environment"], broker, tmp_path, admin)
    variables["DETOAST_TOPIC"] = variables["DETOAST_TOPIC"].replace("shop", prefix)
    with Database(db.server) as sink, Process(tmp_path, *relay["command"], env=variables) as running:
        set_up(db, "source")
        set_up(sink, "sink")
        detoast(*services["guard"]["command"][:-1], sink.dsn)
        try:
            where = {"database.hostname": "127.0.0.1", "database.port": db.server.port, "database.dbname": db.name}
            add_connector("source", where)
            running.wait_until(lambda: f"{prefix}.public.products.enriched" in broker.topics(), "the output")
            add_connector("sink", {"connection.url": f"jdbc:postgresql://127.0.0.1:{db.server.port}/{sink.name}"})
            db.sql("UPDATE products SET stock = 9")
            running.wait_until(lambda: sink.sql(query) == db.sql(query), "the sink")
            admin.wait_for_metric(running, f'values_filled_total{{table="{prefix}.public.products"}}', 1)
        finally:
            for name in connect.call("GET", ""):
                if name.startswith(prefix):
                    connect.call("DELETE", name)


def test_the_stateful_set_starts_and_its_probes_answer(broker, relay, admin, tmp_path):
    _, stateful_set = yaml.safe_load_all((DOCKER / "statefulset.yaml").read_text())
    pod = stateful_set["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    settings = {entry["name"]: entry["value"] for entry in container["env"]}
    assert settings["DETOAST_STATE"].startswith(container["volumeMounts"][0]["mountPath"] + "/")
    assert settings["DETOAST_ADMIN"] == f"0.0.0.0:{container['ports'][0]['containerPort']}"
    assert re.search(f"^USER {pod['securityContext']['runAsUser']}:", (DOCKER / "Dockerfile").read_text(), re.MULTILINE)
    broker.create(relay.topic)
    relay.send(message(record("c", {"id": 1, "body": big("a")})))
    variables = localised(settings, broker, tmp_path, admin) | {"DETOAST_TOPIC": relay.topic}
    with Process(tmp_path, *container["args"], env=variables) as running:
        admin.wait_for_metric(running, 'events_total{table="shop.public.docs"}', 1)
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            assert admin.call(container[probe]["httpGet"]["path"]).code == 200
        assert {json.loads(line)["level"] for line in running.stop().err.splitlines()} == {"info"}
