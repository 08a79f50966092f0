#pragma once

// Connect's single message transforms, as they act on drafts.

#include <functional>
#include <map>
#include <set>

#include "formats/connect/names.h"
#include "formats/debezium/config/java_regex.h"
#include "formats/debezium/draft/draft.h"

namespace detoast {

/// Returns false if it drops the record. Throws ErrorKind::usage for a record that would stop Connect.
using DraftTransform = std::function<bool(Draft&)>;
using DraftPredicate = std::function<bool(const Draft&)>;
/// The key or the value.
using DraftSide = std::optional<Part> Draft::*;

/// Debezium's ExtractNewRecordState.
struct Flattening {
  enum class Deletes : std::uint8_t { drop, null_row, rewrite, tombstone };
  struct Added {
    /// Such as "op" or "source.lsn".
    std::string field;
    std::string name;
  };

  bool operator()(Draft& draft) const;

  Deletes deletes = Deletes::null_row;
  bool keeps_tombstones = false;
  bool replaces_nulls = true;
  std::vector<Added> fields, headers;
};

/// Kafka's RegexRouter.
struct RegexRouting {
  bool operator()(Draft& draft) const;

  JavaRegex regex;
  std::string replacement;
};

/// Debezium's ByLogicalTableRouter.
struct TableRouting {
  bool operator()(Draft& draft) const;

  /// For errors, such as "transforms.route".
  std::string name;
  RegexRouting topic;
  /// The field of the key that tells the tables apart; empty for none.
  std::string key_field;
  /// Makes that field's value of the old topic.
  std::optional<RegexRouting> key_value;
  NameMode names = NameMode::none;
};

/// Kafka's ExtractField.
struct FieldExtraction {
  bool operator()(Draft& draft) const;

  std::string name;
  DraftSide side;
  std::vector<std::string> path;
  bool replaces_nulls = true;
};

/// Kafka's ReplaceField.
struct FieldReplacement {
  bool operator()(Draft& draft) const;

  std::string name;
  DraftSide side;
  std::set<std::string> included, excluded;
  std::map<std::string, std::string> renames;
  bool replaces_nulls = true;
};

/// Runs them in turn, and returns false if one drops the record.
bool transform(Draft& draft, const std::vector<DraftTransform>& transforms);

}  // namespace detoast
