#pragma once

// The faults that a test can order, as lines on stdin:
//
//   before-sink, before-state, after-state, after-ack   kill -9 at that step of the next commit
//   power-loss                                          lose what is not synced, and die
//   full-disk                                           fail the state's writes from now on
//   state-first                                         write the next state before its file sink, and die between
//
// FAULTS_SINK names the file sink, if there is one, and FAULTS_SEED seeds what a power loss keeps.

#include <rocksdb/env.h>

#include <csignal>
#include <iostream>
#include <thread>

#include "tests/faults/lossy_disk.h"

namespace detoast::faults {

inline std::string variable(const char* name) { return std::getenv(name) != nullptr ? std::getenv(name) : ""; }

struct Orders {
  Orders() {
    if (!sink.empty()) disk->note_sync(sink);
    std::thread([this] {
      for (std::string line; std::getline(std::cin, line);) take(line);
    }).detach();
  }

  void take(const std::string& order) {
    if (order == "full-disk") disk->is_full = true;
    const std::lock_guard lock(mutex);
    pending = order;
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
    return !sink.empty() && std::filesystem::equivalent("/proc/self/fd/" + std::to_string(descriptor), sink, error);
  }

  const std::string sink = variable("FAULTS_SINK");
  const std::shared_ptr<LossyDisk> disk = std::make_shared<LossyDisk>();
  const std::unique_ptr<rocksdb::Env> environment = rocksdb::NewCompositeEnv(disk);
  std::mutex mutex;
  std::string pending;
  std::atomic<bool> has_held_output{false};
};

// It is never destroyed, since its thread outlives main().
inline Orders& orders() {
  static auto* const instance = new Orders;
  return *instance;
}

}  // namespace detoast::faults
