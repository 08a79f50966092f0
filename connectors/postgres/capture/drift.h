#pragma once

// Some schema changes alter a table's rows, and Postgres sends no event for them. A copy of the table then drifts away
// from it. The catalog shows that it happened.

#include <map>
#include <set>
#include <span>
#include <string>

#include "connectors/postgres/client/membership.h"
#include "processor/base/bytes.h"

namespace detoast::postgres {

/// What one query can say of any number of tables.
struct TableDigest {
  /// Changes with anything that a copy of the table may have to follow.
  std::string hash;
  /// A column's number, a space, and a label of an enum or the attributes of a composite within its type.
  std::set<std::string> type_facts;
};

/// Those of the tables that exist.
std::map<Oid, TableDigest> read_digests(Connection& connection, std::span<const Oid> tables,
                                        const std::string& publication);

struct DriftEvidence {
  struct Column {
    std::string name, xmin;
    Oid type{};
  };
  struct Leaf {
    Oid toast{}, file{};
    std::string attached_xmin;
    bool was_born_attached = false;
  };

  static DriftEvidence of(const CatalogTable& table, const Membership& membership, const TableDigest& digest);
  /// What find_drift() reads only from the newer evidence is not stored.
  void serialize(std::string& out) const;
  static DriftEvidence parse(ByteReader& reader);

  Oid oid{};
  std::string membership;
  /// The numbers of the key's columns.
  std::string key;
  std::map<int, Column> columns;
  int last_column = 0;
  std::map<Oid, Leaf> leaves;
  std::set<std::string> type_facts;
  bool stays_logged = false;
};

/// What may have changed rows between the two, to follow the table's name, such as "was rewritten". Empty if nothing.
std::string find_drift(const DriftEvidence& before, const DriftEvidence& now);

}  // namespace detoast::postgres
