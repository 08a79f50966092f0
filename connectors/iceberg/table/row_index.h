#pragma once

#include "connectors/iceberg/table/position_deletes.h"
#include "connectors/iceberg/table/row_key.h"
#include "processor/model/store.h"

namespace detoast::iceberg {

/// The file and the place in it of each live row of one table, by the row's key. It is a cache of the table's key
/// columns, and reads those of each file that is new to it. docs/state-format.md has its entries.
class RowIndex {
 public:
  struct Place {
    /// It lives as long as the index.
    const ContentFile* file;
    std::int64_t ordinal;
  };

  /// Brings the store up to the table's current snapshot. All must outlive this.
  RowIndex(Store& store, const Table& table, const RowKey& key);
  RowIndex(const RowIndex&) = delete;
  RowIndex& operator=(const RowIndex&) = delete;

  /// For a table that is gone, or has lost all its rows.
  static void forget(Store& store, const std::string& uuid);

  bool is_empty() const { return head_.next_file == 0; }
  /// For a unique key.
  std::optional<Place> find(std::string_view key);
  /// Visits the unique keys in order, from that one on, until it returns false.
  void visit_keys(std::string_view from, const std::function<bool(std::string_view key)>& visit);

  /// Adds a row with that key to `deleted`, if there is one. The store has that change only after follow().
  void remove(std::string_view key, DeletedRows& deleted);
  /// The next snapshot has been committed, with those deletes and these files.
  void follow(const Table& committed, const std::vector<ContentFile>& added);

 private:
  struct Head {
    std::uint64_t space = 0, next_file = 0;
    std::int64_t snapshot_id = 0, sequence = 0;
    std::string signature;
  };

  static std::optional<Head> read_head(Store& store, const std::string& uuid);
  std::string entry(char kind, std::string_view rest = {}) const;
  void start_over();
  void save(const Table& table);
  void add_file(const ContentFile& file, bool has_deletes);
  void compare_files();
  void read_new_files();
  void read_keys(std::uint64_t number, const std::vector<bool>* deleted);
  const ContentFile* file_of(std::uint64_t number);
  std::optional<Place> place_in(std::string_view bytes);

  Store& store_;
  const Table& table_;
  const RowKey& key_;
  Head head_;
  Changes changes_;
  /// Those that have been asked for; nothing for one that is no longer live.
  std::map<std::uint64_t, std::optional<ContentFile>> files_;
  std::string value_;
};

}  // namespace detoast::iceberg
