#include "connectors/postgres/sink/copied_triggers.h"

#include <fmt/core.h>

#include <algorithm>

namespace detoast::postgres {
namespace {

constexpr std::string_view copies_note = "copied triggers";
constexpr std::string_view promoted_note = "promoted triggers";

/// A trigger, a rule or a foreign key.
struct Effect {
  bool is_foreign_key() const { return kind == "foreign key"; }
  std::string enabling(std::string_view how) const {
    return fmt::format("ALTER TABLE {} ENABLE {}{} {}", table_sql, how, kind == "rule" ? "RULE" : "TRIGGER",
                       quote_name(name));
  }
  std::string label() const { return fmt::format("the {} {} on {}", kind, name, table_sql); }

  /// The same for a copy and its original.
  std::string signature;
  std::string kind, name, table_sql;
  /// As pg_trigger.tgenabled.
  char enabled;
  bool may_alter;
};

template <class Server>
std::vector<Effect> read_effects(Server& server, const Names& tables) {
  const Result rows = server.query(fmt::format(R"({}
      SELECT concat_ws(' ', id, kind, signature), kind, name, format('%I.%I', nspname, relname), enabled, pg_has_role(relowner, 'USAGE')
        FROM tree JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = relnamespace, LATERAL (
               SELECT 'trigger', tgname::text, concat(tgname, ' ', proname), tgenabled::text
                 FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid WHERE tgrelid = c.oid AND NOT tgisinternal
               UNION ALL SELECT 'rule', rulename::text, rulename::text, ev_enabled::text FROM pg_rewrite WHERE ev_class = c.oid
               UNION ALL SELECT 'foreign key', conname::text, (SELECT string_agg(attname, ' ' ORDER BY attname) FROM pg_attribute
                                  WHERE attrelid = conrelid AND attnum = ANY (conkey)), 'O'
                           FROM pg_constraint WHERE conrelid = c.oid AND contype = 'f') e(kind, name, signature, enabled)
       ORDER BY 4, 2, 3)",
                                               listed_tables_sql),
                                   tables);
  std::vector<Effect> effects;
  effects.reserve(static_cast<std::size_t>(rows.rows()));
  for (int i = 0; i < rows.rows(); ++i)
    effects.push_back({rows.string(i, 0), rows.string(i, 1), rows.string(i, 2), rows.string(i, 3), rows.text(i, 4)[0],
                       rows.flag(i, 5)});
  return effects;
}

std::set<std::string> read_signatures(const Notes& notes, std::string_view name) {
  const auto note = notes.find(name);
  if (note == notes.end() || note->second.empty()) return {};
  const Names texts = ByteReader(note->second, "the sink's note of its triggers").texts();
  return {texts.begin(), texts.end()};
}

std::string signatures_note(const std::set<std::string>& signatures) {
  std::string bytes;
  if (!signatures.empty()) put_texts(bytes, signatures);
  return bytes;
}

/// Nothing if the session may become a replica.
std::optional<std::string> fix_to_become_replica(Connection& sink) {
  try {
    sink.query("BEGIN; SET LOCAL session_replication_role = replica; ROLLBACK");
    return std::nullopt;
  } catch (const ServerError& error) {
    if (!error.is(insufficient_privilege)) throw;
    sink.query("ROLLBACK");
  }
  const std::string role = quote_name(sink.user());
  return sink.version() >= 150000
             ? "Have a superuser run GRANT SET ON PARAMETER session_replication_role TO " + role
             : fmt::format("Have a superuser run ALTER ROLE {} SET session_replication_role = replica", role);
}

}  // namespace

CopiedTriggers::CopiedTriggers(Connection& sink, Definitions* source, const TableLists& tables, const Notes& notes,
                               bool has_no_order) {
  const std::vector<Effect> effects = read_effects(sink, tables.sink);
  std::set<std::string> copies = read_signatures(notes, copies_note);
  std::set<std::string> promoted = read_signatures(notes, promoted_note);
  if (source != nullptr && !effects.empty()) {
    std::set<std::string_view> own;
    for (const Effect& effect : effects) own.insert(effect.signature);
    for (const Effect& original : read_effects(*source, tables.source)) {
      if (own.contains(original.signature)) copies.insert(original.signature);
    }
  }
  const auto is_copy = [&](const Effect& one) {
    return copies.contains(one.signature) || (has_no_order && one.is_foreign_key());
  };
  const auto is_ours_to_undo = [&](const Effect& one) {
    return one.enabled == 'A' && promoted.contains(one.signature);
  };
  const auto must_be_silenced = [&](const Effect& one) {
    return is_copy(one) && (one.enabled == 'O' || is_ours_to_undo(one));
  };
  const auto must_be_promoted = [&](const Effect& one) {
    return !is_copy(one) && one.enabled == 'O' && !one.is_foreign_key();
  };

  was_replica =
      sink.query("SELECT reset_val = 'replica' FROM pg_settings WHERE name = 'session_replication_role'").flag(0, 0);
  const auto copy = std::ranges::find_if(effects, must_be_silenced);
  std::optional<std::string> fix = copy == effects.end() || was_replica ? std::nullopt : fix_to_become_replica(sink);
  for (const Effect& one : effects) {
    if (!fix && !was_replica && must_be_promoted(one) && !one.may_alter)
      fix = "Have the table's owner run " + one.enabling("ALWAYS ");
  }
  is_replica = was_replica || (copy != effects.end() && !fix);
  if (copy != effects.end() && !is_replica) {
    problems.emplace_back(
        ErrorKind::usage,
        fmt::format("{} in the sink is a copy of the source's. Such copies act a second time, so rows can "
                    "differ or be refused",
                    copy->label()),
        *fix);
  }
  for (const Effect& one : effects) {
    const bool is_demoted = is_copy(one) && is_ours_to_undo(one) && one.may_alter;
    const bool is_promoted = is_replica && !was_replica && must_be_promoted(one);
    if (is_demoted || is_promoted) sql.push_back(one.enabling(is_promoted ? "ALWAYS " : ""));
    if (is_promoted) promoted.insert(one.signature);
    const bool fires = is_promoted || (one.enabled == 'A' && !is_demoted) || one.enabled == (is_replica ? 'R' : 'O');
    runs_other_sql |= fires && !one.is_foreign_key();
    if (!fires || !is_copy(one) || one.enabled == 'O') continue;
    problems.emplace_back(
        ErrorKind::usage,
        fmt::format("{} in the sink is a copy of the source's, and is enabled for replicas too, so rows can differ",
                    one.label()),
        "Run " + one.enabling(""));
  }
  changed_notes = {{std::string(copies_note), signatures_note(copies)},
                   {std::string(promoted_note), signatures_note(promoted)}};
}

}  // namespace detoast::postgres
