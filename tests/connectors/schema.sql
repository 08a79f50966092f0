CREATE EXTENSION hstore;
CREATE EXTENSION postgis;
CREATE SCHEMA crm;
CREATE SCHEMA scratch;
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TYPE pair AS (a int, b text);

CREATE TABLE crm.customers (
  id serial PRIMARY KEY, region text NOT NULL DEFAULT 'eu', email varchar(40), phone text, card text, ssn text NOT NULL,
  tax_id varchar(12), bio text, photo bytea, short varchar(3), mood mood DEFAULT 'glad', notes text);
CREATE TABLE orders (
  id bigint PRIMARY KEY, customer int, total numeric(10,2) NOT NULL DEFAULT 0, rate numeric, placed timestamp,
  placed_ms timestamp(3), due date, opens time, opens_ms time(2), seen timestamptz, wait interval, attrs hstore,
  tags text[], days date[], "unit price" real, "2nd_é" smallint, body text);
CREATE TABLE lines (order_id bigint, n int, sku text, PRIMARY KEY (order_id, n));
ALTER TABLE lines REPLICA IDENTITY FULL;
CREATE TABLE "odd-places" (
  id int PRIMARY KEY, spot geometry(Point, 4326), shape geometry, area geography, pair pair, waits interval[]);
CREATE TABLE visits (id int, year int, url text, PRIMARY KEY (id, year)) PARTITION BY LIST (year);
CREATE TABLE visits_2025 PARTITION OF visits FOR VALUES IN (2025);
CREATE TABLE visits_2026 PARTITION OF visits FOR VALUES IN (2026);
CREATE TABLE audit (what text);
ALTER TABLE audit REPLICA IDENTITY FULL;
CREATE TABLE scratch.work (id int PRIMARY KEY);

INSERT INTO crm.customers (email, phone, card, ssn, tax_id, bio, photo, short, notes)
  SELECT n || '@example.com', '555-010' || n, '4111-' || n, '078-05-112' || n, 'DE' || n, 'A long life, é ' || n,
         'photograph', 'abc', 'note'
    FROM generate_series(1, 4) n;
INSERT INTO crm.customers (mood, ssn) VALUES (NULL, '');
INSERT INTO orders
  SELECT n, n % 3, n * 1.25, 0.125, '2026-01-02 03:04:05.678901', '1969-12-31 23:59:59.5', '2026-02-03',
         '08:30:00.000250', '08:30:00', '2026-01-02 03:04:05+02', '1 year 2 months 3 days 04:05:06.78', 'a=>1',
         '{x,"y z"}', '{2026-01-01}', 0.5, 7, big('body')
    FROM generate_series(1, 6) n;
INSERT INTO orders (id, placed, wait) VALUES (7, '1960-05-06 07:08:09.000123', '-1 day -00:00:01.5');
INSERT INTO lines VALUES (1, 1, 'a'), (1, 2, 'b'), (2, 1, 'c');
INSERT INTO "odd-places" VALUES (1, 'SRID=4326;POINT(1 2)', 'LINESTRING(0 0, 1 1)', 'POINT(3 4)', (1, 'b'), '{1 day}');
INSERT INTO visits VALUES (1, 2025, '/'), (2, 2026, '/shop');
INSERT INTO scratch.work VALUES (1);
