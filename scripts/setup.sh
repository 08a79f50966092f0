# shellcheck shell=bash disable=SC2034
# What ./dev needs, and how it gets it.

build_packages=(g++ cmake ninja-build ccache mold pkg-config libboost-program-options-dev libcpp-httplib-dev
  libcurl4-openssl-dev libfmt-dev libgtest-dev libhiredis-dev libjemalloc-dev liblz4-dev libmariadb-dev libpq-dev
  libprotobuf-dev libprotoc-dev libqpid-proton11-dev librabbitmq-dev librdkafka-dev librocksdb-dev libsimdjson-dev
  libspdlog-dev libsqlite3-dev libssl-dev libxxhash-dev libzstd-dev nlohmann-json3-dev zlib1g-dev)
test_packages=(postgresql jq procps time)
deb_packages=(dpkg-dev file)
install_test_packages=(git groff-base)
mariadb_packages=(mariadb-server)
broker_packages=(redis-server rabbitmq-server default-jdk-headless)
pooler_packages=(pgbouncer)
protobuf_packages=(protobuf-compiler libprotobuf-dev)
kafka_packages=(curl default-jre-headless kcat maven openssl python3)
lint_packages=(git clang-format-19 clang-tidy-19 shellcheck)

cache=${XDG_CACHE_HOME:-$HOME/.cache}/detoast
venv=$cache/venv-$(cksum <scripts/requirements.txt | cut -d' ' -f1)
arrow_wheel=$(grep -o '^pyarrow==[0-9.]*' scripts/requirements.txt)
arrow=$cache/${arrow_wheel/==/-}

# The servers' own users must be able to run them, and cannot enter root's home.
servers=$([ "$(id -u)" = 0 ] && echo /var/cache/detoast || echo "$cache")
pg18=$servers/pg18

as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo)

# Runs of ./dev take turns at it, as they do at the Python tools.
apt_get() {
  mkdir -p "$cache"
  flock --close "$cache/apt.lock" "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq "$@" >&2
}

need_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "dev: this is not Debian, so install the equivalents of these yourself: $*" >&2
    return
  fi
  local package missing=()
  for package; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  echo "dev: installing ${missing[*]}" >&2
  apt_get update
  apt_get install --yes --no-install-recommends "${missing[@]}"
}

need_kafka() {
  need_packages "${kafka_packages[@]}"
  scripts/stack jars
}

need_servers() {
  need_packages "${test_packages[@]}"
  need_kafka
  need_python
}

need_e2e() {
  need_packages "${test_packages[@]}" "${kafka_packages[@]}" "${mariadb_packages[@]}" "${pooler_packages[@]}" \
    "${protobuf_packages[@]}" "${broker_packages[@]}"
  need_servers
  need_postgis
  need_promtool
  need_iceberg
  need_mysql
}

need_iceberg() {
  need_minio
  need_packages default-jdk-headless
  scripts/iceberg/stack jars
}

need_postgis() {
  local newest
  newest=$(printf '%s\n' /usr/lib/postgresql/* | sort -V | tail -1)
  need_packages "postgresql-${newest##*/}-postgis-3" "postgresql-${newest##*/}-postgis-3-scripts"
}

# Apache's own build of Arrow and Parquet is in the wheel pyarrow, which the tests read tables with too.
need_arrow() (
  need_packages python3 python3-venv
  mkdir -p "$cache"
  exec 9>"$cache/arrow.lock" && flock 9
  [ ! -e "$arrow/complete" ] || return 0
  echo "dev: installing Apache Arrow in $arrow" >&2
  python3 -m venv --clear "$arrow/installer"
  "$arrow/installer/bin/pip" install --quiet --no-compile --no-deps --only-binary :all: --upgrade --target "$arrow" "$arrow_wheel"
  touch "$arrow/complete"
)

need_minio() {
  from_conda_forge "$cache/minio" minio-server
  export MINIO=$cache/minio/bin/minio
}

# Installing Debian 12's package of it would start a Prometheus server.
need_promtool() {
  if command -v promtool >/dev/null; then return; fi
  PATH=$PATH:$cache/promtool/usr/bin
  [ ! -e "$cache/promtool/complete" ] || return 0
  mkdir -p "$cache/promtool"
  apt_get update
  (
    cd "$cache/promtool" || exit
    apt-get download -qq promtool 2>/dev/null || apt-get download -qq prometheus
    dpkg-deb --fsys-tarfile ./*.deb | tar -x ./usr/bin/promtool
    rm ./*.deb
    touch complete
  ) >&2
}

# The benchmark's Kafka Streams application.
need_streams() {
  need_packages default-jdk-headless
  local folder
  folder=$cache/streams-$(cat bench/streams/* | cksum | cut -d' ' -f1)
  export STREAMS_CLASSPATH="$folder:$folder/*"
  [ ! -e "$folder/Filler.class" ] || return 0
  mvn --quiet --batch-mode --file bench/streams/pom.xml dependency:copy-dependencies -DoutputDirectory="$folder" >&2
  javac -cp "$STREAMS_CLASSPATH" -d "$folder" bench/streams/Filler.java
}

need_mysql() {
  from_conda_forge "$servers/mysql84" mysql-server=8.4
  export MYSQL_84=$servers/mysql84/bin/mysqld
}

need_pg18() { from_conda_forge "$pg18" postgresql=18 pgvector; }

from_conda_forge() ( # FOLDER PACKAGE...
  mkdir -p "$cache"
  exec 9>"$cache/conda.lock" && flock 9
  [ ! -e "$1/complete" ] || return 0
  if ! command -v micromamba >/dev/null; then
    echo "dev: the tests need ${*:2} from conda-forge, so install micromamba first" >&2
    return 1
  fi
  echo "dev: installing ${*:2} in $1" >&2
  micromamba create --quiet --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}" >&2
  touch "$1/complete"
)

need_python() (
  need_packages python3 python3-venv
  mkdir -p "$cache"
  exec 9>"$cache/python.lock" && flock 9
  [ ! -e "$venv/complete" ] || return 0
  echo "dev: installing the Python tools in $venv" >&2
  python3 -m venv --clear "$venv"
  "$venv/bin/pip" install --quiet --no-compile --requirement scripts/requirements.txt
  touch "$venv/complete"
)
