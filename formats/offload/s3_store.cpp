#include <curl/curl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "detoast/error.h"
#include "formats/offload/object_store.h"

namespace detoast {
namespace {

constexpr long connect_timeout_s = 10;
constexpr long stall_timeout_s = 20;

std::string variable(std::initializer_list<const char*> names, const char* fallback = "") {
  for (const char* name : names) {
    if (const char* value = std::getenv(name); value != nullptr && *value != '\0') return value;
  }
  return fallback;
}

/// S3's name for what went wrong, such as AccessDenied.
std::string error_code(std::string_view xml) {
  constexpr std::string_view start = "<Code>";
  const std::size_t at = xml.find(start);
  if (at == std::string_view::npos) return {};
  xml.remove_prefix(at + start.size());
  const auto* const end = std::ranges::find_if_not(xml, [](unsigned char c) { return std::isalnum(c) != 0; });
  return fmt::format("{:.60}", std::string_view(xml.begin(), end));
}

class S3Store final : public ObjectStore {
 public:
  S3Store(std::string_view path, const StopFlag& stop) : stop_(stop) {
    while (path.ends_with('/')) path.remove_suffix(1);
    const auto is_plain = [](unsigned char c) {
      return std::isalnum(c) != 0 || c == '/' || c == '.' || c == '_' || c == '-';
    };
    bucket_ = path.substr(0, path.find('/'));
    if (bucket_.empty() || !std::ranges::all_of(path, is_plain) || path.find("..") != std::string_view::npos) {
      throw Error(ErrorKind::usage, "--offload is not of the form s3://BUCKET/PREFIX",
                  "Use letters, digits, dots, dashes, underscores and slashes. Keys go in AWS_ACCESS_KEY_ID and "
                  "AWS_SECRET_ACCESS_KEY");
    }
    const std::string key = variable({"AWS_ACCESS_KEY_ID"});
    const std::string secret = variable({"AWS_SECRET_ACCESS_KEY"});
    if (key.empty() || secret.empty())
      throw Error(ErrorKind::usage, "--offload to S3 has no keys", "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
    token_ = variable({"AWS_SESSION_TOKEN"});
    if (std::ranges::any_of(token_, [](unsigned char c) { return c < ' '; }))
      throw Error(ErrorKind::usage, "AWS_SESSION_TOKEN has a line break in it", "Set it to the token alone");
    const std::string region = variable({"AWS_REGION", "AWS_DEFAULT_REGION"}, "us-east-1");
    std::string endpoint = variable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
    while (endpoint.ends_with('/')) endpoint.pop_back();
    base_ =
        fmt::format("{}/{}/", endpoint.empty() ? fmt::format("https://s3.{}.amazonaws.com", region) : endpoint, path);

    if (!handle_) throw std::bad_alloc();
    set(CURLOPT_AWS_SIGV4, fmt::format("aws:amz:{}:s3", region).c_str());
    set(CURLOPT_USERNAME, key.c_str());
    set(CURLOPT_PASSWORD, secret.c_str());
    if (const std::string ca = variable({"AWS_CA_BUNDLE", "SSL_CERT_FILE"}); !ca.empty())
      set(CURLOPT_CAINFO, ca.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_CONNECTTIMEOUT, connect_timeout_s);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, stall_timeout_s);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_NOPROGRESS, 0L);
    set(CURLOPT_XFERINFODATA, &stop_);
    set(
        CURLOPT_XFERINFOFUNCTION, +[](void* flag, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
          return static_cast<const StopFlag*>(flag)->requested() ? 1 : 0;
        });
    set(
        CURLOPT_WRITEFUNCTION, +[](char* bytes, std::size_t, std::size_t size, void* answer) {
          return static_cast<std::string*>(answer)->append(bytes, size).size() > max_object_bytes ? 0 : size;
        });
  }

  // Without the right to list the bucket, S3 answers 403 for an object that is not there. A put() then says why.
  bool has(const std::string& name) override {
    std::string answer;
    set(CURLOPT_HTTPGET, 1L);
    set(CURLOPT_NOBODY, 1L);
    return request("HEAD", name, sha256_hex({}), answer) == 200;
  }

  void put(const std::string& name, std::string_view bytes) override {
    std::string answer;
    set(CURLOPT_NOBODY, 0L);
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(bytes.size()));
    set(CURLOPT_POSTFIELDS, bytes.data());
    const long status = request("PUT", name, name, answer);
    set(CURLOPT_POSTFIELDSIZE_LARGE, curl_off_t{0});
    set(CURLOPT_POSTFIELDS, "");
    if (status != 200) refuse("write to", status, answer);
  }

  std::optional<std::string> get(const std::string& name) override {
    std::string answer;
    set(CURLOPT_HTTPGET, 1L);
    const long status = request("GET", name, sha256_hex({}), answer);
    if (status == 200) return answer;
    if (error_code(answer) != "NoSuchKey") refuse("read", status, answer);
    return std::nullopt;
  }

 private:
  template <class Setting>
  void set(CURLoption option, Setting setting) {
    curl_easy_setopt(handle_.get(), option, setting);
  }

  long request(const char* method, const std::string& name, const std::string& body_hash, std::string& answer) {
    std::vector<std::string> lines{"x-amz-content-sha256: " + body_hash, "Content-Type: application/json"};
    if (!token_.empty()) lines.push_back("x-amz-security-token: " + token_);
    std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(nullptr, curl_slist_free_all);
    for (const std::string& line : lines) headers.reset(curl_slist_append(headers.release(), line.c_str()));
    set(CURLOPT_CUSTOMREQUEST, method);
    set(CURLOPT_URL, (base_ + name).c_str());
    set(CURLOPT_HTTPHEADER, headers.get());
    set(CURLOPT_WRITEDATA, &answer);
    if (const CURLcode code = curl_easy_perform(handle_.get()); code != CURLE_OK) {
      stop_.check();
      const bool is_lasting = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE ||
                              code == CURLE_URL_MALFORMAT || code == CURLE_UNSUPPORTED_PROTOCOL;
      throw Error(is_lasting ? ErrorKind::usage : ErrorKind::transient,
                  fmt::format("cannot reach the bucket {}: {}", bucket_, curl_easy_strerror(code)),
                  is_lasting ? "Check AWS_ENDPOINT_URL and AWS_CA_BUNDLE" : "");
    }
    long status = 0;
    curl_easy_getinfo(handle_.get(), CURLINFO_RESPONSE_CODE, &status);
    if (status >= 500 || status == 429 || error_code(status == 400 ? answer : "") == "RequestTimeout")
      throw Error(ErrorKind::transient, fmt::format("the bucket {} answers HTTP {}", bucket_, status));
    return status;
  }

  [[noreturn]] void refuse(const char* action, long status, std::string_view answer) const {
    throw Error(ErrorKind::usage,
                fmt::format("cannot {} the bucket {}: HTTP {} {}", action, bucket_, status, error_code(answer)),
                "Check that it exists in AWS_REGION, and that the keys have s3:PutObject and s3:GetObject on it");
  }

  const StopFlag& stop_;
  std::unique_ptr<void, void (*)(void*)> handle_{curl_easy_init(), curl_easy_cleanup};
  std::string bucket_, base_, token_;
};

}  // namespace

std::unique_ptr<ObjectStore> open_s3_store(std::string_view bucket_and_prefix, const StopFlag& stop) {
  return std::make_unique<S3Store>(bucket_and_prefix, stop);
}

}  // namespace detoast
