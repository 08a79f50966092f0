#pragma once

#include <memory>
#include <optional>
#include <string>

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
  /// USER:PASSWORD, in place of one in the URL.
  std::string login;
};

struct Response {
  long status = 0;
  std::string body;
};

/// Requests to one registry. No error quotes the URL's login.
class Http {
 public:
  static constexpr std::size_t max_response_bytes = std::size_t{2} << 20U;

  /// Throws ErrorKind::usage if the URL or a file is unfit. It does not connect.
  Http(Access access, const StopFlag& stop);

  /// The URL's path, without a slash at its end.
  const std::string& base_path() const { return base_path_; }
  std::string escape(std::string_view text) const;

  /// A POST if there is a `body`. No answer, or one that asks to try again, is ErrorKind::transient; a certificate that
  /// is not trusted is ErrorKind::usage; an answer that is too large is ErrorKind::input.
  Response request(const std::string& path, const std::optional<std::string>& body = {});

 private:
  std::string authorization() const;

  Access access_;
  const StopFlag& stop_;
  std::unique_ptr<void, void (*)(void*)> handle_;
  std::string origin_;
  std::string base_path_;
  /// From the URL.
  std::string login_;
};

}  // namespace detoast::registry
