"""Passwords, TLS and client certificates on the databases, the registry and the object store.

Kafka's are in test_relay_security.py, and those of the other brokers in contract/test_publishing.py.
"""

import json
import shutil

import pytest
from harness.binlogs import SERVER_TYPES, BinlogDatabase
from harness.certificates import make_certificate, make_client_certificate
from harness.history import TOUCH, rows
from harness.iceberg import CatalogLake, RestCatalog
from harness.postgres import Capture, Database, Server
from harness.program import detoast
from harness.s3 import S3
from harness.targets import PostgresTarget
from harness.tls_front import TlsFront

PASSWORD, IN_URL = "s3cr@t/ü", "s3cr%40t%2F%C3%BC"


def refusal(capture, *options, **more):
    """The code and the message of the error, which must not show a password."""
    run = capture.run(*options, "--log-format", "json", **more)
    assert "s3cr" not in run.err and "wr0ng" not in run.err
    (error,) = [line for line in map(json.loads, run.err.splitlines()) if line["level"] == "error"]
    return error["code"], error["message"]


@pytest.fixture(scope="module")
def strict_postgres():
    """Only `postgres` may come without TLS. `client` needs a certificate, and anyone else a password."""
    server = Server()
    certificate, key = make_certificate(server.folder)
    hosts = ["host all postgres 127.0.0.1/32 trust", "hostssl all client 127.0.0.1/32 cert"]
    (server.folder / "hba").write_text("\n".join([*hosts, "hostssl all all 127.0.0.1/32 scram-sha-256\n"]))
    with server:
        shutil.chown(shutil.copy(key, server.folder / "server.key"), server.folder.stat().st_uid)
        files = {
            "ssl_cert": certificate,
            "ssl_ca": certificate,
            "ssl_key": server.folder / "server.key",
            "hba": server.folder / "hba",
        }
        server.settings += ["-c ssl=on", *(f"-c {name}_file={path}" for name, path in files.items())]
        server.stop()
        server.start()
        with Database(server) as db:
            db.sql("CREATE ROLE client SUPERUSER LOGIN", f"CREATE ROLE app SUPERUSER LOGIN PASSWORD '{PASSWORD}'")
        yield server, f"?sslmode=verify-full&sslrootcert={certificate}", make_client_certificate(server.folder)


@pytest.mark.versioned
@pytest.mark.parametrize("login", ["scram", "certificate"])
def test_postgres_as_a_source_and_as_a_sink(strict_postgres, login, tmp_path):
    server, tls, (certificate, key) = strict_postgres
    user, proof, wrong_user = {
        "scram": (f"app:{IN_URL}", "&channel_binding=require", "app:wr0ng"),
        "certificate": ("client", f"&sslcert={certificate}&sslkey={key}", "client"),
    }[login]
    with Database(server) as db, PostgresTarget(server) as copy:
        capture = Capture(db, tmp_path)
        capture.dsn, sink = (server.dsn(each.name, user) + tls + proof for each in (db, copy))
        db.sql(rows(2))
        capture.run("--sink", sink)
        db.sql(TOUCH)
        capture.backfill()
        capture.run("--sink", sink)
        assert copy.docs() == db.docs()
        for command in (
            ["verify", "--source", capture.dsn],
            ["check", "--source", capture.dsn],
            ["guard", "install"],
            ["audit"],
        ):
            assert "s3cr" not in detoast(*command, "--sink", sink).text
        assert "s3cr" not in detoast("status", "--state", capture.state).text

        assert refusal(capture, "--sink", server.dsn(copy.name, wrong_user) + tls, code=1)[0] == "login_refused"
        stranger, _ = make_certificate(tmp_path)
        assert "sslrootcert" in refusal(capture, "--sink", f"{sink}&sslrootcert={stranger}", code=1)[1]
        capture.dsn = server.dsn(db.name, wrong_user) + tls
        assert refusal(capture, "--sink", sink, code=1)[0] == "login_refused"


def test_mysql_as_a_source_and_as_a_sink(flavour, tmp_path):
    """With each server's strongest password method, and a user who must show a certificate too."""
    server = SERVER_TYPES[flavour]()
    (authority, key), client = make_certificate(server.folder), make_client_certificate(server.folder)
    key.chmod(0o644)
    server.settings += [f"--ssl-ca={authority}", f"--ssl-cert={authority}", f"--ssl-key={key}"]
    method = (
        f"VIA ed25519 USING PASSWORD('{PASSWORD}')"
        if server.is_mariadb
        else f"WITH caching_sha2_password BY '{PASSWORD}'"
    )
    tls, proof = f"?ssl-ca={authority}", "&ssl-cert={}&ssl-key={}".format(*client)
    with server, BinlogDatabase(server) as shop, BinlogDatabase(server) as copy:
        server.sql("INSTALL SONAME 'auth_ed25519'" if server.is_mariadb else "DO 0")
        server.sql(
            f"CREATE USER app@localhost IDENTIFIED {method} REQUIRE SUBJECT '/CN=client'",
            "GRANT ALL ON *.* TO app@localhost",
        )
        shop.add_docs(2)
        capture = Capture(shop, tmp_path, ["docs"])
        source, sink = (each.dsn_at(server.port, f"app:{IN_URL}") + tls for each in (shop, copy))
        capture.dsn = source + proof
        capture.run("--sink", sink + proof)
        shop.sql(TOUCH)
        capture.run("--sink", sink + proof)
        assert copy.docs() == shop.docs()
        detoast("verify", "--source", capture.dsn, "--sink", sink + proof)

        for wrong in (sink, sink.replace(IN_URL, "wr0ng") + proof):
            assert refusal(capture, "--sink", wrong, code=2)[0] == "login_refused"
        stranger, _ = make_certificate(tmp_path)
        assert (
            "certificate" in refusal(capture, "--sink", sink.replace(str(authority), str(stranger)) + proof, code=1)[1]
        )
        capture.dsn = source
        assert refusal(capture, "--sink", sink + proof, code=2)[0] == "login_refused"


def test_the_schema_registry(db, capture, topics, registry):
    """Apicurio's own TLS, and then a client certificate at a proxy in front of it."""
    db.sql(rows(1))

    def options(port):
        url = registry.url.replace(registry.origin, f"https://127.0.0.1:{port}")
        return [*topics.options, "--format", "avro", "--schema-registry", url]

    assert "--schema-registry-ca" in refusal(capture, *options(registry.tls_port), code=2)[1]
    trusted = ["--schema-registry-ca", registry.certificate]
    capture.run(*options(registry.tls_port), *trusted)
    both = capture.folder / "client.pem"
    both.write_text("".join(path.read_text() for path in make_client_certificate(registry.folder)))
    db.sql(TOUCH)
    with TlsFront(registry.port, registry.certificate, registry.key) as front:
        with capture.start(*options(front.port), *trusted) as running:
            running.wait_for_log("--schema-registry-cert")
        capture.run(*options(front.port), *trusted, "--schema-registry-cert", both)
    assert [registry.line(m)["value"]["after"]["views"] for m in topics.messages(topics.topic)] == [0, 1]


def test_offloaded_values_in_an_object_store_with_tls(db, capture):
    store = S3()
    store.use_tls()
    with store:
        db.sql(rows(2))
        options = ["--offload", "s3://values/tls", "--offload-above", "1KiB"]
        assert "AWS_CA_BUNDLE" in refusal(capture, *options, env=store.variables(AWS_CA_BUNDLE=""), code=2)[1]
        capture.run(*options, env=store.variables())
        assert len(store.objects("tls")) == 2


def test_an_iceberg_catalog_with_a_client_certificate_and_its_store_with_tls(db, capture):
    store = S3()
    store.use_tls()
    client = make_client_certificate(store.folder)
    with store, RestCatalog(store) as catalog, TlsFront(catalog.port, store.certificate, store.key) as front:
        lake, url = CatalogLake(catalog, "secure"), f"https://{front.address}"
        db.sql(rows(2))
        assert "ssl-ca" in refusal(capture, *lake.options_at(url), code=2)[1]
        url += f"?ssl-ca={store.certificate}"
        assert "ssl-cert" in refusal(capture, *lake.options_at(url), code=1)[1]
        url += "&ssl-cert={}&ssl-key={}".format(*client)
        assert "AWS_CA_BUNDLE" in refusal(capture, *lake.options_at(url), code=2)[1]
        capture.run(*lake.options_at(url), env=store.variables())
        assert lake.summary("docs")["total-records"] == 2
        detoast("verify", "--source", db.dsn, *lake.options_at(url), env=store.variables())
