// The settings that only Debezium's connectors for MySQL and MariaDB have.
#include <fmt/core.h>

#include "formats/debezium/settings/setting_groups.h"

namespace detoast {
namespace {

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const unsigned char c : text)
    encoded += std::isalnum(c) != 0 ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  return encoded;
}

std::string read_mysql_url(JudgedSettings& settings) {
  enum Tls : std::uint8_t { preferred, disabled, disable, required, trust, verified };
  const std::size_t tls =
      settings.choice("database.ssl.mode", {"preferred", "disabled", "disable", "required", "trust", "verify_ca",
                                            "verify_identity", "verify-ca", "verify-full"});
  const char* const give_url =
      "capture reads no Java key store. Give --source mysql://...?ssl-ca=FILE, with ssl-cert and ssl-key if need be";
  if (tls >= verified) settings.refuse("database.ssl.mode", give_url);
  settings.expect("database.ssl.keystore", "", give_url);
  settings.ignore("database.ssl.*", "capture reads no Java key store");
  const std::string host = settings.text("database.hostname");
  const std::string password = settings.text("database.password");
  const std::string url =
      fmt::format("mysql://{}{}@{}:{}/{}", percent_encoded(settings.text("database.user")),
                  password.empty() ? "" : ':' + percent_encoded(password), percent_encoded(host),
                  settings.number("database.port", 3306, 1, 65535), tls >= required ? "?ssl-mode=required" : "");
  return host.empty() ? "" : url;
}

}  // namespace

void read_mysql_settings(JudgedSettings& settings, CaptureSettings& capture) {
  capture.connection = read_mysql_url(settings);
  capture.schemas = settings.filter("database");
  settings.expect("include.query", "false", "source.query is always null");
  for (const char* name : {"gtid.source.includes", "gtid.source.excludes"})
    settings.expect(name, "", "capture reads the transactions of every server");
  if (settings.text("snapshot.mode") == "never")
    settings.refuse("snapshot.mode",
                    "it reads the binlog from its start. Set no_data, and give --start-at the first file with :4");
  if (settings.flag("include.schema.changes", true)) {
    capture.caveats.push_back(
        {"the connector sends its schema changes to the topic of its prefix, and capture sends none",
         "If nothing reads those, set include.schema.changes=false"});
  }
  settings.ignore("enable.time.adjuster", "capture sends each year as it is stored");
  settings.ignore("database.connectionTimeZone database.serverTimezone driver.connectionTimeZone",
                  "capture reads every TIMESTAMP in UTC");
  settings.ignore(
      "binlog.* connect.* gtid.* use.nongraceful.disconnect min.row.count.to.stream.results database.server.id.offset "
      "database.protocol database.jdbc.driver database.allowPublicKeyRetrieval database.useSSL",
      "capture reads the binlog in its own way");
  settings.ignore("inconsistent.schema.handling.mode event.deserialization.failure.handling.mode",
                  "capture never skips an event; see --on-miss");
}

}  // namespace detoast
