#include <arrow/buffer.h>
#include <arrow/filesystem/localfs.h>
#include <arrow/filesystem/s3fs.h>
#include <arrow/memory_pool.h>

#include <cstdlib>
#include <cstring>

#include "connectors/iceberg/parquet/arrow_errors.h"
#include "connectors/iceberg/parquet/parquet_files.h"

namespace detoast::iceberg {
namespace {

class ArrowFiles final : public FileSystem {
 public:
  explicit ArrowFiles(std::shared_ptr<arrow::fs::FileSystem> files) : files_(std::move(files)) {}

  std::string read(const std::string& path, std::size_t max_bytes) override {
    return on_file(path, [&] {
      const auto input = value_of(files_->OpenInputFile(path));
      const std::int64_t size = value_of(input->GetSize());
      if (std::cmp_greater(size, max_bytes))
        throw Error(ErrorKind::failed, path + " is larger than " + std::to_string(max_bytes >> 20U) + " MiB");
      return value_of(input->ReadAt(0, size))->ToString();
    });
  }

  void write(const std::string& path, std::string_view bytes) override {
    on_file(path, [&] {
      const auto output = value_of(files_->OpenOutputStream(path));
      expect_ok(output->Write(bytes));
      expect_ok(output->Close());
    });
  }

  void remove(const std::string& path) override {
    on_file(path, [&] { expect_ok(files_->DeleteFile(path)); });
  }

  std::unique_ptr<ParquetWriter> create_parquet(const std::string& path, const Fields& fields,
                                                std::size_t group_bytes) override {
    return on_file(path,
                   [&] { return write_parquet(value_of(files_->OpenOutputStream(path)), path, fields, group_bytes); });
  }

  // With its size, S3 need not be asked for that.
  std::unique_ptr<ParquetReader> open_parquet(const std::string& path, std::int64_t size_bytes,
                                              const Fields& fields) override {
    arrow::fs::FileInfo info(path, arrow::fs::FileType::File);
    info.set_size(size_bytes);
    return on_file(path, [&] { return read_parquet(value_of(files_->OpenInputFile(info)), path, fields); });
  }

 private:
  std::shared_ptr<arrow::fs::FileSystem> files_;
};

class ArrowComponent final : public Component {
 public:
  std::shared_ptr<FileSystem> local_files() override {
    return std::make_shared<ArrowFiles>(
        std::make_shared<arrow::fs::LocalFileSystem>(arrow::io::IOContext(arrow::system_memory_pool())));
  }

  // The pipeline retries by itself, and says that it does.
  std::shared_ptr<FileSystem> s3(const S3Access& access) override {
    using arrow::fs::S3Options;
    return on_file("S3", [&] {
      if (!arrow::fs::IsS3Initialized()) {
        expect_ok(arrow::fs::InitializeS3({.log_level = arrow::fs::S3LogLevel::Off}));
        // AWS's library crashes in the destructors of its globals otherwise.
        std::atexit([] { static_cast<void>(arrow::fs::EnsureS3Finalized()); });
      }
      S3Options options = access.key.empty() ? S3Options::Defaults()
                                             : S3Options::FromAccessKey(access.key, access.secret, access.token);
      const std::size_t scheme_end = access.endpoint.find("://");
      if (scheme_end != std::string::npos) options.scheme = access.endpoint.substr(0, scheme_end);
      options.endpoint_override = access.endpoint.substr(scheme_end == std::string::npos ? 0 : scheme_end + 3);
      options.region = access.region;
      options.force_virtual_addressing = access.has_virtual_hosts;
      options.connect_timeout = 10;
      options.request_timeout = 20;
      options.retry_strategy = arrow::fs::S3RetryStrategy::GetAwsDefaultRetryStrategy(2);
      options.background_writes = false;
      options.allow_delayed_open = true;
      const char* const bundle = std::getenv("AWS_CA_BUNDLE");
      const char* const certificates = bundle != nullptr && *bundle != '\0' ? bundle : std::getenv("SSL_CERT_FILE");
      options.tls_ca_file_path = certificates != nullptr ? certificates : "/etc/ssl/certs/ca-certificates.crt";
      return std::make_shared<ArrowFiles>(
          value_of(arrow::fs::S3FileSystem::Make(options, arrow::io::IOContext(arrow::system_memory_pool()))));
    });
  }
};

}  // namespace

extern "C" __attribute__((visibility("default"))) Component* detoast_open_parquet(const char* version) {
  static ArrowComponent component;
  return std::strcmp(version, DETOAST_VERSION) == 0 ? &component : nullptr;
}

}  // namespace detoast::iceberg
