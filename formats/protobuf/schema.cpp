#include "formats/protobuf/schema.h"

#include <fmt/core.h>
#include <google/protobuf/compiler/parser.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/stubs/logging.h>
#include <xxhash.h>

#include <charconv>
#include <map>

#include "detoast/error.h"

namespace detoast::protobuf {
namespace {

namespace pb = google::protobuf;

/// The types that every client of a registry has. Only their fields matter here.
const std::map<std::string, const char*> built_in_files{
    {"confluent/type/decimal.proto",
     "package confluent.type; message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }"},
    {"google/type/date.proto", "package google.type; message Date { int32 year = 1; int32 month = 2; int32 day = 3; }"},
    {"google/type/timeofday.proto",
     "package google.type;"
     "message TimeOfDay { int32 hours = 1; int32 minutes = 2; int32 seconds = 3; int32 nanos = 4; }"},
    // It defines only options.
    {"confluent/meta.proto", ""}};

struct FirstProblem final : pb::io::ErrorCollector, pb::DescriptorPool::ErrorCollector {
  void AddError(int line, int /*column*/, const std::string& /*message*/) override {
    if (text.empty()) text = fmt::format("is not valid Protobuf at line {}", line + 1);
  }
  void AddError(const std::string& /*file*/, const std::string& /*element*/, const pb::Message* /*descriptor*/,
                ErrorLocation /*location*/, const std::string& message) override {
    if (text.empty()) text = fmt::format("is not valid Protobuf: {:.200}", message);
  }
  void AddWarning(int /*line*/, int /*column*/, const std::string& /*message*/) override {}
  void AddWarning(const std::string& /*file*/, const std::string& /*element*/, const pb::Message* /*descriptor*/,
                  ErrorLocation /*location*/, const std::string& /*message*/) override {}
  [[noreturn]] void raise() const {
    throw Error(ErrorKind::input, "it " + (text.empty() ? "is not valid Protobuf" : text));
  }

  std::string text;
};

// The library's parser recurses without a bound.
void check_depth(std::string_view text) {
  pb::io::ArrayInputStream input(text.data(), static_cast<int>(text.size()));
  FirstProblem problem;
  pb::io::Tokenizer tokens(&input, &problem);
  for (int depth = 0; tokens.Next();) {
    if (tokens.current().text == "}") depth = std::max(depth - 1, 0);
    if (tokens.current().text == "{" && ++depth > max_depth)
      throw Error(ErrorKind::input, fmt::format("it is nested more than {} levels deep", max_depth));
  }
  if (!problem.text.empty()) problem.raise();
}

template <class Number>
void read_parameter(const std::string& options, const char* key, Number& number) {
  const std::size_t at = options.find(fmt::format("\"{}\"", key));
  if (at == std::string::npos) return;
  const std::size_t open = options.rfind('{', at) + 1;
  const std::string_view entry = std::string_view(options).substr(open, options.find('}', at) - open);
  if (const std::size_t digits = entry.find_first_of("-0123456789"); digits != std::string::npos)
    std::from_chars(entry.data() + digits, entry.data() + entry.size(), number);
}

Meaning meaning_of(const pb::Descriptor& type) {
  const std::string& name = type.full_name();
  if (type.file()->name() == "google/protobuf/wrappers.proto") return Meaning::wrapper;
  if (name == "google.protobuf.Timestamp") return Meaning::timestamp;
  if (built_in_files.contains(type.file()->name()))
    return type.name() == "Date" ? Meaning::date : type.name() == "Decimal" ? Meaning::decimal : Meaning::time;
  const bool is_entry = name.ends_with("Entry") && type.field_count() == 2 && type.field(0)->name() == "key" &&
                        type.field(1)->name() == "value" && !type.field(0)->is_repeated();
  return is_entry ? Meaning::entry : Meaning::structure;
}

}  // namespace

class SchemaBuilder {
 public:
  explicit SchemaBuilder(Schema& schema) : schema_(schema) {}

  const pb::FileDescriptor& add_file(const std::string& name, std::string_view text) {
    check_depth(text);
    pb::io::ArrayInputStream input(text.data(), static_cast<int>(text.size()));
    FirstProblem problem;
    pb::io::Tokenizer tokens(&input, &problem);
    pb::compiler::Parser parser;
    parser.RecordErrorsTo(&problem);
    pb::FileDescriptorProto file;
    file.set_name(name);
    const pb::LogSilencer silence;
    if (!parser.Parse(&tokens, &file)) problem.raise();
    // As proto2 it is read alike, and may have names that differ only in case or underscores, as columns do.
    const bool is_proto3 = file.syntax() == "proto3";
    file.clear_options();
    file.clear_source_code_info();
    file.clear_service();
    file.clear_extension();
    file.clear_syntax();
    for (pb::EnumDescriptorProto& one : *file.mutable_enum_type()) drop_options(one);
    for (pb::DescriptorProto& message : *file.mutable_message_type())
      take_options(message, file.package().empty() ? "" : file.package() + '.', is_proto3);
    for (const std::string& import : file.dependency()) {
      const auto built_in = built_in_files.find(import);
      if (built_in != built_in_files.end() && pool_.FindFileByName(import) == nullptr)
        add_file(import, std::string("syntax = \"proto3\";") + built_in->second);
    }
    const pb::FileDescriptor* const built = pool_.BuildFileCollectingErrors(file, &problem);
    if (built == nullptr) problem.raise();
    return *built;
  }

  Schema::Definition define(const pb::Descriptor& type) {
    Schema::Definition definition{message_of(type, 1)};
    for (int i = 0; i < type.nested_type_count(); ++i) definition.nested.push_back(define(*type.nested_type(i)));
    return definition;
  }

 private:
  struct Noted {
    bool has_presence = false;
    std::string options;
  };

  static void drop_options(pb::EnumDescriptorProto& type) {
    type.clear_options();
    for (pb::EnumValueDescriptorProto& value : *type.mutable_value()) value.clear_options();
  }

  // Options may be of types that only their author has.
  void take_options(pb::DescriptorProto& message, const std::string& scope, bool is_proto3) {
    const std::string inner = scope + message.name() + '.';
    message.mutable_options()->clear_uninterpreted_option();
    message.clear_extension();
    for (pb::OneofDescriptorProto& choice : *message.mutable_oneof_decl()) choice.clear_options();
    for (pb::FieldDescriptorProto& field : *message.mutable_field()) {
      Noted& noted = noted_[inner + field.name()];
      noted.has_presence = !is_proto3 || field.has_oneof_index();
      for (const pb::UninterpretedOption& option : field.options().uninterpreted_option())
        noted.options += option.aggregate_value();
      field.clear_options();
      field.clear_proto3_optional();
    }
    for (pb::EnumDescriptorProto& one : *message.mutable_enum_type()) drop_options(one);
    for (pb::DescriptorProto& nested : *message.mutable_nested_type()) take_options(nested, inner, is_proto3);
  }

  /// Null for one that is recursive or too deep, or has a group.
  const Message* message_of(const pb::Descriptor& type, int depth) {
    if (const auto known = known_.find(&type); known != known_.end() || depth > max_depth)
      return known == known_.end() ? nullptr : known->second;
    known_[&type] = nullptr;
    Message message{meaning_of(type)};
    for (int i = 0; i < type.field_count(); ++i) {
      const pb::FieldDescriptor& its = *type.field(i);
      const Noted& noted = noted_[its.full_name()];
      Field field{its.name(), static_cast<std::uint32_t>(its.number()), static_cast<Kind>(its.type()),
                  its.is_repeated(), noted.has_presence || its.message_type() != nullptr};
      if (field.kind == Kind::group) return nullptr;
      if (field.kind == Kind::message && (field.message = message_of(*its.message_type(), depth + 1)) == nullptr)
        return nullptr;
      if (field.message != nullptr) message.depth = std::max(message.depth, field.message->depth + 1);
      read_parameter(noted.options, "scale", field.scale);
      read_parameter(noted.options, "precision", field.precision);
      field.signature = signature_of(field);
      message.fields.push_back(std::move(field));
    }
    return message.depth > max_depth ? nullptr : known_[&type] = &schema_.messages_.emplace_back(std::move(message));
  }

  static std::uint64_t signature_of(const Field& field) {
    std::string text = fmt::format("{} {} {}", static_cast<int>(field.kind), field.is_repeated, field.scale);
    for (std::size_t i = 0; field.message != nullptr && i < field.message->fields.size(); ++i) {
      const Field& inner = field.message->fields[i];
      text += fmt::format(" {} {} {}", inner.name, inner.number, inner.signature);
    }
    return XXH3_64bits(text.data(), text.size());
  }

  Schema& schema_;
  pb::DescriptorPool pool_{pb::DescriptorPool::generated_pool()};
  /// By the field's full name.
  std::map<std::string, Noted> noted_;
  std::map<const pb::Descriptor*, const Message*> known_;
};

Schema::Schema(std::string_view text, std::span<const Import> imports) {
  SchemaBuilder builder(*this);
  for (const auto& [name, import] : imports) {
    if (!built_in_files.contains(name) && !name.starts_with("google/protobuf/")) builder.add_file(name, import);
  }
  const pb::FileDescriptor& file = builder.add_file("schema", text);
  for (int i = 0; i < file.message_type_count(); ++i) file_.nested.push_back(builder.define(*file.message_type(i)));
}

const Message& Schema::message(std::span<const std::uint64_t> indexes) const {
  static constexpr std::uint64_t first = 0;
  const Definition* definition = &file_;
  for (const std::uint64_t index : indexes.empty() ? std::span(&first, 1) : indexes) {
    if (index >= definition->nested.size()) throw Error(ErrorKind::input, "it names a message that its schema lacks");
    definition = &definition->nested[index];
  }
  if (definition->message != nullptr) return *definition->message;
  throw Error(ErrorKind::input,
              fmt::format("its message is recursive, has a group, or is nested more than {} levels deep", max_depth));
}

}  // namespace detoast::protobuf
