#include <arrow/memory_pool.h>
#include <parquet/column_reader.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include "connectors/iceberg/parquet/arrow_errors.h"
#include "connectors/iceberg/parquet/parquet_files.h"

namespace detoast::iceberg {
namespace {

/// One field in one row group.
class ColumnCursor {
 public:
  virtual ~ColumnCursor() = default;
  virtual void skip(std::int64_t rows) = 0;
  virtual Stored next() = 0;
};

template <class DataType>
class TypedCursor final : public ColumnCursor {
 public:
  TypedCursor(std::shared_ptr<parquet::ColumnReader> column, const Type& type)
      : column_(std::static_pointer_cast<parquet::TypedColumnReader<DataType>>(std::move(column))),
        type_(type),
        present_(column_->descr()->max_definition_level()),
        in_list_(present_ - (column_->descr()->schema_node()->is_optional() ? 1 : 0)) {}

  void skip(std::int64_t rows) override {
    for (; rows > 0 && (type_.is_list || level_ < levels_); --rows) next();
    if (rows > 0) column_->Skip(rows);
  }

  Stored next() override {
    if (!has_level()) throw parquet::ParquetException("a column has too few values");
    if (!type_.is_list) return take();
    if (const int definition = definitions_[level_]; definition < in_list_) {
      ++level_;
      return definition == in_list_ - 1 ? Stored("") : std::nullopt;
    }
    list_.clear();
    do put_element(list_, take());
    while (has_level() && repetitions_[level_] != 0);
    return list_;
  }

 private:
  static constexpr std::size_t batch = 256;

  bool has_level() {
    if (level_ < levels_) return true;
    std::int64_t values = 0;
    level_ = value_ = 0;
    levels_ = static_cast<std::size_t>(
        column_->ReadBatch(batch, definitions_.data(), repetitions_.data(), values_.data(), &values));
    return levels_ > 0;
  }

  Stored take() {
    if (definitions_[level_++] < present_) return std::nullopt;
    const auto& value = values_[value_++];
    const bool is_decimal = type_.primitive == Primitive::decimal;
    scratch_.clear();
    if constexpr (std::is_same_v<DataType, parquet::BooleanType>) {
      scratch_ += static_cast<char>(value);
    } else if constexpr (std::is_integral_v<typename DataType::c_type>) {
      is_decimal ? put_unscaled(scratch_, value) : put_long(scratch_, value);
    } else if constexpr (std::is_floating_point_v<typename DataType::c_type>) {
      put_double(scratch_, value);
    } else {
      auto size = static_cast<std::size_t>(column_->descr()->type_length());
      if constexpr (std::is_same_v<DataType, parquet::ByteArrayType>) size = value.len;
      const std::string_view bytes(reinterpret_cast<const char*>(value.ptr), size);
      if (!is_decimal) return bytes;
      put_twos_complement(scratch_, bytes);
    }
    return scratch_;
  }

  std::shared_ptr<parquet::TypedColumnReader<DataType>> column_;
  Type type_;
  /// The definition levels of a value, and of a list's element that is NULL.
  int present_, in_list_;
  std::array<std::int16_t, batch> definitions_{}, repetitions_{};
  std::array<typename DataType::c_type, batch> values_{};
  std::size_t levels_ = 0, level_ = 0, value_ = 0;
  std::string scratch_, list_;
};

bool can_hold(const parquet::ColumnDescriptor& column, const Type& type) {
  using enum Primitive;
  using Physical = parquet::Type;
  const parquet::LogicalType& logical = *column.logical_type();
  const Physical::type physical = column.physical_type();
  if (column.max_repetition_level() != (type.is_list ? 1 : 0)) return false;
  switch (type.primitive) {
    case boolean:
      return physical == Physical::BOOLEAN;
    case int32:
    case date:
      return physical == Physical::INT32;
    case int64:
      return physical == Physical::INT32 || physical == Physical::INT64;
    case float32:
    case float64:
      return physical == Physical::FLOAT || physical == Physical::DOUBLE;
    case decimal:
      return logical.is_decimal() && column.type_scale() == type.scale;
    case time:
    case timestamp:
    case timestamptz:
      return physical == Physical::INT64 && logical.ToString().find("microseconds") != std::string::npos;
    case uuid:
      return physical == Physical::FIXED_LEN_BYTE_ARRAY && column.type_length() == 16;
    default:
      return physical == Physical::BYTE_ARRAY;
  }
}

std::unique_ptr<ColumnCursor> open_cursor(std::shared_ptr<parquet::ColumnReader> column, const Type& type) {
  switch (column->type()) {
    case parquet::Type::BOOLEAN:
      return std::make_unique<TypedCursor<parquet::BooleanType>>(std::move(column), type);
    case parquet::Type::INT32:
      return std::make_unique<TypedCursor<parquet::Int32Type>>(std::move(column), type);
    case parquet::Type::INT64:
      return std::make_unique<TypedCursor<parquet::Int64Type>>(std::move(column), type);
    case parquet::Type::FLOAT:
      return std::make_unique<TypedCursor<parquet::FloatType>>(std::move(column), type);
    case parquet::Type::DOUBLE:
      return std::make_unique<TypedCursor<parquet::DoubleType>>(std::move(column), type);
    case parquet::Type::BYTE_ARRAY:
      return std::make_unique<TypedCursor<parquet::ByteArrayType>>(std::move(column), type);
    default:
      return std::make_unique<TypedCursor<parquet::FLBAType>>(std::move(column), type);
  }
}

class ArrowReader final : public ParquetReader {
 public:
  ArrowReader(std::shared_ptr<arrow::io::RandomAccessFile> input, std::string path, const Fields& fields)
      : path_(std::move(path)), row_(fields.size()) {
    parquet::ReaderProperties properties(arrow::system_memory_pool());
    properties.enable_buffered_stream();
    properties.set_buffer_size(std::max<std::int64_t>((std::int64_t{2} << 20U) / (std::ssize(fields) + 1), 16384));
    file_ = parquet::ParquetFileReader::Open(std::move(input), properties);
    const parquet::SchemaDescriptor& schema = *file_->metadata()->schema();
    for (int i = 0; i < schema.num_columns(); ++i) {
      const int id = schema.GetColumnRoot(i)->field_id();
      if (id < 0) throw parquet::ParquetException("its columns have no field ids. Have its engine rewrite it");
      const auto field = std::ranges::find(fields, id, &Field::id);
      if (field == fields.end()) continue;
      if (!can_hold(*schema.Column(i), field->type))
        throw parquet::ParquetException("it has " + field->name + " in an unknown form");
      columns_.push_back({i, static_cast<std::size_t>(field - fields.begin()), field->type});
    }
    for (int i = 0; i < file_->metadata()->num_row_groups(); ++i)
      group_starts_.push_back(group_starts_.back() + file_->metadata()->RowGroup(i)->num_rows());
  }

  std::int64_t rows() const override { return group_starts_.back(); }

  Row read(std::int64_t ordinal) override {
    return on_file(path_, [&] {
      if (ordinal < next_ || ordinal >= group_end_) open_group(ordinal);
      for (Column& column : columns_) {
        if (ordinal > next_) column.cursor->skip(ordinal - next_);
        row_[column.field] = column.cursor->next();
      }
      next_ = ordinal + 1;
      return Row(row_);
    });
  }

 private:
  struct Column {
    int index;
    std::size_t field;
    Type type;
    std::unique_ptr<ColumnCursor> cursor;
  };

  void open_group(std::int64_t ordinal) {
    if (ordinal < 0 || ordinal >= rows()) throw parquet::ParquetException("it has fewer rows than its table says");
    const auto end = std::ranges::upper_bound(group_starts_, ordinal);
    group_ = file_->RowGroup(static_cast<int>(end - group_starts_.begin() - 1));
    for (Column& column : columns_) column.cursor = open_cursor(group_->Column(column.index), column.type);
    next_ = *(end - 1);
    group_end_ = *end;
  }

  std::string path_;
  std::unique_ptr<parquet::ParquetFileReader> file_;
  std::shared_ptr<parquet::RowGroupReader> group_;
  std::vector<Column> columns_;
  std::vector<std::int64_t> group_starts_{0};
  std::int64_t next_ = 0, group_end_ = 0;
  std::vector<Stored> row_;
};

}  // namespace

std::unique_ptr<ParquetReader> read_parquet(std::shared_ptr<arrow::io::RandomAccessFile> input, const std::string& path,
                                            const Fields& fields) {
  return std::make_unique<ArrowReader>(std::move(input), path, fields);
}

}  // namespace detoast::iceberg
