#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "processor/base/stop_flag.h"

namespace detoast::registry {

struct Access {
  /// It may have a path, and a user and password.
  std::string url;
  /// Holds USER:PASSWORD, or Bearer and a token. It is read for each request, so that it can be renewed.
  std::string login_file;
  /// PEM files: the authorities to trust in place of the system's, and the client's certificate with its key.
  std::string ca_file;
  std::string certificate_file;
  /// Empty if the certificate's file has the key.
  std::string key_file;
  /// USER:PASSWORD, in place of one in the URL.
  std::string login;
  /// Sent with each request, as NAME=VALUE.
  std::vector<std::string> headers;
  /// The registry's context that has the subjects; empty if none is named.
  std::string context;
  /// False if schemas are only looked up.
  bool registers = true;
};

/// What a kind of server is called in messages, and what is posted to it.
struct Service {
  const char* title = "the schema registry";
  const char* url_option = "--schema-registry";
  const char* certificate_options = "and --schema-registry-ca and --schema-registry-cert";
  const char* body_type = "application/vnd.schemaregistry.v1+json";
  const char* accepted_types = "application/vnd.schemaregistry.v1+json, application/json, */*";
  std::size_t max_response_bytes = std::size_t{2} << 20U;
  /// This is below the timeout of a Kafka transaction, which may be open meanwhile.
  std::chrono::milliseconds timeout = std::chrono::seconds(10);
  const char* header_option = "--schema-registry-header";
};

struct Response {
  long status = 0;
  std::string body;
};

/// Requests to one server. No error quotes the URL's login.
class Http {
 public:
  /// Throws ErrorKind::usage if the URL or a file is unfit. It does not connect.
  Http(Access access, const StopFlag& stop, const Service& service = {});

  /// The URL's path, without a slash at its end.
  const std::string& base_path() const { return base_path_; }
  const std::string& whole_path() const { return whole_path_; }
  /// Such as "the schema registry at https://host:443".
  const std::string& title() const { return title_; }
  std::string escape(std::string_view text) const;

  /// Without a `method`, a POST if there is a `body`. No answer, or one that asks to try again, is
  /// ErrorKind::transient; a certificate that is not trusted is ErrorKind::usage; an answer that is too large is
  /// ErrorKind::input. Until the time that a Retry-After has named, it fails without asking.
  Response request(const std::string& path, const std::optional<std::string>& body = {}, const char* method = nullptr);
  /// It takes the place of any other login, unless it is empty.
  void set_bearer(std::string token);

 private:
  std::string authorization() const;
  [[noreturn]] void fail(int curl_code) const;

  Access access_;
  Service service_;
  const StopFlag& stop_;
  std::unique_ptr<void, void (*)(void*)> handle_;
  std::string origin_, title_;
  std::string whole_path_, base_path_;
  /// From the URL.
  std::string login_;
  std::string bearer_;
  std::chrono::steady_clock::time_point is_welcome_at_;
};

}  // namespace detoast::registry
