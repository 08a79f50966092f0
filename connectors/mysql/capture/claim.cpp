#include "connectors/mysql/capture/claim.h"

#include <fmt/core.h>

#include "formats/offload/object_store.h"
#include "processor/base/log.h"
#include "processor/base/task.h"

namespace detoast::mysql {

// A lock's name has at most 64 characters, and no case.
std::string Claim::name_of(std::string_view pipeline) {
  return "detoast capture " + sha256_hex(pipeline).substr(0, 40);
}

Claim::Claim(const CaptureOptions& options, const StopFlag& stop)
    : closing_(&stop), sql_(options.address, &closing_), session_(static_cast<std::int64_t>(sql_.session())) {
  const auto patience =
      std::max(std::chrono::ceil<std::chrono::seconds>(ServerWatch::timeout()), std::chrono::seconds(2));
  sql_.query(fmt::format("SET wait_timeout = {}", patience.count()));
  const std::string name = quote_text(name_of(options.pipeline));
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(4);
  const bool is_patient = options.is_standby || options.has_run;
  for (std::optional<Task> waiting;;) {
    const std::vector<std::string> row =
        sql_.query(fmt::format("SELECT GET_LOCK({0}, 0), IS_USED_LOCK({0})", name)).at(0);
    if (row[0] == "1") break;
    const std::string cause =
        fmt::format("another capture named {} reads this server, in its session {}", options.pipeline, row[1]);
    if (is_patient && !waiting) {
      waiting.emplace(TaskState{TaskState::Kind::standby, "the pipeline " + options.pipeline});
      log::info(cause + "; standing by");
    }
    if (!is_patient && std::chrono::steady_clock::now() > deadline) {
      throw Error(ErrorKind::transient, cause,
                  "Stop it, name this one otherwise with --pipeline, or wait for it with --standby")
          .coded(codes::slot_in_use);
    }
    stop.sleep(std::chrono::milliseconds(is_patient ? 200 : 50));
  }
  sql_.hush();
  keeper_ = std::jthread([this, patience] { keep_alive(std::chrono::milliseconds(patience) / 4); });
}

void Claim::keep_alive(std::chrono::milliseconds period) {
  try {
    for (;;) {
      closing_.sleep(period);
      sql_.query("DO 0");
    }
  } catch (const Error& error) {
    is_lost_ = error.kind() != ErrorKind::stopped;
  }
}

void Claim::check() const {
  if (is_lost_) throw Error(ErrorKind::transient, "the session that holds the pipeline's lock on the source has ended");
}

}  // namespace detoast::mysql
