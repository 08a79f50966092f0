"""Values that the binlog withholds."""

import json

import pytest
from harness.binlogs import IMAGES
from harness.events import after, flags
from harness.program import MARKER, detoast

from binlog.steps import TOUCH, changes, copied, into, only_mariadb, only_mysql, rows_of


@pytest.mark.parametrize("image", IMAGES)
def test_an_update_is_whole_also_with_null_and_under_a_new_key(shop, capture, image):
    shop.set(binlog_row_image=image)
    shop.sql("INSERT INTO docs VALUES (1, 0, 'one'), (2, 0, NULL)")
    assert changes(capture.run()) == [("r", row) for row in shop.docs()]
    shop.sql(TOUCH, "UPDATE docs SET id = id + 10", TOUCH)
    run = capture.run("--no-lookup")
    one, two = {"id": 1, "views": 1, "body": "one"}, {"id": 2, "views": 1, "body": None}
    moved = [("d", {"id": 1}), ("c", one | {"id": 11}), ("d", {"id": 2}), ("c", two | {"id": 12})]
    assert changes(run) == [("u", one), ("u", two), *moved, *(("u", row) for row in shop.docs())]
    assert run.summary[1] == {"FULL": 0, "NOBLOB": 6, "MINIMAL": 12}[image]


@pytest.mark.parametrize("image", IMAGES[1:])
def test_an_insert_has_its_defaults_and_never_the_values_of_an_earlier_row(shop, capture, image):
    shop.set(binlog_row_image=image)
    shop.sql(
        "ALTER TABLE docs ADD name varchar(9) DEFAULT 'it''s 🍞', ADD price decimal(5,2) DEFAULT 1.5,"
        " ADD raw varbinary(4)"
        " DEFAULT x'ff00', ADD size enum('s','m') NOT NULL DEFAULT 'm', ADD ratio double DEFAULT 0.1234567890123",
        "INSERT INTO docs VALUES (1, 7, 'old', 'old', 9, 'old', 's', 9)",
    )
    capture.run()
    shop.sql("DELETE FROM docs", "INSERT INTO docs (id) VALUES (1)", TOUCH, "REPLACE INTO docs (id) VALUES (1)")
    row = {"id": 1, "views": 0, "body": None, "name": "it's 🍞", "price": "AJY=", "raw": "/wA=", "size": "m"}
    row["ratio"] = 0.1234567890123
    assert rows_of(capture.run("--no-lookup"))[1:] == [row, row | {"views": 1}, row]


def test_a_default_has_no_padding_and_is_in_utc(shop, capture):
    shop.set(binlog_row_image="MINIMAL")
    shop.sql(
        "SET time_zone = '+02:00'",
        "ALTER TABLE docs ADD at timestamp NOT NULL DEFAULT '2020-01-01 12:00:00', ADD n int(6) ZEROFILL DEFAULT 7,"
        " ADD zero int(3) ZEROFILL DEFAULT 0, ADD price decimal(8,2) ZEROFILL DEFAULT 0.5",
    )
    options = ["--no-lookup", "--decimal-mode", "string"]
    capture.run(*options)
    shop.sql("INSERT INTO docs (id) VALUES (1)")
    defaults = {"at": "2020-01-01T10:00:00Z", "n": 7, "zero": 0, "price": "0.50"}
    assert rows_of(capture.run(*options)) == [{"id": 1, "views": 0, "body": None} | defaults]


def test_a_default_that_is_an_expression_is_looked_up_or_sent(shop, capture):
    shop.set(binlog_row_image="NOBLOB")
    shop.sql(
        "ALTER TABLE docs MODIFY body text DEFAULT (CONCAT('made for ', id))", "INSERT INTO docs VALUES (1, 0, 'old')"
    )
    capture.run()
    for again in ("DELETE FROM docs; INSERT", "REPLACE"):
        shop.sql("UPDATE docs SET body = 'old'", f"{again} INTO docs (id, views) VALUES (1, 2)")
        assert after(capture.run().records[-1])["body"] == "made for 1"


@only_mariadb
def test_mariadb_must_say_which_updates_are_a_replace(shop, capture):
    shop.set(binlog_row_image="NOBLOB", binlog_annotate_row_events=0)
    capture.run(code=2).says("REPLACE", "binlog_annotate_row_events=ON")


def test_a_value_that_the_state_lacks_is_looked_up_and_flagged(shop, capture):
    shop.set(binlog_row_image="NOBLOB")
    shop.sql("INSERT INTO docs VALUES (1, 0, 'one'), (2, 0, NULL), (3, 0, 'three')")
    assert capture.run("--snapshot", "never").records == []
    shop.sql(f"{TOUCH} WHERE id < 3")
    looked_up = capture.run("--snapshot", "never").records
    assert [(after(line)["body"], flags(line)) for line in looked_up] == [
        (body, {"looked-up": "body"}) for body in ("one", None)
    ]
    shop.sql(TOUCH)
    *known, unknown = capture.run("--snapshot", "never", "--no-lookup").records
    assert rows_of(known) == shop.docs()[:2]
    assert (after(unknown)["body"], flags(unknown)) == (MARKER, {"unresolved": "body"})


def test_a_session_with_a_smaller_image_than_the_servers_gets_no_wrong_value(shop, capture):
    shop.add_docs(2)
    capture.run()
    shop.sql("SET binlog_row_image = MINIMAL", TOUCH)
    run = capture.run()
    assert [after(line) for line in run.records] == shop.docs() and "withholds values" in run.err
    shop.sql(TOUCH)
    assert rows_of(capture.run("--no-lookup")) == shop.docs()


@pytest.mark.parametrize("image", IMAGES)
def test_generated_columns_follow_what_they_are_made_of(shop, capture, image):
    shop.set(binlog_row_image=image)
    shop.sql(
        "ALTER TABLE docs ADD twice int AS (2 * views) VIRTUAL, ADD loud text AS (UPPER(body)) STORED,"
        " ADD tail text AS (RIGHT(body, 2)) VIRTUAL"
    )
    shop.add_docs(1, 9)
    capture.run()
    for statement in (
        TOUCH,
        "UPDATE docs SET body = 'new'",
        "INSERT INTO docs (id) VALUES (2)",
        f"{TOUCH} WHERE id = 2",
    ):
        shop.sql(statement)
        (line,) = capture.run().records
        # MariaDB can leave a virtual column out although it has changed.
        assert after(line) == shop.docs()[-1] and (shop.server.is_mariadb or not flags(line))


@only_mariadb
def test_a_table_sink_goes_on_past_a_row_that_is_gone_before_its_lookup(shop, capture, pg):
    shop.set(binlog_row_image="MINIMAL")
    shop.sql("ALTER TABLE docs ADD twice int AS (2 * views) VIRTUAL", "INSERT INTO docs (id) VALUES (1)")
    capture.run(*into(pg))
    shop.sql(
        "INSERT INTO docs (id) VALUES (2), (3)", TOUCH, "DELETE FROM docs WHERE id = 2", "UPDATE docs SET id = id + 10"
    )
    capture.run(*into(pg))
    assert copied(pg, shop) == shop.docs()


PATCHES = [
    "JSON_SET(meta, '$.a', 2)",
    "JSON_REPLACE(meta, '$.list[1]', 'é\\n', '$.\"x y\".z', 1.5)",
    "JSON_REMOVE(meta, '$.list[0]', '$.b')",
    "JSON_SET(meta, '$.b', 1, '$.list[7]', true, '$.aa', NULL)",
    "JSON_SET(meta, '$.list[last]', JSON_OBJECT('k', 1))",
    "JSON_SET(meta, '$.pad', 'short')",
]


@only_mysql
@pytest.mark.parametrize("image", IMAGES)
def test_partial_json_updates_give_whole_values(shop, capture, image):
    shop.set(binlog_row_image=image, binlog_row_value_options="PARTIAL_JSON")
    meta = json.dumps({"a": 1, "b": [1, 2, 3, 4], "list": [1, "two words", 3], "x y": {"z": 0.5}, "pad": "p" * 900})
    shop.sql("ALTER TABLE docs ADD other json, ADD meta json", f"INSERT INTO docs VALUES (1, 0, 'one', '[]', '{meta}')")
    capture.run()
    start, expected = shop.server.log_end(), []
    for statement in [*(f"UPDATE docs SET meta = {patch}" for patch in PATCHES), TOUCH]:
        shop.sql(statement)
        expected += shop.docs()
    events = shop.sql(f"SHOW BINLOG EVENTS IN '{start['File']}' FROM {start['Position']}")
    assert sum(event["Event_type"] == "Update_rows_partial" for event in events) >= len(PATCHES)
    assert rows_of(capture.run("--no-lookup")) == expected


def test_state_get_and_status_know_a_mysql_pipeline(shop, capture):
    shop.set(binlog_row_image="NOBLOB")
    shop.sql("INSERT INTO docs VALUES (1, 0, 'one')")
    capture.run()
    assert "one" in detoast("state", "get", "--state", capture.state, "--table", "docs", "--key", '{"id": 1}').text
    assert shop.server.log_end()["File"] in detoast("status", "--state", capture.state).text
