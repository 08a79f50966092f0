#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "connectors/postgres/client/catalog.h"

namespace detoast::postgres {

/// How a publication covers a table.
struct Membership {
  bool is_published = false;
  /// True if it names this very table, which then cannot be made unlogged.
  bool is_listed = false;
  /// Changes whenever the table may have left the publication for a while.
  std::string evidence;
  /// As SQL; empty for none.
  std::string row_filter;
  /// The columns that the stream carries.
  Names columns;
};

struct PublishedTable : CatalogTable {
  /// It need not be a member.
  Membership membership;
};

/// Throws a `serialization_failure`, which is transient, if the publication was dropped after the snapshot was taken.
Membership read_membership(Connection& connection, const CatalogTable& table, const std::string& publication);
/// The same for any number of tables, in at most three statements.
void read_memberships(Connection& connection, std::span<PublishedTable> tables, const std::string& publication);
/// As read_tables(), with their memberships.
std::vector<PublishedTable> read_published_tables(Connection& connection, std::span<const Oid> oids,
                                                  const std::string& publication);
std::vector<Oid> oids_of(std::span<const PublishedTable> tables);

/// Those for which every catalog row that describes the table and its publication is older than all that the slot still
/// holds.
std::set<Oid> find_settled_before_slot(Connection& connection, std::span<const Oid> tables,
                                       const std::string& publication, const std::string& slot);

}  // namespace detoast::postgres
