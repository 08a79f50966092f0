#pragma once

#include <functional>
#include <memory>
#include <thread>

#include "cli/admin/condition.h"
#include "processor/stage/loop/tap.h"

namespace detoast::cli {

class BoundedServer;

struct AdminOptions {
  /// HOST:PORT.
  std::string address;
  /// Empty for none.
  std::string token;
  /// Gets the port, and goes with the server; empty for none.
  std::filesystem::path port_file;
  Tap& tap;
  /// May be null.
  const SchemaBoard* schemas = nullptr;
  /// Where backfill requests are left; empty if the pipeline takes none.
  std::filesystem::path backfill_folder;
};

/// Serves a pipeline's health, status, metrics, tap and backfills over HTTP, for as long as it lives.
class AdminServer {
 public:
  /// `condition` is called on the server's threads. Throws ErrorKind::usage if it cannot listen.
  AdminServer(AdminOptions options, std::function<Condition()> condition);
  ~AdminServer();

  /// HOST:PORT, with the port that it has got.
  const std::string& address() const { return options_.address; }

 private:
  void add_routes();
  void add_backfill_routes();

  AdminOptions options_;
  std::function<Condition()> condition_;
  bool is_loopback_ = false;
  std::unique_ptr<BoundedServer> server_;
  std::thread listener_;
};

}  // namespace detoast::cli
