#pragma once

#include "connectors/iceberg/catalog/storage.h"
#include "processor/model/table_pattern.h"

namespace detoast::iceberg {

/// A table as it was when it was loaded. The schema of its name is its namespace, with dots between the levels.
struct Table {
  std::string label() const { return label_of(name); }
  /// URLs for new files.
  std::string data_url(std::string_view suffix) const { return url_in("write.data.path", "/data", suffix); }
  std::string metadata_url(std::string_view suffix) const { return url_in("write.metadata.path", "/metadata", suffix); }

  /// For new files that no snapshot has come to name.
  template <class Files>
  void discard(const Files& files) const {
    for (const auto& file : files) storage.discard(file.path);
  }

  QualifiedName name;
  TableMetadata metadata;
  Storage storage;

 private:
  std::string url_in(const std::string& property, const char* usual, std::string_view suffix) const {
    const std::string folder =
        metadata.properties.contains(property) ? metadata.property(property) : metadata.location + usual;
    return folder + (folder.ends_with('/') ? "" : "/") + random_uuid().append(suffix);
  }
};

/// The ids of the top-level fields count from one, and those of the lists' elements follow, as catalogs number them.
struct NewTable {
  Json schema() const;

  Fields fields;
  std::vector<int> identifier_ids;
  PartitionSpec spec;
  Properties properties;
};

/// An outage throws ErrorKind::transient. A change may then have been made or not.
class Catalog {
 public:
  virtual ~Catalog() = default;

  virtual std::optional<Table> load(const QualifiedName& name, Snapshots which) = 0;
  /// Also creates its namespace. It does nothing if the table exists.
  virtual void create(const QualifiedName& name, const NewTable& table) = 0;
  /// Nothing if the table is no longer as the update requires.
  virtual std::optional<Table> commit(const Table& table, const TableUpdate& update) = 0;
  virtual void drop(const QualifiedName& name) = 0;
  virtual bool can_rename() const { return true; }
  virtual void rename(const QualifiedName& from, const QualifiedName& to) = 0;
  /// Does what a writer that has crashed may have left undone after a commit.
  virtual void mend(const QualifiedName& /*name*/) {}
  /// Throws if it can be told that no table could be created.
  virtual void check_writable() {}

  std::optional<Table> load(const QualifiedName& name) { return load(name, Snapshots::named); }
};

/// For the URL of a sink, and the values of --iceberg-property.
std::unique_ptr<Catalog> open_catalog(const std::string& url, const Properties& properties);
std::unique_ptr<Catalog> open_folder_catalog(const std::filesystem::path& folder);
std::unique_ptr<Catalog> open_rest_catalog(const std::string& url, const Properties& properties);

/// The levels of a namespace.
std::vector<std::string> levels_of(const std::string& name_space);

/// As TableMetadata::parse(), with the table's name in each error.
Table table_of(const QualifiedName& name, const Json& metadata, Snapshots which, const Properties& properties);

}  // namespace detoast::iceberg
