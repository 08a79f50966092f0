#include "connectors/iceberg/sink/new_tables.h"

#include <fmt/core.h>

#include "connectors/iceberg/sink/iceberg_values.h"
#include "connectors/iceberg/sink/progress_table.h"
#include "connectors/iceberg/sink/table_marks.h"
#include "processor/base/joined.h"

namespace detoast::iceberg {
namespace {

// The names of their fields are those that Iceberg's own library gives.
PartitionSpec spec_for(const PartitionRule& rule, const Fields& fields, const std::string& label) {
  constexpr int first_id = 1000;
  PartitionSpec spec;
  for (const auto& [transform, column] : rule.parts) {
    const auto field = std::ranges::find(fields, column, &Field::name);
    if (field == fields.end())
      throw Error(ErrorKind::usage,
                  fmt::format("--partition-by names the column {}, which {} does not have", column, label),
                  "Check its spelling and case");
    const std::string text = transform.text();
    const std::string verb = text.substr(0, text.find('['));
    if (!transform.takes(field->type))
      throw Error(
          ErrorKind::usage,
          fmt::format("--partition-by has {} of {} of {}, which is {}", verb, column, label, type_sql(field->type)),
          "Choose another column or transform");
    std::string name =
        transform.kind == Transform::Kind::identity ? column : column + '_' + (verb == "truncate" ? "trunc" : verb);
    while (transform.kind != Transform::Kind::identity && std::ranges::count(fields, name, &Field::name) > 0)
      name += '_';
    const auto is_time = [](const Transform& one) { return one.kind >= Transform::Kind::year; };
    const auto repeats = [&](const PartitionField& other) {
      return other.name == name || (other.source_id == field->id && is_time(other.transform) && is_time(transform));
    };
    if (std::ranges::any_of(spec.fields, repeats))
      throw Error(ErrorKind::usage, fmt::format("--partition-by divides {} of {} twice in the same way", column, label),
                  "Leave one out");
    spec.fields.push_back({first_id + static_cast<int>(spec.fields.size()), field->id, name, transform, field->type});
  }
  return spec;
}

}  // namespace

Field field_for(const TableSchema& schema, std::size_t column, const LakeOptions& options) {
  const ColumnSchema& source = schema.columns[column];
  if (options.keeps_history && std::ranges::count(history_fields(), source.name, &Field::name) > 0) {
    throw Error(ErrorKind::usage,
                fmt::format("{} has a column {}, and a history has one of that name itself", schema.identity->label,
                            source.name),
                "Rename it in the source, or leave it out with --exclude-column");
  }
  return {.name = source.name,
          .type = options.is_string_column(schema, column) ? Type{Primitive::string} : type_for(source.type)};
}

NewTable new_table_for(const TableSchema& schema, const LakeOptions& options) {
  NewTable table{.properties = usual_properties()};
  for (std::size_t i = 0; i < schema.columns.size(); ++i) table.fields.push_back(field_for(schema, i, options));
  if (options.keeps_history) {
    table.fields.insert(table.fields.end(), history_fields().begin(), history_fields().end());
    table.properties[mode_property] = "history";
  }
  int id = 0;
  for (Field& field : table.fields) field.id = ++id;
  for (Field& field : table.fields) field.element_id = field.type.is_list ? ++id : 0;
  bool can_identify = true;
  for (const std::size_t column :
       schema.has_unique_key() && !options.keeps_history ? schema.key : std::vector<std::size_t>()) {
    Field& field = table.fields[column];
    field.is_required = true;
    table.identifier_ids.push_back(field.id);
    can_identify &=
        !field.type.is_list && field.type.primitive != Primitive::float32 && field.type.primitive != Primitive::float64;
  }
  if (!can_identify)
    table.properties[key_property] =
        joined(std::exchange(table.identifier_ids, {}), " ", [](int one) { return std::to_string(one); });
  if (const PartitionRule* const rule = options.partitioning_of(schema))
    table.spec = spec_for(*rule, table.fields, schema.identity->label);
  return table;
}

std::string partitioning_text(const PartitionSpec& spec, const Fields& fields) {
  return joined(spec.fields, ", ", [&](const PartitionField& part) {
    const auto source = std::ranges::find(fields, part.source_id, &Field::id);
    const std::string column = source == fields.end() ? part.name : source->name;
    const std::string text = part.transform.text();
    return part.transform.kind == Transform::Kind::identity ? column
           : part.transform.size > 0
               ? fmt::format("{}({}, {})", text.substr(0, text.find('[')), part.transform.size, column)
               : fmt::format("{}({})", text, column);
  });
}

}  // namespace detoast::iceberg
