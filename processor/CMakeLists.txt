# The ground floor: it includes no libpq, librdkafka or RocksDB header.
add_library(detoast_processor STATIC
  arena.cpp
  avro/binary.cpp
  avro/json_bridge.cpp
  avro/schema.cpp
  batch_loop.cpp
  bytes.cpp
  column_rules.cpp
  debezium/avro_decoder.cpp
  debezium/avro_layout.cpp
  debezium/broken_json.cpp
  debezium/change_facts.cpp
  debezium/connect_schemas.cpp
  debezium/handoffs.cpp
  debezium/json_decoder.cpp
  debezium/key_encodings.cpp
  debezium/markers.cpp
  debezium/redelivery.cpp
  file.cpp
  json/json_index.cpp
  json/json_text.cpp
  learning.cpp
  log.cpp
  lookup_round.cpp
  meter.cpp
  position.cpp
  stage.cpp
  state/column_list.cpp
  state/inspection.cpp
  state/resume.cpp
  state/row_record.cpp
  state/rows.cpp
  state/sweeper.cpp
  state/table_record.cpp
  state/tables.cpp
  stop_flag.cpp
  store.cpp
  tally.cpp
  task.cpp)
target_include_directories(detoast_processor
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}> $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(detoast_processor
  PUBLIC fmt::fmt
  PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> OpenSSL::Crypto PkgConfig::liblz4 PkgConfig::xxhash
    simdjson::simdjson spdlog::spdlog)
