#pragma once

// The faults that a test can order, as lines on stdin:
//
//   before-sink, before-state, after-state, after-ack   kill -9 at that step of the next commit
//   power-loss                                          lose what is not synced, and die
//   full-disk                                           fail the state's writes from now on
//   full-sink                                           the same for the files whose paths start with FAULTS_SINK
//   free                                                take back either
//   state-first                                         write the next state before its file sink, and die between
//
// A line on stderr confirms each. A file sink is named "lines", and only that one loses bytes with the power.
// FAULTS_SEED seeds what it keeps.

#include <rocksdb/env.h>

#include <csignal>
#include <iostream>
#include <thread>

#include "tests/faults/lossy_disk.h"

namespace detoast::faults {

inline std::string variable(const char* name) { return std::getenv(name) != nullptr ? std::getenv(name) : ""; }

struct Orders {
  Orders() {
    if (is_file_sink) disk->note_sync(sink);
    std::thread([this] {
      for (std::string line; std::getline(std::cin, line);) take(line);
    }).detach();
  }

  void take(const std::string& order) {
    disk->is_full = order == "full-disk";
    is_sink_full = order == "full-sink";
    const std::lock_guard lock(mutex);
    pending = order;
    std::cerr << "faults: ordered " + order + "\n";
    if (order != "power-loss") return;
    std::mt19937 random(static_cast<unsigned>(std::stoul(variable("FAULTS_SEED"))));
    disk->cut_power(random);
    std::raise(SIGKILL);
  }

  bool has(std::string_view order) {
    const std::lock_guard lock(mutex);
    return pending == order;
  }

  void reach(std::string_view step) {
    if (has(step)) std::raise(SIGKILL);
  }

  bool is_sink(int descriptor) const {
    std::error_code error;
    return is_file_sink && std::filesystem::equivalent("/proc/self/fd/" + std::to_string(descriptor), sink, error);
  }

  bool is_full(int descriptor) const {
    if (!is_sink_full) return false;
    std::error_code error;
    return std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), error)
        .string()
        .starts_with(sink);
  }

  const std::string sink = variable("FAULTS_SINK");
  const bool is_file_sink = sink.ends_with("/lines");
  const std::shared_ptr<LossyDisk> disk = std::make_shared<LossyDisk>();
  const std::unique_ptr<rocksdb::Env> environment = rocksdb::NewCompositeEnv(disk);
  std::mutex mutex;
  std::string pending;
  std::atomic<bool> has_held_output{false};
  std::atomic<bool> is_sink_full{false};
};

// It is never destroyed, since its thread outlives main().
inline Orders& orders() {
  static auto* const instance = new Orders;
  return *instance;
}

}  // namespace detoast::faults
