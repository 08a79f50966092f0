#include "connectors/kit/connector.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "processor/base/joined.h"

namespace detoast {
namespace {

bool is_surely_a_path(const std::string& address) {
  return address.starts_with("./") || access(address.c_str(), F_OK) == 0;
}

bool is_host_and_port(const std::string& address) {
  const std::size_t colon = address.rfind(':');
  const bool ends_in_port = colon != std::string::npos && colon + 1 < address.size() &&
                            address.find_first_not_of("0123456789", colon + 1) == std::string::npos;
  return ends_in_port && address.find('/') == std::string::npos && !is_surely_a_path(address);
}

template <class Part>
std::vector<const Part*> parts_of(const std::vector<Connector>& all, std::optional<Part> Connector::* part) {
  std::vector<const Part*> parts;
  for (const Connector& connector : all) {
    if (const std::optional<Part>& its = connector.*part) parts.push_back(&*its);
  }
  return parts;
}

template <class Type>
const Type* with_url(const std::vector<const Type*>& types, const std::string& address) {
  for (const Type* type : types) {
    for (const std::string& scheme : type->schemes) {
      if (address.starts_with(scheme + "://")) return type;
    }
  }
  return nullptr;
}

template <class Type>
const Type& without_schemes(const std::vector<const Type*>& types) {
  const auto found = std::ranges::find_if(types, [](const Type* type) { return type->schemes.empty(); });
  if (found == types.end()) throw std::logic_error("no connector takes an address that is no URL");
  return **found;
}

bool has_option(const SinkType& sink, std::string_view name) {
  const auto is_named = [&](const Option& option) { return option.name == name; };
  return std::ranges::any_of(sink.access_options, is_named) || std::ranges::any_of(sink.options, is_named);
}

/// Such as "a, b or c".
std::string alternatives(std::vector<std::string> texts) {
  if (texts.size() < 2) return joined(texts, "");
  const std::string last = texts.back();
  texts.pop_back();
  return joined(texts, ", ") + " or " + last;
}

}  // namespace

bool is_libpq_string(const std::string& address) {
  const auto has = [&](std::string_view part) { return address.find(part) != std::string::npos; };
  return (has("dbname=") || has("host=") || has("password=") || has("service=")) && !is_surely_a_path(address);
}

std::vector<const SourceType*> Connectors::sources() const { return parts_of(all_, &Connector::source); }
std::vector<const SinkType*> Connectors::sinks() const { return parts_of(all_, &Connector::sink); }

const SourceType& Connectors::source_for(const std::string& address) const {
  const SourceType* const named = with_url(sources(), address);
  return named != nullptr ? *named : without_schemes(sources());
}

const SinkType* Connectors::sink_with_url(const std::string& address) const { return with_url(sinks(), address); }

const SinkType& Connectors::sink_for(const std::string& address) const {
  if (const SinkType* named = sink_with_url(address)) return *named;
  if (address.find("://") != std::string::npos)
    throw Error(ErrorKind::usage, "--sink is a URL of an unknown kind", "Give it " + sink_forms());
  const std::size_t colon = address.find(':');
  const bool lacks_slashes = colon != std::string::npos && sink_with_url(address.substr(0, colon) + "://") != nullptr;
  if (lacks_slashes || is_libpq_string(address) || is_host_and_port(address)) {
    throw Error(ErrorKind::usage, "--sink looks like a server's address, but would be taken for a file",
                fmt::format("Write it as {}. For a file of that name, put ./ before it", sink_forms(true)));
  }
  return without_schemes(sinks());
}

const PipelineType* Connectors::pipeline_type(std::string_view pipeline) const {
  for (const PipelineType* type : parts_of(all_, &Connector::pipeline)) {
    if (pipeline.starts_with(type->prefix)) return type;
  }
  return nullptr;
}

std::string Connectors::sink_forms(bool only_urls) const {
  std::vector<std::string> forms;
  for (const SinkType* sink : sinks()) {
    if (!only_urls || !sink->schemes.empty()) forms.emplace_back(sink->address_form);
  }
  return alternatives(forms);
}

std::vector<Option> Connectors::sink_options(std::vector<Option> SinkType::* which) const {
  std::vector<Option> options;
  for (const SinkType* sink : sinks()) {
    for (const Option& option : sink->*which) {
      const auto is_same = [&](const Option& other) { return std::string_view(other.name) == option.name; };
      if (std::ranges::none_of(options, is_same)) options.push_back(option);
    }
  }
  return options;
}

std::vector<Option> Connectors::table_sink_options(std::vector<Option> SinkType::* which) const {
  std::vector<Option> options = sink_options(which);
  std::erase_if(options, [&](const Option& option) {
    return std::ranges::none_of(
        sinks(), [&](const SinkType* sink) { return sink->dialect != nullptr && has_option(*sink, option.name); });
  });
  return options;
}

const SinkType& Connectors::table_sink_for(const std::string& address) const {
  if (const SinkType* named = sink_with_url(address); named != nullptr && named->dialect != nullptr) return *named;
  std::vector<std::string> forms;
  for (const SinkType* sink : sinks()) {
    if (sink->dialect != nullptr) forms.emplace_back(sink->address_form);
  }
  throw Error(ErrorKind::usage, "--sink is not the URL of a table sink, which this command needs",
              "Give it " + alternatives(forms));
}

void Connectors::check_sink_options(const SinkType& sink, const Arguments& arguments) const {
  const auto need = [&](const std::string& option, const auto& is_fit, std::string_view why = {}) {
    if (!arguments.has(option) || is_fit(sink)) return;
    std::vector<std::string> titles;
    for (const SinkType* other : sinks()) {
      if (is_fit(*other)) titles.emplace_back(other->title);
    }
    throw Error(ErrorKind::usage,
                fmt::format("--{} needs {} {} sink{}", option, titles.at(0).find_first_of("AI") == 0 ? "an" : "a",
                            alternatives(titles), why),
                "Leave it out, or change --sink");
  };
  const auto need_owner = [&](const std::vector<Option>& options) {
    for (const Option& option : options)
      need(option.name, [&](const SinkType& type) { return has_option(type, option.name); });
  };
  // check also takes these for relay's topics.
  if (!arguments.has("brokers") && !arguments.has("topic")) {
    for (const SinkType* other : sinks()) need_owner(other->access_options);
    need("schema-registry", [](const SinkType& type) { return type.traits.takes_binary; });
  }
  for (const SinkType* other : sinks()) need_owner(other->options);
  need("schemas", [](const SinkType& type) { return type.traits.takes_records; }, ", which takes events");
  need("offload", [](const SinkType& type) { return type.traits.takes_records; }, ", which takes events");
  const bool polls = arguments.has("poll");
  need(
      "standby",
      [&](const SinkType& type) { return polls || type.traits.stores_position || type.traits.names_messages; },
      ", with which another process can take over");
  need("outbox", [](const SinkType& type) { return !type.traits.applies_to_rows; }, ", which takes messages");
}

}  // namespace detoast
