#include "formats/registry/registry.h"

#include <fmt/core.h>

#include "processor/base/log.h"

namespace detoast::registry {
namespace {

// Of their texts. Parsed, they take about three times as much.
constexpr std::size_t max_cached_bytes = std::size_t{8} << 20U;
constexpr std::size_t entry_bytes = 256;
constexpr std::size_t max_failures = 1000;
constexpr std::chrono::seconds failure_lifetime{5};

std::string subject_of(std::string_view topic, Side side) {
  return fmt::format("{}-{}", topic, side == Side::key ? "key" : "value");
}

}  // namespace

template <class Call>
auto Registry::remembering_failure(const std::string& question, const Call& call) {
  const auto found = failures_.find(question);
  if (found != failures_.end() && std::chrono::steady_clock::now() < found->second.until)
    throw Error(found->second.error);
  try {
    return call();
  } catch (const Error& error) {
    if (failures_.size() >= max_failures) failures_.clear();
    if (error.kind() == ErrorKind::input)
      failures_.insert_or_assign(question, Failure{error, std::chrono::steady_clock::now() + failure_lifetime});
    throw;
  }
}

// Records keep the schemas that they use alive.
void Registry::make_room(std::size_t bytes) {
  if ((cached_bytes_ += bytes + entry_bytes) <= max_cached_bytes) return;
  known_.clear();
  added_.clear();
  cached_bytes_ = bytes;
}

std::shared_ptr<KnownSchema> Registry::fetch(SchemaId id, const std::string& subject) {
  auto schema = std::make_shared<KnownSchema>();
  schema->id = id;
  schema->source = api_.fetch(id, subject);
  if (schema->source.encrypts) {
    log::warn_once(
        fmt::format("a rule encrypts fields of {}, so a marker in one of those cannot be seen, and passes as "
                    "a value. Give the table REPLICA IDENTITY FULL",
                    subject));
  }
  std::size_t bytes = schema->source.text.size();
  if (schema->source.format != SchemaFormat::json) {
    try {
      const std::vector<Reference> references = api_.fetch_references(schema->source);
      std::vector<std::string> texts;
      for (const auto& [name, text] : references) bytes += texts.emplace_back(text).size();
      if (schema->source.format == SchemaFormat::avro) {
        schema->layout.emplace(schema->avro.emplace(schema->source.text, texts).root());
      } else {
        schema->protobuf.emplace(schema->source.text, references);
      }
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::input) throw;
      throw Error(ErrorKind::input, fmt::format("{} cannot be used: {}", to_string(id), error.what()));
    }
  }
  make_room(bytes);
  return schema;
}

const std::shared_ptr<KnownSchema>& Registry::find(SchemaId id, std::string_view topic, Side side) {
  if (const auto found = known_.find(std::tuple(id, side, topic)); found != known_.end()) return found->second;
  const std::string subject = subject_of(topic, side);
  std::shared_ptr<KnownSchema> schema =
      remembering_failure(to_string(id) + subject, [&] { return fetch(id, subject); });
  return known_[{id, side, std::string(topic)}] = std::move(schema);
}

void Registry::publish(KnownSchema& schema, std::string_view topic, Side side) {
  auto& topics = schema.topics.at(static_cast<std::size_t>(side));
  if (topics.contains(topic) || !api_.registers()) return;
  const std::string subject = subject_of(topic, side);
  remembering_failure(subject + to_string(schema.id), [&] {
    const std::uint64_t id = api_.add(subject, schema.source);
    if (schema.id.numbering != SchemaId::Numbering::confluent || id == schema.id.number) return;
    throw Error(
        ErrorKind::input,
        fmt::format("the registry gives {} the id {} under the subject {}", to_string(schema.id), id, subject),
        "Import it there under its own id, name its context with --schema-registry-context, or give --no-register");
  });
  topics.emplace(topic);
}

std::uint32_t Registry::add(std::string_view topic, Side side, const SchemaText& schema) {
  const std::string subject = subject_of(topic, side);
  const std::string entry = subject + ' ' + schema.text;
  if (const auto found = added_.find(entry); found != added_.end()) return found->second;
  const std::string question = fmt::format("{} {}", subject, std::hash<std::string>{}(schema.text));
  const auto id = static_cast<std::uint32_t>(remembering_failure(question, [&] { return api_.add(subject, schema); }));
  log::info(fmt::format("the schema of {} has the id {}", subject, id));
  make_room(entry.size());
  return added_[entry] = id;
}

}  // namespace detoast::registry
