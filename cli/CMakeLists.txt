add_executable(detoast
  arguments.cpp
  audit.cpp
  audit_report.cpp
  backfill.cpp
  capture.cpp
  capture_sink.cpp
  enrich.cpp
  guard.cpp
  kafka_options.cpp
  main.cpp
  pipeline.cpp
  progress.cpp
  registry_options.cpp
  relay.cpp
  report.cpp
  sink_options.cpp
  state_forget.cpp)
set_target_properties(detoast PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(detoast PRIVATE Boost::program_options detoast_connectors detoast_sql detoast_statestore
  nlohmann_json::nlohmann_json)
