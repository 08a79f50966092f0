#pragma once

// The store's entries as records of a changelog or the shared topic. docs/state-format.md describes them.

#include <optional>
#include <string>
#include <string_view>

#include "connectors/kafka/client/producer.h"
#include "processor/model/store.h"

namespace detoast::kafka {

/// The second byte of a record's key. The first is the format's version.
enum class RecordKind : char { record = 'r', value = 'v', forget = 'f' };

/// A record's key.
struct StateKey {
  /// Throws for a record that this version of detoast did not write.
  static StateKey of(const Message& message);
  std::string bytes() const;

  RecordKind kind;
  /// The entry's key, without its scope.
  std::string_view local;
};

/// Sends one change to the store. `record` gives the partition, and whatever else is not the change itself.
void send_change(Producer& producer, const Destination& topic, KeySpace key_space,
                 const Changes::Entries::value_type& change, Outgoing record);
/// Adds the change that a record holds to `changes`, and returns its key.
std::string stage_change(const Message& message, std::string_view scope, Changes& changes);

}  // namespace detoast::kafka
