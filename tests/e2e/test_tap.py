"""The admin server's port file, schemas and tap."""

import subprocess

from harness.events import big, record
from harness.history import TOUCH, rows
from harness.kafka import message
from harness.program import MARKER, Process, detoast

TOKEN = {"Authorization": "Bearer open-sesame"}


def events(admin, query="", headers=None):
    answer = admin.call("/tap" + query, headers=headers)
    return answer.json["events"] if answer.code == 200 else []


def test_port_zero_is_any_free_one_and_the_tap_finds_it(db, capture, admin, tmp_path):
    db.sql(rows(1))
    port_file = tmp_path / "port"
    with capture.start("--admin", "127.0.0.1:0", "--admin-port-file", port_file) as running:
        running.wait_for_log("following")
        admin.port = int(port_file.read_text())
        db.sql(TOUCH, "DELETE FROM docs")
        running.wait_until(lambda: len(events(admin)) == 3, "the events")
        shown = [line.split()[1:] for line in detoast("tap", "--state", capture.state).text.splitlines()]
        key = ["public.docs", '{"id":"1"}']
        assert shown == [["read", *key], ["update", *key, "filled=body"], ["delete", *key]]
        assert detoast("tap", "--state", capture.state, "--table", "other").out == b""
        assert [each["op"] for each in events(admin, "?after=2")] == ["delete"]
        assert admin.call("/tap?after=x").code == 400 and "1:" not in admin.call("/tap").text.replace('"id":"1"', "")
        running.stop()
    assert not port_file.exists()
    detoast("tap", "--state", capture.state, code=1).says("is not running")


def test_values_need_the_option_and_the_token_and_stay_masked(db, capture, admin):
    db.sql(rows(1))
    capture.run(*admin.options, "--tap-values", code=2).says("needs --admin-token")
    options = [*admin.options, "--admin-token", "open-sesame", "--mask-column", "docs:witness=8", "--tap-values"]
    with capture.start(*options) as running:
        [event] = running.wait_until(lambda: events(admin, headers=TOKEN), "the row")
        assert admin.call("/tap").code == 401
        detoast("tap", *admin.options, code=2).says("--admin-token")
        shown = detoast("tap", *admin.options, "--admin-token", "open-sesame").text
    [row] = db.docs()
    assert event["values"]["body"] == {"start": row["body"][:200], "bytes": 4000}
    assert row["body"][:200] in shown and row["witness"] not in shown


def test_keys_are_not_shown_off_loopback_without_a_token(capture, admin):
    with capture.start("--admin", f"0.0.0.0:{admin.port}") as running:
        admin.wait_until_ready(running)
        assert admin.call("/tap").code == 403 and admin.call("/schemas").code == 200


def test_a_reader_that_stalls_holds_nothing_up_and_is_told_what_it_missed(db, capture, admin, tmp_path):
    db.sql(rows(1))
    with capture.start(*admin.options) as running:
        running.wait_until(lambda: events(admin), "the row")
        with Process(tmp_path, "tap", *admin.options, "--follow", "--json", stdout=subprocess.PIPE) as tap:
            assert b'"read"' in tap.child.stdout.readline()
            db.sql("INSERT INTO docs (id) SELECT generate_series(2, 50000)")
            running.wait_until(lambda: admin.call("/tap?after=50000").json["newest"] == 50000, "all events")
            while b'"number":50000' not in tap.child.stdout.readline():
                assert tap.child.poll() is None
            assert "went by unseen" in tap.stop().err


def test_a_relay_has_a_tap(broker, relay, admin):
    broker.create(relay.topic)
    relay.send(
        *(
            message(record(op, {"id": key, "body": body}))
            for op, key, body in (("c", 1, big(1)), ("u", 1, MARKER), ("u", 2, MARKER))
        )
    )
    with relay.start(*admin.options) as running:
        relay.catch_up(running)
        seen = [(each["key"], each["filled"], each["unresolved"]) for each in events(admin)]
        assert seen == [({"id": "1"}, [], []), ({"id": "1"}, ["body"], []), ({"id": "2"}, [], ["body"])]


def test_schemas_follow_the_table_and_list_what_may_have_changed_unseen(db, capture, admin):
    db.sql(rows(1))

    def docs():
        [table] = admin.call("/schemas").json["tables"]
        return table

    with capture.start(*admin.options) as running:
        running.wait_for_log("following")
        assert docs()["key"] == ["id"] and docs()["problems"] == [] and admin.metrics()["unseen_changes_total"] == 0
        body = {"name": "body", "type": "text", "nullable": True, "masked": False, "can_be_withheld": True}
        assert docs()["columns"][-1] == body
        db.sql(
            "DROP TRIGGER witness ON docs",
            "ALTER TABLE docs ADD extra int, ALTER body TYPE text USING upper(body)",
            TOUCH,
        )
        running.wait_until(lambda: docs()["columns"][-1]["name"] == "extra" and docs()["problems"], "the change")
        assert admin.metrics()['table_problem{table="public.docs",code="values_may_differ"}'] == 1
        assert admin.metrics()["unseen_changes_total"] == 1
        capture.backfill()
        running.wait_until(lambda: docs()["problems"] == [], "the backfill")
