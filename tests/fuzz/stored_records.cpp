// The input is tried as each kind of stored record. What is read must be written so that it reads the same.

#include "connectors/kafka/relay/bookmark.h"
#include "connectors/kafka/tables/partition_note.h"
#include "connectors/kit/backfill/backfill.h"
#include "connectors/kit/tables/copy_record.h"
#include "connectors/postgres/capture/copy_note.h"
#include "connectors/postgres/capture/landmark.h"
#include "connectors/postgres/capture/origin.h"
#include "connectors/postgres/capture/table_watch.h"
#include "processor/stage/state/row_record.h"
#include "processor/stage/state/table_record.h"
#include "tests/fuzz/fuzz.h"

namespace detoast {
namespace {

template <class Record>
std::string rewritten(std::string_view bytes) {
  if constexpr (requires { Record::parse(bytes); }) {
    return Record::parse(bytes).serialize();
  } else {
    ByteReader reader(bytes, "a record");
    Record record;
    record.read(reader);
    std::string out;
    record.append_to(out);
    return out;
  }
}

template <class... Records>
void require_round_trips(std::string_view input) {
  for (const auto rewrite : {rewritten<Records>...}) {
    std::string once;
    if (accepts([&] { once = rewrite(input); })) require(accepts([&] { require(rewrite(once) == once); }));
  }
}

}  // namespace

void fuzz(std::string_view input) {
  require_round_trips<RowRecord, TableRecord, ColumnList, postgres::TableNote, postgres::Origin, postgres::Landmark,
                      postgres::CopyNote, CopyRecord>(input);
  std::string note;
  if (accepts([&] { kafka::PartitionNote::parse(input).serialize(note); }))
    require(accepts([&] { kafka::PartitionNote::parse(note); }));
  accepts([&] { Backfill::load({{"backfill t", std::string(input)}}, "t"); });
  if (const std::optional<kafka::Bookmark> bookmark = kafka::Bookmark::parse(input)) {
    require(kafka::Bookmark::parse(bookmark->text()).value().text() == bookmark->text());
  }
}

}  // namespace detoast
