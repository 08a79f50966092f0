-- The manual does not compress, so Postgres stores it out of line.
INSERT INTO products SELECT 1, 10, 'Kettle manual: ' || string_agg(md5(n::text), ' ') FROM generate_series(1, 300) n;
