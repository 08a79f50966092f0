# Without libFuzzer they are only objects, which clang-tidy can then check.
foreach(name avro binlog_events binlog_texts connector_file hosted_answers iceberg_metadata json_events json_skeleton
    outbox_rows pgoutput postgres_values protobuf stored_records)
  if(DETOAST_FUZZ)
    add_executable(fuzz_${name} ${name}.cpp)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT EXCLUDE_FROM_ALL ${name}.cpp)
  endif()
  target_link_libraries(fuzz_${name} PRIVATE detoast_cli detoast_iceberg detoast_kafka detoast_mysql detoast_postgres
    nlohmann_json::nlohmann_json)
endforeach()
