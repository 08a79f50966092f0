#include <fmt/core.h>

#include "formats/debezium/settings/setting_groups.h"

namespace detoast {
namespace {

using Format = ConverterOptions::Format;

/// Reads the settings of the converter of keys, of values or of headers.
class ConverterReader {
 public:
  ConverterReader(JudgedSettings& settings, const std::string& side, CaptureSettings& capture)
      : settings_(settings), name_(side + ".converter"), prefix_(name_ + '.'), capture_(capture) {}

  void read(ConverterOptions& converter) {
    const bool is_header = converter.format == Format::header;
    const bool is_connector = capture_.events.follows_connector;
    const std::string type = settings_.text(name_);
    if (type.empty()) {
      if (is_connector && !is_header) assume_default(converter);
      settings_.ignore("*", "Connect reads it only beside " + name_, prefix_);
    } else if (type == "org.apache.kafka.connect.json.JsonConverter" || type == "JsonConverter") {
      converter = {Format::json, flag("schemas.enable", true),
                   settings_.choice(prefix_ + "decimal.format", {"base64", "numeric"}) == 1,
                   flag("replace.null.with.default", is_connector)};
      settings_.ignore("*", "it changes nothing that JsonConverter writes", prefix_);
    } else if (type.ends_with("StringConverter") || (is_header && type.ends_with("SimpleHeaderConverter"))) {
      converter.format = type.ends_with("StringConverter") ? Format::text : Format::header;
      settings_.expect(prefix_ + "encoding", "UTF-8", "capture writes UTF-8");
      settings_.ignore("*", "it changes nothing that this converter writes", prefix_);
    } else if (!is_header && (type.ends_with(".BinaryDataConverter") || type.ends_with(".ByteBufferConverter") ||
                              type.ends_with("ByteArrayConverter"))) {
      read_raw(converter);
    } else if (!is_header && type == "io.confluent.connect.avro.AvroConverter") {
      converter.format = Format::avro;
      read_confluent(converter);
    } else if (!is_header && type == "io.confluent.connect.protobuf.ProtobufConverter") {
      converter.format = Format::protobuf;
      read_confluent(converter);
    } else if (!is_header && type == "io.apicurio.registry.utils.converter.AvroConverter") {
      converter = {.format = Format::avro, .replaces_nulls = true};
      read_apicurio();
    } else {
      settings_.refuse(name_, fmt::format("capture does not write what {:.200} does", type));
      settings_.ignore("*", "its converter is unsupported", prefix_);
    }
  }

 private:
  bool flag(const char* name, bool fallback) { return settings_.flag(prefix_ + name, fallback); }

  void assume_default(ConverterOptions& converter) {
    converter = {.has_schemas = true, .replaces_nulls = true};
    capture_.caveats.push_back(
        {fmt::format("the connector has no {}, so its worker chose one; capture takes JSON with schemas", name_),
         "If the worker has another, copy its settings into the file, or give --format"});
  }

  // Its delegate writes the heartbeats and all else that is no bytes.
  void read_raw(ConverterOptions& converter) {
    const std::string delegate = prefix_ + "delegate.converter.type";
    settings_.expect(delegate, "org.apache.kafka.connect.json.JsonConverter", "capture's delegate is JsonConverter");
    converter = {Format::raw, settings_.has(delegate) && settings_.flag(delegate + ".schemas.enable", true)};
    settings_.ignore("schemas.enable", "it changes nothing that this converter writes", prefix_);
  }

  void take_registry(const std::string& setting, const std::string& url) {
    if (url.empty()) return;
    if (!capture_.registry.url.empty() && capture_.registry.url != url)
      settings_.refuse(setting, "capture has one registry for keys and values");
    capture_.registry.url = url;
  }

  void read_confluent(ConverterOptions& converter) {
    const std::vector<std::string> urls = settings_.list(prefix_ + "schema.registry.url");
    take_registry(prefix_ + "schema.registry.url", urls.empty() ? "" : urls.front());
    settings_.choice(prefix_ + "basic.auth.credentials.source", {"URL", "USER_INFO"});
    const std::string login = settings_.text(
        settings_.either(prefix_ + "basic.auth.user.info", prefix_ + "schema.registry.basic.auth.user.info"));
    if (!login.empty()) capture_.registry.login = login;
    converter.replaces_nulls = !flag("ignore.default.for.nullables", !capture_.events.follows_connector);
    if (converter.format == Format::protobuf) {
      using protobuf::Nullables;
      const bool is_optional = flag("optional.for.nullables", false);
      converter.nullables = flag("wrapper.for.nullables", false) ? Nullables::wrapper
                            : is_optional                        ? Nullables::optional
                                                                 : Nullables::plain;
    }
    if (!flag("auto.register.schemas", true)) capture_.registry.registers = false;
    settings_.expect(prefix_ + "use.latest.version", "false", "capture writes each table in its own schema");
    for (const auto& [name, header] :
         {std::pair("logical.cluster", "target-sr-cluster"), {"identity.pool.id", "Confluent-Identity-Pool-Id"}}) {
      const std::string value = settings_.text(prefix_ + "bearer.auth." + name);
      const std::string line = fmt::format("{}={}", header, value);
      if (!value.empty() && std::ranges::count(capture_.registry.headers, line) == 0)
        capture_.registry.headers.push_back(line);
    }
    for (const char* name : {"key.subject.name.strategy", "value.subject.name.strategy"}) {
      settings_.expect(prefix_ + name, "io.confluent.kafka.serializers.subject.TopicNameStrategy",
                       "capture names each subject after its topic");
    }
    settings_.ignore("schema.registry.ssl.*",
                     "capture reads no Java stores: give --schema-registry-ca and --schema-registry-cert", prefix_);
    settings_.ignore("schemas.enable schemas.cache.* max.schemas.per.subject scrub.invalid.names",
                     "it changes nothing that this converter writes", prefix_);
  }

  void read_apicurio() {
    const std::string ours = prefix_ + "apicurio.registry.";
    take_registry(ours + "url", settings_.text(ours + "url"));
    const bool is_confluent = settings_.flag(ours + "as-confluent", false);
    const bool has_headers = settings_.flag(ours + "headers.enabled", true);
    if (settings_.choice(ours + "use-id", {"globalId", "contentId"}) == 0 || !is_confluent || has_headers) {
      settings_.refuse(name_,
                       "capture writes only Confluent's framing, which Apicurio's converter has with "
                       "as-confluent=true, use-id=contentId and headers.enabled=false");
    }
    settings_.ignore("auto-register* find-latest dereference-schema check-period-ms retry-*",
                     "capture registers each schema whole, under its topic's subject", ours);
    settings_.ignore("schemas.enable", "it changes nothing that this converter writes", prefix_);
  }

  JudgedSettings& settings_;
  std::string name_, prefix_;
  CaptureSettings& capture_;
};

}  // namespace

void read_converter_settings(JudgedSettings& settings, CaptureSettings& capture) {
  ConverterReader(settings, "key", capture).read(capture.events.key);
  ConverterReader(settings, "value", capture).read(capture.events.value);
  ConverterReader(settings, "header", capture).read(capture.events.header);
}

}  // namespace detoast
