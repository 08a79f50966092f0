#include "cli/admin/admin_server.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <openssl/crypto.h>

#include <charconv>

#include "cli/admin/backfill_request.h"
#include "cli/admin/bounded_server.h"
#include "cli/admin/metrics.h"
#include "cli/admin/table_views.h"
#include "detoast/error.h"
#include "processor/base/file.h"
#include "processor/base/joined.h"
#include "processor/base/log.h"
#include "statestore/request_folder.h"

namespace detoast::cli {
namespace {

using httplib::Request;
using httplib::Response;

constexpr std::size_t max_body_bytes = std::size_t{1} << 20U;
constexpr std::size_t max_waiting_requests = 100;

void answer(Response& response, int status, const Json& body) {
  response.status = status;
  response.set_content(dump(body), "application/json");
}

struct Refusal {
  int status;
  const char* why;
};

bool is_loopback(const std::string& host) {
  in_addr address{};
  return host == "localhost" || host == "::1" ||
         (inet_pton(AF_INET, host.c_str(), &address) == 1 && host.starts_with("127."));
}

/// Of HOST, HOST:PORT, or either with the host in brackets.
std::string host_in(const std::string& address) {
  return address.starts_with('[') ? address.substr(1, address.find(']') - 1) : address.substr(0, address.rfind(':'));
}

/// Judges a request by its headers, before its body is read.
std::optional<Refusal> find_refusal(const Request& request, const std::string& token, bool is_open) {
  if (request.has_header("Content-Encoding") || request.has_header("Transfer-Encoding")) {
    return Refusal{411, "send the body as it is, with a Content-Length"};
  }
  const bool only_reads = request.method == "GET" || request.method == "HEAD";
  if (only_reads && request.path != "/tap") return std::nullopt;
  // A web page can reach loopback under a name of its own.
  if (token.empty() && !(is_open && is_loopback(host_in(request.get_header_value("Host")))))
    return Refusal{403, "on this address that needs a token; start detoast with --admin-token"};
  const std::string given = request.get_header_value("Authorization");
  const std::string wanted = "Bearer " + token;
  if (!token.empty() &&
      (given.size() != wanted.size() || CRYPTO_memcmp(given.data(), wanted.data(), given.size()) != 0)) {
    return Refusal{401, "send the header Authorization: Bearer TOKEN"};
  }
  if (only_reads) return std::nullopt;
  const std::string type = request.get_header_value("Content-Type");
  const std::uint64_t size = std::strtoull(request.get_header_value("Content-Length").c_str(), nullptr, 10);
  const bool is_bare_delete = request.method == "DELETE" && type.empty() && size == 0;
  if (!is_bare_delete && type.substr(0, type.find(';')) != "application/json")
    return Refusal{415, "send application/json"};
  if (request.method != "DELETE" && !request.has_header("Content-Length")) return Refusal{411, "send a Content-Length"};
  return size > max_body_bytes ? std::optional(Refusal{413, "the body may have at most 1 MiB"}) : std::nullopt;
}

BackfillRequest parse_request(const Request& http, bool cancels) {
  const Error unfit(
      ErrorKind::usage,
      R"(the body must be like {"tables":["public.orders"],"keys":[{"id":1}],"rate":1000}, with any left out)");
  bool is_deep = false;
  const auto note_depth = [&](int depth, Json::parse_event_t, const Json&) { return !(is_deep |= depth > 8); };
  const Json body = Json::parse(http.body.empty() && cancels ? "{}" : http.body, note_depth, false);
  if (is_deep || !body.is_object() || !http.params.empty()) throw Error(unfit);
  BackfillRequest request{.cancels = cancels};
  for (const auto& [name, value] : body.items()) {
    if (name == "rate" && value.is_number_unsigned() && !cancels) {
      request.rows_per_s = value;
    } else if (name == "silent" && value.is_boolean() && !cancels) {
      request.is_silent = value;
    } else if (name == "prune" && value.is_boolean() && !cancels) {
      request.prunes = value;
    } else if (name == "tables" && value.is_array() && !value.empty() && std::ranges::all_of(value, &Json::is_string)) {
      value.get_to(request.tables);
    } else if (name == "keys" && value.is_array() && !value.empty() && !cancels) {
      for (const Json& key : value) request.keys.push_back(key.dump());
    } else {
      throw Error(unfit);
    }
  }
  check_keys(request);
  return request;
}

}  // namespace

AdminServer::AdminServer(AdminOptions options, std::function<Condition()> condition)
    : options_(std::move(options)), condition_(std::move(condition)), server_(std::make_unique<BoundedServer>()) {
  std::string& address = options_.address;
  const std::size_t colon = address.rfind(':');
  std::uint16_t port = 0;
  const char* const end = address.data() + address.size();
  if (colon == std::string::npos ||
      std::from_chars(address.data() + colon + 1, end, port) != std::from_chars_result{end, {}}) {
    throw Error(ErrorKind::usage, "--admin must be HOST:PORT", "Write it like 127.0.0.1:9187");
  }
  const std::string host = colon == 0 ? "0.0.0.0" : host_in(address);
  is_loopback_ = is_loopback(host);
  add_routes();
  const int bound = port == 0 ? server_->bind_to_any_port(host) : server_->bind_to_port(host, port) ? port : -1;
  if (bound <= 0) {
    throw Error(ErrorKind::failed, fmt::format("cannot listen on {}", address),
                "Give --admin an address of this machine, and a free port");
  }
  address.replace(colon + 1, std::string::npos, std::to_string(bound));
  if (!options_.port_file.empty()) replace_file(options_.port_file, fmt::format("{}\n", bound));
  listener_ = std::thread([this] { server_->listen_after_bind(); });
  // Until then it could not be stopped.
  while (!server_->is_running()) std::this_thread::yield();
  log::info(fmt::format("serving health and metrics on {}", address));
}

AdminServer::~AdminServer() {
  server_->close_all();
  listener_.join();
  std::error_code ignored;
  std::filesystem::remove(options_.port_file, ignored);
}

void AdminServer::add_routes() {
  using Handled = httplib::Server::HandlerResponse;
  server_->set_pre_routing_handler([this](const Request& request, Response& response) {
    const std::optional<Refusal> refusal = find_refusal(request, options_.token, is_loopback_);
    if (refusal) answer(response, refusal->status, {{"error", refusal->why}});
    return refusal ? Handled::Handled : Handled::Unhandled;
  });
  server_->Get("/healthz", [](const Request&, Response& response) { response.set_content("ok\n", "text/plain"); });
  server_->Get("/readyz", [this](const Request&, Response& response) {
    const std::vector<std::string> reasons = condition_().obstacles();
    response.status = reasons.empty() ? 200 : 503;
    response.set_content((reasons.empty() ? "ok" : joined(reasons, "\n")) + '\n', "text/plain; charset=utf-8");
  });
  server_->Get("/status",
               [this](const Request&, Response& response) { answer(response, 200, condition_().to_json()); });
  server_->Get("/metrics", [this](const Request&, Response& response) {
    response.set_content(metrics_text(condition_()), "text/plain; version=0.0.4; charset=utf-8");
  });
  server_->Get("/v1/snapshot-status/incremental",
               [this](const Request&, Response& response) { answer(response, 200, to_json(condition_().loads)); });
  server_->Get("/schemas", [this](const Request&, Response& response) {
    answer(response, 200, schemas_json(options_.schemas, condition_()));
  });
  server_->Get("/tap", [this](const Request& request, Response& response) {
    const std::string after = request.has_param("after") ? request.get_param_value("after") : "0";
    std::uint64_t number = 0;
    const char* const end = after.data() + after.size();
    if (std::from_chars(after.data(), end, number) != std::from_chars_result{end, {}})
      return answer(response, 400, {{"error", "after must be the number of an event"}});
    answer(response, 200, tap_json(options_.tap, number));
  });
  if (!options_.backfill_folder.empty()) add_backfill_routes();
}

void AdminServer::add_backfill_routes() {
  server_->Get("/backfills", [this](const Request&, Response& response) {
    Json running = Json::array();
    for (const TaskState& task : condition_().tasks) {
      if (task.kind == TaskState::Kind::backfill) running.push_back(to_json(task));
    }
    answer(response, 200,
           {{"backfills", running}, {"waiting_requests", RequestFolder::count_backfills(options_.backfill_folder)}});
  });
  const auto submit = [this](const Request& request, Response& response) {
    try {
      const RequestFolder folder(options_.backfill_folder);
      if (RequestFolder::count_backfills(options_.backfill_folder) >= max_waiting_requests)
        return answer(response, 429, {{"error", "100 requests are waiting already"}});
      folder.leave(parse_request(request, request.method == "DELETE"));
      answer(response, 202, {{"accepted", true}});
    } catch (const Error& error) {
      answer(response, error.kind() == ErrorKind::usage ? 400 : 500, {{"error", error.what()}});
    }
  };
  server_->Post("/backfills", submit);
  server_->Delete("/backfills", submit);
}

}  // namespace detoast::cli
