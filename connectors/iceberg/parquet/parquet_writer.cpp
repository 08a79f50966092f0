#include <arrow/memory_pool.h>
#include <parquet/column_writer.h>
#include <parquet/file_writer.h>
#include <parquet/metadata.h>

#include <atomic>
#include <future>

#include "connectors/iceberg/parquet/arrow_errors.h"
#include "connectors/iceberg/parquet/parquet_files.h"

namespace detoast::iceberg {
namespace {

using parquet::LogicalType;
using parquet::Repetition;
using parquet::schema::GroupNode;
using parquet::schema::NodePtr;
using Physical = parquet::Type;

constexpr std::size_t batch_rows = 4096;
constexpr std::size_t batch_bytes = std::size_t{256} << 10U;

// As the appendix of Iceberg's specification has them.
NodePtr leaf_of(const std::string& name, int id, const Type& type, bool is_required) {
  const auto leaf = [&](Physical::type physical, std::shared_ptr<const LogicalType> logical = LogicalType::None(),
                        int length = -1) {
    return parquet::schema::PrimitiveNode::Make(name, is_required ? Repetition::REQUIRED : Repetition::OPTIONAL,
                                                std::move(logical), physical, length, id);
  };
  switch (type.primitive) {
    case Primitive::boolean:
      return leaf(Physical::BOOLEAN);
    case Primitive::int32:
      return leaf(Physical::INT32);
    case Primitive::int64:
      return leaf(Physical::INT64);
    case Primitive::float32:
      return leaf(Physical::FLOAT);
    case Primitive::float64:
      return leaf(Physical::DOUBLE);
    case Primitive::decimal:
      if (type.precision <= 18)
        return leaf(type.precision <= 9 ? Physical::INT32 : Physical::INT64,
                    LogicalType::Decimal(type.precision, type.scale));
      return leaf(Physical::FIXED_LEN_BYTE_ARRAY, LogicalType::Decimal(type.precision, type.scale),
                  static_cast<int>(type.decimal_bytes()));
    case Primitive::date:
      return leaf(Physical::INT32, LogicalType::Date());
    case Primitive::time:
      return leaf(Physical::INT64, LogicalType::Time(false, LogicalType::TimeUnit::MICROS));
    case Primitive::timestamp:
    case Primitive::timestamptz:
      return leaf(Physical::INT64,
                  LogicalType::Timestamp(type.primitive == Primitive::timestamptz, LogicalType::TimeUnit::MICROS));
    case Primitive::string:
      return leaf(Physical::BYTE_ARRAY, LogicalType::String());
    case Primitive::uuid:
      return leaf(Physical::FIXED_LEN_BYTE_ARRAY, LogicalType::UUID(), 16);
    default:
      return leaf(Physical::BYTE_ARRAY);
  }
}

NodePtr node_of(const Field& field) {
  if (!field.type.is_list) return leaf_of(field.name, field.id, field.type, field.is_required);
  const NodePtr list = GroupNode::Make("list", Repetition::REPEATED,
                                       {leaf_of("element", field.element_id, field.type, field.is_element_required)});
  return GroupNode::Make(field.name, field.is_required ? Repetition::REQUIRED : Repetition::OPTIONAL, {list},
                         LogicalType::List(), field.id);
}

/// The values of one field that have yet to go to its column.
class ColumnBatch {
 public:
  explicit ColumnBatch(Field field) : field_(std::move(field)) {}

  void add(const Stored& value) {
    if (!value && field_.is_required)
      throw Error(ErrorKind::failed, "the required column " + field_.name + " would be NULL");
    const int present = field_.is_required ? 0 : 1;
    if (!value || !field_.type.is_list) return add_level(value ? present : 0, 0, value);
    if (value->empty()) add_level(present, 0, {});
    for (std::string_view list = *value; !list.empty();) {
      const bool is_first = list.size() == value->size();
      const Stored element = take_element(list);
      add_level(present + (element && !field_.is_element_required ? 2 : 1), is_first ? 0 : 1, element);
    }
  }

  void write(parquet::ColumnWriter& column) {
    const bool is_decimal = field_.type.primitive == Primitive::decimal;
    const auto whole = [&](std::string_view value) {
      return is_decimal ? static_cast<std::int64_t>(unscaled_of(value)) : long_of(value);
    };
    const auto start_of = [](std::string_view value) { return reinterpret_cast<const std::uint8_t*>(value.data()); };
    switch (column.type()) {
      case Physical::BOOLEAN:
        return write<parquet::BooleanType>(column, [](std::string_view value) { return value[0] != 0; });
      case Physical::INT32:
        return write<parquet::Int32Type>(column, whole);
      case Physical::INT64:
        return write<parquet::Int64Type>(column, whole);
      case Physical::FLOAT:
        return write<parquet::FloatType>(column, double_of);
      case Physical::DOUBLE:
        return write<parquet::DoubleType>(column, double_of);
      case Physical::FIXED_LEN_BYTE_ARRAY:
        // A decimal's last bytes are its two's complement, once the sign is flipped back.
        for (std::size_t at = 0; is_decimal && at < bytes_.size(); at += 16)
          bytes_[at] = static_cast<char>(bytes_[at] ^ 0x80);
        return write<parquet::FLBAType>(column, [&](std::string_view value) {
          return parquet::FLBA(start_of(value) + 16 - column.descr()->type_length());
        });
      default:
        return write<parquet::ByteArrayType>(column, [&](std::string_view value) {
          return parquet::ByteArray(static_cast<std::uint32_t>(value.size()), start_of(value));
        });
    }
  }

 private:
  void add_level(int definition, int repetition, const Stored& value) {
    definitions_.push_back(static_cast<std::int16_t>(definition));
    if (field_.type.is_list) repetitions_.push_back(static_cast<std::int16_t>(repetition));
    if (value) ends_.push_back((bytes_ += *value).size());
  }

  template <class DataType, class Convert>
  void write(parquet::ColumnWriter& column, const Convert& convert) {
    using Value = DataType::c_type;
    const auto values = std::make_unique<Value[]>(ends_.size());
    for (std::size_t i = 0, start = 0; i < ends_.size(); start = ends_[i++])
      values[i] = static_cast<Value>(convert(std::string_view(bytes_).substr(start, ends_[i] - start)));
    static_cast<parquet::TypedColumnWriter<DataType>&>(column).WriteBatch(std::ssize(definitions_), definitions_.data(),
                                                                          repetitions_.data(), values.get());
    definitions_.clear();
    repetitions_.clear();
    ends_.clear();
    bytes_.capacity() > 2 * batch_bytes ? std::string().swap(bytes_) : bytes_.clear();
  }

  Field field_;
  std::vector<std::int16_t> definitions_, repetitions_;
  std::string bytes_;
  std::vector<std::size_t> ends_;
};

/// It encodes and compresses one batch on another thread, while it takes the rows of the next.
class ArrowWriter final : public ParquetWriter {
 public:
  ArrowWriter(std::shared_ptr<arrow::io::OutputStream> output, std::string path, const Fields& fields,
              std::size_t group_bytes)
      : output_(std::move(output)),
        path_(std::move(path)),
        group_bytes_(group_bytes),
        columns_(fields.begin(), fields.end()),
        written_columns_(columns_) {
    parquet::schema::NodeVector nodes;
    for (const Field& field : fields) nodes.push_back(node_of(field));
    parquet::WriterProperties::Builder properties;
    properties.memory_pool(arrow::system_memory_pool())->compression(parquet::Compression::ZSTD)->compression_level(1);
    properties.data_pagesize(batch_bytes)->dictionary_pagesize_limit(batch_bytes);
    file_ = parquet::ParquetFileWriter::Open(
        output_, std::static_pointer_cast<GroupNode>(GroupNode::Make("table", Repetition::REQUIRED, nodes)),
        properties.build());
  }
  ArrowWriter(const ArrowWriter&) = delete;
  ArrowWriter& operator=(const ArrowWriter&) = delete;
  ~ArrowWriter() override {
    if (writing_.valid()) writing_.wait();
    if (!output_->closed()) static_cast<void>(output_->Abort());
  }

  void add(Row row) override {
    for (std::size_t i = 0; i < row.size(); ++i) {
      columns_[i].add(row[i]);
      waiting_bytes_ += row[i].value_or("").size() + 2;
    }
    if (++waiting_rows_ >= batch_rows || waiting_bytes_ >= batch_bytes)
      on_file(path_, [&] { begin_batch(std::launch::async); });
  }

  std::int64_t size_bytes() const override { return size_bytes_; }

  Result close() override {
    return on_file(path_, [&] {
      if (waiting_rows_ > 0) begin_batch(std::launch::deferred);
      if (writing_.valid()) writing_.get();
      file_->Close();
      Result result{.size_bytes = value_of(output_->Tell()), .field_bytes = std::vector<std::int64_t>(columns_.size())};
      expect_ok(output_->Close());
      for (int i = 0; i < file_->metadata()->num_row_groups(); ++i) {
        const std::unique_ptr<parquet::RowGroupMetaData> group = file_->metadata()->RowGroup(i);
        result.group_offsets.push_back(group->file_offset());
        for (int column = 0; column < group->num_columns(); ++column)
          result.field_bytes[static_cast<std::size_t>(column)] += group->ColumnChunk(column)->total_compressed_size();
      }
      return result;
    });
  }

 private:
  void begin_batch(std::launch how) {
    if (writing_.valid()) writing_.get();
    columns_.swap(written_columns_);
    waiting_rows_ = 0;
    writing_ = std::async(how, &ArrowWriter::write_batch, this, std::exchange(waiting_bytes_, 0));
  }

  void write_batch(std::size_t bytes) {
    if (group_ == nullptr) group_ = file_->AppendBufferedRowGroup();
    for (std::size_t i = 0; i < written_columns_.size(); ++i)
      written_columns_[i].write(*group_->column(static_cast<int>(i)));
    grouped_bytes_ += bytes;
    if (grouped_bytes_ < group_bytes_) return;
    std::exchange(group_, nullptr)->Close();
    grouped_bytes_ = 0;
    size_bytes_ = value_of(output_->Tell());
  }

  std::shared_ptr<arrow::io::OutputStream> output_;
  std::string path_;
  std::size_t group_bytes_;
  std::vector<ColumnBatch> columns_, written_columns_;
  std::unique_ptr<parquet::ParquetFileWriter> file_;
  parquet::RowGroupWriter* group_ = nullptr;
  std::size_t waiting_rows_ = 0, waiting_bytes_ = 0, grouped_bytes_ = 0;
  std::atomic<std::int64_t> size_bytes_ = 0;
  std::future<void> writing_;
};

}  // namespace

std::unique_ptr<ParquetWriter> write_parquet(std::shared_ptr<arrow::io::OutputStream> output, const std::string& path,
                                             const Fields& fields, std::size_t group_bytes) {
  return std::make_unique<ArrowWriter>(std::move(output), path, fields, group_bytes);
}

}  // namespace detoast::iceberg
