# shellcheck shell=bash disable=SC2034
# What the demos share: a folder that goes when they end, with a Postgres that has one product.

work=$(mktemp -d -t detoast-demo-XXXXXX)
chmod 755 "$work"
clean_up() {
  trap '' INT TERM
  jobs -p | xargs -r kill -KILL 2>/dev/null || true
  for server in connect kafka postgres; do scripts/stack stop "$work/$server"; done
  rm -rf "$work"
}
trap clean_up EXIT
trap 'exit 130' INT TERM HUP

# Below the ports that Linux hands out by itself, and never the same one twice.
free_port() {
  local port
  for port in $(shuf -i 20000-32000 -n 50); do
    if ! (: <"/dev/tcp/127.0.0.1/$port") 2>/dev/null && mkdir "$work/port-$port" 2>/dev/null; then
      echo "$port"
      return
    fi
  done
  echo "demo: no port is free" >&2
  return 1
}

# In a session of its own, so that Ctrl-C waits for the start and cannot leave a half-started server behind.
start() { setsid --wait scripts/stack "$1" "$work/$1" "${@:2}"; }

sql() { psql "$dsn" --no-psqlrc --quiet --tuples-only --no-align --set ON_ERROR_STOP=1 --command "$1"; }

# Each takes one Debezium envelope on stdin.
show_event() { jq --compact-output '{op, after} | .after.manual |= if length > 40 then "\(.[:32])... (\(length) bytes)" else . end'; }
manual_md5() { jq --join-output .after.manual | md5sum | cut -d' ' -f1; }

postgres_port=$(free_port)
dsn=postgresql://postgres@127.0.0.1:$postgres_port/postgres
update="UPDATE products SET stock = 9 WHERE id = 1"
start postgres "$postgres_port"
sql "CREATE TABLE products (id int PRIMARY KEY, stock int, manual text);
     INSERT INTO products SELECT 1, 10, 'Kettle manual: ' || string_agg(md5(n::text), ' ') FROM generate_series(1, 300) n"
stored=$(sql "SELECT md5(manual) FROM products")
