add_executable(detoast
  admin/admin_server.cpp
  admin/condition.cpp
  admin/metrics.cpp
  admin/monitor.cpp
  admin/status_file.cpp
  arguments.cpp
  audit.cpp
  audit_report.cpp
  backfill.cpp
  backfill_request.cpp
  capture.cpp
  capture_sink.cpp
  check/command.cpp
  check/destinations.cpp
  check/exposure.cpp
  check/source.cpp
  check/topic_sample.cpp
  check/topics.cpp
  enrich.cpp
  guard.cpp
  kafka_options.cpp
  main.cpp
  manual.cpp
  pipeline.cpp
  progress.cpp
  registry_options.cpp
  relay.cpp
  report.cpp
  settings_sources.cpp
  sink_options.cpp
  state_forget.cpp
  state_get.cpp
  state_verify.cpp
  state_view.cpp
  status.cpp
  teardown.cpp)
set_target_properties(detoast PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# librdkafka frees on one thread what it allocates on another, which glibc's allocator serves with a lock.
pkg_check_modules(jemalloc IMPORTED_TARGET jemalloc)
if(jemalloc_FOUND AND NOT DETOAST_SANITIZE AND NOT DETOAST_TSAN)
  target_link_libraries(detoast PRIVATE PkgConfig::jemalloc)
endif()
target_link_libraries(detoast PRIVATE Boost::program_options detoast_connectors detoast_sql detoast_statestore
  nlohmann_json::nlohmann_json OpenSSL::Crypto PkgConfig::httplib Threads::Threads)
