#include "connectors/postgres/sink/sequences.h"

#include <fmt/core.h>

#include "processor/base/log.h"

namespace detoast::postgres {
namespace {

struct Sequence {
  Oid oid;
  std::string name;
  bool may_read, may_set;
};

/// By what it is for: a table's id and a column or, for one in a table's schema that no column uses, its own name.
template <class Server>
std::map<std::string, Sequence> read_sequences(Server& server, const Names& tables) {
  const Result rows = server.query(fmt::format(R"({}, uses(oid, relation, number) AS (
        SELECT objid, refobjid, refobjsubid FROM pg_depend
         WHERE classid = 'pg_class'::regclass AND refclassid = classid AND refobjsubid > 0 AND deptype IN ('a', 'i')
        UNION
        SELECT refobjid, adrelid, adnum FROM pg_depend JOIN pg_attrdef d ON d.oid = objid
         WHERE classid = 'pg_attrdef'::regclass AND refclassid = 'pg_class'::regclass)
      SELECT coalesce(id || attname, s.name), seqrelid, s.name, has_sequence_privilege(seqrelid, 'SELECT, USAGE'),
             has_sequence_privilege(seqrelid, 'UPDATE')
        FROM pg_sequence JOIN pg_class c ON c.oid = seqrelid JOIN pg_namespace n ON n.oid = relnamespace
             CROSS JOIN format('%I.%I', nspname, relname) s(name) LEFT JOIN uses u ON u.oid = seqrelid
             LEFT JOIN listed ON listed.oid = relation LEFT JOIN pg_attribute ON attrelid = relation AND attnum = number
       WHERE id IS NOT NULL OR u.oid IS NULL AND nspname = ANY ($2::name[]))",
                                               listed_tables_sql),
                                   tables);
  std::map<std::string, Sequence> sequences;
  for (int i = 0; i < rows.rows(); ++i)
    sequences[rows.string(i, 0)] = {rows.oid(i, 1), rows.string(i, 2), rows.flag(i, 3), rows.flag(i, 4)};
  return sequences;
}

void warn_of_lag(const std::string& name, const std::string& fix) {
  log::warn_once(fmt::format("the sequence {} in the sink falls behind the source's. {}", name, fix));
}

}  // namespace

std::vector<Sequences::Pair> Sequences::find_pairs() {
  std::vector<Pair> pairs;
  const std::map<std::string, Sequence> ours = read_sequences(sink_, tables_.sink);
  if (ours.empty()) return pairs;
  for (const auto& [purpose, theirs] : read_sequences(source_, tables_.source)) {
    const auto own = ours.find(purpose);
    if (own == ours.end()) continue;
    const std::string& name = own->second.name;
    if (!theirs.may_read) {
      const std::string role = source_.ask([](Connection& source) { return quote_name(source.user()); });
      warn_of_lag(name, fmt::format("In the source, run GRANT SELECT ON SEQUENCE {} TO {}", theirs.name, role));
    } else if (!own->second.may_read || !own->second.may_set) {
      warn_of_lag(name, fmt::format("Run GRANT SELECT, UPDATE ON SEQUENCE {} TO {}", name, quote_name(sink_.user())));
    } else {
      pairs.push_back({theirs.oid, own->second.oid, name});
    }
  }
  return pairs;
}

void Sequences::move_forward() {
  if (!pairs_) pairs_ = find_pairs();
  if (pairs_->empty()) return;
  Names oids;
  for (const Pair& pair : *pairs_) oids.push_back(to_string(pair.source));
  const Result now = source_.query(R"(
      SELECT pg_sequence_last_value(seqrelid) FROM unnest($1::oid[]) WITH ORDINALITY u(oid, n)
             LEFT JOIN pg_sequence ON seqrelid = oid ORDER BY n)",
                                   {array_literal(oids)});
  oids.clear();
  Names values;
  for (int i = 0; i < now.rows(); ++i) {
    Pair& pair = pairs_->at(static_cast<std::size_t>(i));
    if (now.is_null(i, 0) || pair.value == now.text(i, 0)) continue;
    pair.value = now.text(i, 0);
    oids.push_back(to_string(pair.sink));
    values.push_back(pair.value);
  }
  if (oids.empty()) return;
  const Result moved = sink_.query(R"(
      SELECT seqrelid::regclass, CASE WHEN value BETWEEN seqmin AND seqmax THEN setval(seqrelid, value) END
        FROM unnest($1::oid[], $2::bigint[]) u(oid, value) JOIN pg_sequence ON seqrelid = oid
       WHERE seqcycle OR (sign(value::numeric - pg_sequence_last_value(seqrelid)) = sign(seqincrement)) IS NOT FALSE)",
                                   {array_literal(oids), array_literal(values)});
  for (int i = 0; i < moved.rows(); ++i) {
    if (moved.is_null(i, 1))
      warn_of_lag(moved.string(i, 0), "Give it the source's type and bounds with ALTER SEQUENCE");
  }
}

// The rows do not depend on it, and the pipeline reports an outage by itself.
void Sequences::catch_up(bool is_urgent) {
  const auto now = std::chrono::steady_clock::now();
  if (!is_urgent && now < next_) return;
  next_ = now + std::chrono::seconds(1);
  try {
    move_forward();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::stopped) throw;
    if (error.kind() != ErrorKind::transient || is_urgent)
      log::warn_once(std::string("cannot bring the sink's sequences up to date: ") + error.what());
    pairs_.reset();
    next_ = now + std::chrono::seconds(10);
  }
}

}  // namespace detoast::postgres
