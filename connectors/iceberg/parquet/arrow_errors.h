#pragma once

#include <arrow/result.h>
#include <parquet/exception.h>

#include <algorithm>
#include <initializer_list>

#include "connectors/iceberg/format/component.h"
#include "detoast/error.h"

namespace detoast::iceberg {

/// A file that is missing may have been compacted away since the table was read, so that is an outage too.
inline Error error_of_status(const arrow::Status& status, const std::string& path) {
  const std::string cause = "cannot use " + path + ": " + status.ToString().substr(0, 800);
  const auto says = [&](std::initializer_list<const char*> words) {
    return std::ranges::any_of(words, [&](const char* word) { return cause.find(word) != std::string::npos; });
  };
  if (says({"ExpiredToken", "TokenRefreshRequired"})) return {ErrorKind::transient, cause};
  if (says({"ACCESS_DENIED", "INVALID_ACCESS_KEY_ID", "SIGNATURE_DOES_NOT_MATCH", "NO_SUCH_BUCKET", "PermanentRedirect",
            "AuthorizationHeaderMalformed"}))
    return Error(ErrorKind::usage, cause,
                 "Check the bucket, its region, and that the keys may get, put and delete its objects");
  if (says({"curlCode: 60,", "curlCode: 77,"}))
    return Error(ErrorKind::usage, cause,
                 "Check the store's endpoint, and set AWS_CA_BUNDLE to a file with its authority");
  if (says({"Permission denied", "Read-only file system"}))
    return Error(ErrorKind::usage, cause, "Check the folder's permissions");
  if (says({"No such file", "NO_SUCH_KEY", "does not exist"}))
    return Error(ErrorKind::transient, cause).coded(missing_file_code);
  return {status.IsIOError() ? ErrorKind::transient : ErrorKind::failed, cause};
}

/// Runs a call of the libraries that is about this file.
template <class Call>
decltype(auto) on_file(const std::string& path, const Call& call) {
  try {
    return call();
  } catch (const parquet::ParquetStatusException& error) {
    throw error_of_status(error.status(), path);
  } catch (const parquet::ParquetException& error) {
    throw Error(ErrorKind::failed, "cannot use " + path + " as Parquet: " + std::string(error.what()).substr(0, 300));
  }
}

inline void expect_ok(const arrow::Status& status) {
  if (!status.ok()) throw parquet::ParquetStatusException(status);
}

template <class Value>
Value value_of(arrow::Result<Value> result) {
  expect_ok(result.status());
  return std::move(result).ValueUnsafe();
}

}  // namespace detoast::iceberg
