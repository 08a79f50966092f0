#include <fmt/chrono.h>
#include <httplib.h>
#include <nlohmann/json.hpp>

#include "cli/admin/status_file.h"
#include "cli/commands.h"
#include "processor/base/counted.h"
#include "processor/base/joined.h"
#include "processor/base/log.h"
#include "processor/base/report.h"
#include "processor/base/signals.h"
#include "processor/model/column_rules.h"
#include "statestore/state_folder.h"

namespace detoast::cli {
namespace {

std::string admin_address(const Arguments& arguments) {
  std::string address = arguments.text("admin");
  if (arguments.has("state") && (address.empty() || address.ends_with(":0"))) {
    const std::string folder = arguments.text("state");
    const std::string pipeline = StateFolder::read_pipeline(folder);
    if (!StateFolder::is_in_use(folder))
      throw Error(ErrorKind::failed, fmt::format("the pipeline ({}) is not running", pipeline),
                  "detoast status says why");
    address = StatusFile::read(folder).value("admin", "");
    if (address.empty()) throw Error(ErrorKind::failed, "the pipeline has no tap", "Start it with --admin 127.0.0.1:0");
  }
  if (address.empty())
    throw Error(ErrorKind::usage, "--state DIR or --admin HOST:PORT is missing", "See detoast tap --help");
  const std::size_t colon = address.rfind(':');
  if (colon == std::string::npos || address.find('/') != std::string::npos || address.size() - colon > 6 ||
      address.ends_with(':') || address.find_first_not_of("0123456789", colon + 1) != std::string::npos) {
    throw Error(ErrorKind::usage, "--admin must be HOST:PORT", "Write it like 127.0.0.1:9187");
  }
  return colon == 0 || address.starts_with("0.0.0.0:") ? "127.0.0.1" + address.substr(colon) : address;
}

Json ask(const std::string& address, const std::string& token, std::uint64_t after) {
  httplib::Client client("http://" + address);
  client.set_connection_timeout(std::chrono::seconds(5));
  if (!token.empty()) client.set_bearer_token_auth(token);
  const httplib::Result result = client.Get(fmt::format("/tap?after={}", after));
  if (!result)
    throw Error(ErrorKind::failed, "nothing answers at " + address, "Check that the pipeline runs, with that --admin");
  if (result->status == 401)
    throw Error(ErrorKind::usage, "the pipeline asks for its token", "Give the same --admin-token");
  if (result->status == 403)
    throw Error(ErrorKind::usage, "the pipeline shows its tap without a token only if it listens on loopback",
                "Start it with --admin-token");
  Json answer = Json::parse(result->body, nullptr, false);
  if (!answer.is_object() || !answer["events"].is_array() || !answer["newest"].is_number())
    throw Error(ErrorKind::failed, fmt::format("{} has no tap (HTTP {})", address, result->status),
                "Check the address");
  return answer;
}

// As JSON, so that a row cannot send orders to the terminal.
std::string shown_text(const Json& json) { return json.dump(-1, ' ', true); }

std::string event_line(const Json& event) {
  const std::int64_t time_ms = event.at("ts_ms");
  std::string line =
      fmt::format("{:%H:%M:%S}.{:03}  {:<8}  {}  {}", fmt::gmtime(time_ms / 1000), time_ms % 1000,
                  event.at("op").get<std::string>(), event.at("table").get<std::string>(), shown_text(event.at("key")));
  for (const char* flag : {"filled", "looked_up", "unresolved"}) {
    if (!event.at(flag).empty())
      line += fmt::format("  {}={}", flag, joined(event[flag].get<std::vector<std::string>>(), ","));
  }
  if (event.at("dead_letter")) line += "  dead_letter";
  const Json values = event.value("values", Json::object());
  for (const auto& [name, value] : values.items()) {
    const bool is_cut = !value.is_null() && value.at("bytes") > value.at("start").get<std::string>().size();
    line += fmt::format("\n    {} = {}{}", name, value.is_null() ? "null" : shown_text(value["start"]),
                        is_cut ? fmt::format("... ({})", size_text(value["bytes"])) : "");
  }
  return line + '\n';
}

int run_tap(const Arguments& arguments) {
  const std::string address = admin_address(arguments);
  const std::vector<std::string> tables = arguments.texts("table");
  const StopFlag& stop = stop_on_signals();
  for (std::uint64_t seen = 0; !stop.requested(); std::this_thread::sleep_for(std::chrono::milliseconds(200))) {
    const Json answer = ask(address, arguments.text("admin-token"), seen);
    // The pipeline has started anew.
    if (answer["newest"] < seen) seen = 0;
    for (const Json& event : answer["events"]) {
      const std::uint64_t number = event.at("number");
      if (seen > 0 && number > seen + 1) log::info(counted(number - seen - 1, "event") + " went by unseen");
      seen = number;
      const auto names_it = [&](const std::string& name) {
        return TablePattern(name).names_label(event.at("table").get<std::string>());
      };
      if (tables.empty() || std::ranges::any_of(tables, names_it))
        print(arguments.has("json") ? dump(event) : event_line(event));
    }
    if (arguments.has("follow")) continue;
    if (seen == 0) log::info("the pipeline has had no event since it started");
    break;
  }
  return 0;
}

}  // namespace

Command tap_command() {
  return {"tap",
          "Show the keys, operations and flags of a running pipeline's latest events.",
          "(--state DIR | --admin HOST:PORT) [--table SCHEMA.TABLE...] [--follow] [OPTION...]",
          "detoast tap --state ./state --follow",
          {{"state", "DIR", "the pipeline's state folder, which tells its --admin"},
           {"admin", "HOST:PORT", "the pipeline's HTTP address"},
           {"admin-token", "TOKEN", "the pipeline's, if it has one"},
           {"table", "SCHEMA.TABLE", "only this table, or those of a pattern", nullptr, Option::Count::repeated},
           {"follow", nullptr, "go on showing new events"},
           {"json", nullptr, "print a line of JSON for each event"}},
          nullptr,
          run_tap};
}

}  // namespace detoast::cli
