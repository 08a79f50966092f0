#include "formats/registry/http.h"

#include <curl/curl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "detoast/error.h"
#include "formats/json/json_text.h"
#include "processor/base/bytes.h"
#include "processor/base/codes.h"
#include "processor/base/file.h"

namespace detoast::registry {
namespace {

constexpr curl_off_t max_retry_after_s = 300;

std::string take(char* text) {
  std::string copy = text != nullptr ? text : "";
  curl_free(text);
  return copy;
}

std::string part_of(CURLU* url, CURLUPart part, unsigned flags = 0) {
  char* text = nullptr;
  curl_url_get(url, part, &text, flags);
  return take(text);
}

std::string basic(std::string_view login) {
  std::string value = "Basic ";
  append_base64(value, login);
  return value;
}

struct Download {
  std::string& body;
  std::size_t max_bytes;
};

std::size_t on_data(char* bytes, std::size_t /*one*/, std::size_t size, void* download) {
  auto& [body, max_bytes] = *static_cast<Download*>(download);
  if (body.size() + size > max_bytes) return 0;
  body.append(bytes, size);
  return size;
}

int on_progress(void* stop, curl_off_t /*unused*/, curl_off_t /*unused*/, curl_off_t /*unused*/,
                curl_off_t /*unused*/) {
  return static_cast<const StopFlag*>(stop)->requested() ? 1 : 0;
}

std::string header_line(const std::string& header, const char* option) {
  const std::size_t equals = header.find('=');
  const auto is_in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_'; };
  if (equals == 0 || equals == std::string::npos || !std::ranges::all_of(header.substr(0, equals), is_in_name) ||
      std::ranges::any_of(header, [](unsigned char c) { return c < ' '; })) {
    throw Error(ErrorKind::usage, fmt::format("{} is not one line of the form NAME=VALUE", option),
                "Write it like target-sr-cluster=lsrc-123");
  }
  return fmt::format("{}: {}", header.substr(0, equals), header.substr(equals + 1));
}

}  // namespace

void Http::fail(int curl_code) const {
  const auto code = static_cast<CURLcode>(curl_code);
  if (code == CURLE_WRITE_ERROR) {
    throw Error(ErrorKind::input,
                fmt::format("the answer of {} is larger than {} MiB", title_, service_.max_response_bytes >> 20U));
  }
  const std::string cause = fmt::format("cannot reach {}: {}", title_, curl_easy_strerror(code));
  if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE || code == CURLE_SSL_CERTPROBLEM) {
    throw Error(ErrorKind::usage, cause,
                fmt::format("Check the host in {}, {}", service_.url_option, service_.certificate_options));
  }
  // Under TLS 1.3 a server turns a client's certificate down only after the handshake, by closing the connection.
  const bool may_be_tls =
      origin_.starts_with("https") && (code == CURLE_SSL_CONNECT_ERROR || code == CURLE_RECV_ERROR ||
                                       code == CURLE_SEND_ERROR || code == CURLE_GOT_NOTHING);
  const Error outage(ErrorKind::transient, cause,
                     may_be_tls ? fmt::format("If this lasts, check that the port in {} has TLS, {}",
                                              service_.url_option, service_.certificate_options)
                                : "");
  throw code == CURLE_OPERATION_TIMEDOUT ? outage.coded(codes::server_silent) : outage;
}

Http::Http(Access access, const StopFlag& stop, const Service& service)
    : access_(std::move(access)), service_(service), stop_(stop), handle_(curl_easy_init(), curl_easy_cleanup) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url(curl_url(), curl_url_cleanup);
  if (!url || !handle_) throw std::bad_alloc();
  const bool is_url = curl_url_set(url.get(), CURLUPART_URL, access_.url.c_str(), 0) == CURLUE_OK;
  const std::string scheme = part_of(url.get(), CURLUPART_SCHEME);
  base_path_ = whole_path_ = part_of(url.get(), CURLUPART_PATH);
  // A / ? or # in a password leaves a part of it in the path or after that.
  if (!is_url || (scheme != "http" && scheme != "https") || access_.url.find_first_of("?#") != std::string::npos ||
      base_path_.find('@') != std::string::npos) {
    throw Error(ErrorKind::usage, fmt::format("{} is not a URL that can be used", service_.url_option),
                "Write it as https://HOST:PORT/PATH. A USER:PASSWORD@ before the host must be percent-encoded");
  }
  while (base_path_.ends_with('/')) base_path_.pop_back();
  origin_ = fmt::format("{}://{}:{}", scheme, part_of(url.get(), CURLUPART_HOST),
                        part_of(url.get(), CURLUPART_PORT, CURLU_DEFAULT_PORT));
  if (const std::string user = part_of(url.get(), CURLUPART_USER, CURLU_URLDECODE); !user.empty()) {
    login_ = user + ':' + part_of(url.get(), CURLUPART_PASSWORD, CURLU_URLDECODE);
  }
  if (!access_.login.empty()) login_ = access_.login;
  authorization();
  title_ = fmt::format("{} at {}", service_.title, origin_);
  for (std::string& header : access_.headers) header = header_line(header, service_.header_option);

  CURL* const curl = handle_.get();
  if (const char* bundle = std::getenv("SSL_CERT_FILE"); bundle != nullptr && access_.ca_file.empty())
    access_.ca_file = bundle;
  if (!access_.ca_file.empty()) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, access_.ca_file.c_str());
    curl_easy_setopt(curl, CURLOPT_CAPATH, nullptr);
  }
  if (!access_.certificate_file.empty()) curl_easy_setopt(curl, CURLOPT_SSLCERT, access_.certificate_file.c_str());
  if (!access_.key_file.empty()) curl_easy_setopt(curl, CURLOPT_SSLKEY, access_.key_file.c_str());
  curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, static_cast<long>(service_.timeout.count()));
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "detoast/" DETOAST_VERSION);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_data);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &stop_);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
}

std::string Http::escape(std::string_view text) const {
  return text.empty() ? "" : take(curl_easy_escape(handle_.get(), text.data(), static_cast<int>(text.size())));
}

void Http::set_bearer(std::string token) {
  if (std::ranges::any_of(token, [](unsigned char c) { return c < ' '; }))
    throw Error(ErrorKind::usage, fmt::format("the token for {} is not one line", title_));
  bearer_ = std::move(token);
}

std::string Http::authorization() const {
  if (!bearer_.empty()) return "Bearer " + bearer_;
  if (access_.login_file.empty()) return login_.empty() ? "" : basic(login_);
  const std::string text = read_file(access_.login_file, std::size_t{64} << 10U);
  const std::string_view login = trim_json_space(text);
  const bool is_one_line = std::ranges::none_of(login, [](char c) { return static_cast<unsigned char>(c) < ' '; });
  if (is_one_line && login.starts_with("Bearer ")) return std::string(login);
  if (is_one_line && login.find(':') != std::string_view::npos) return basic(login);
  throw Error(ErrorKind::usage, "the file of --schema-registry-login is not of the right form",
              "Give it one line: USER:PASSWORD, or Bearer TOKEN");
}

Response Http::request(const std::string& path, const std::optional<std::string>& body, const char* method) {
  const auto now = std::chrono::steady_clock::now;
  if (now() < is_welcome_at_) throw Error(ErrorKind::transient, title_ + " has asked to be left alone for a while");
  std::vector<std::string> lines{fmt::format("Accept: {}", service_.accepted_types), "Expect:"};
  if (body) lines.push_back(fmt::format("Content-Type: {}", service_.body_type));
  lines.insert(lines.end(), access_.headers.begin(), access_.headers.end());
  if (const std::string value = authorization(); !value.empty()) lines.push_back("Authorization: " + value);
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(nullptr, curl_slist_free_all);
  for (const std::string& line : lines) headers.reset(curl_slist_append(headers.release(), line.c_str()));

  Response response;
  CURL* const curl = handle_.get();
  curl_easy_setopt(curl, CURLOPT_URL, (origin_ + path).c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  Download download{response.body, service_.max_response_bytes};
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &download);
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method);
  body ? curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body->c_str()) : curl_easy_setopt(curl, CURLOPT_HTTPGET, 1L);
  if (const CURLcode code = curl_easy_perform(curl); code != CURLE_OK) {
    stop_.check();
    fail(code);
  }
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &response.status);
  if (response.status >= 500 || response.status == 408 || response.status == 429) {
    curl_off_t wait_s = 0;
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &wait_s);
    is_welcome_at_ = now() + std::chrono::seconds(std::clamp<curl_off_t>(wait_s, 0, max_retry_after_s));
    throw Error(ErrorKind::transient, fmt::format("{} answers HTTP {}", title_, response.status));
  }
  return response;
}

}  // namespace detoast::registry
