add_library(detoast_connectors STATIC
  ndjson/enriched_line_sink.cpp
  ndjson/line_output.cpp
  ndjson/line_parser.cpp
  ndjson/line_reader.cpp
  ndjson/line_source.cpp
  ndjson/line_splicer.cpp
  ndjson/record_line_sink.cpp
  ndjson/waiting_lines.cpp
  postgres/capture/capture_source.cpp
  postgres/capture/change_reader.cpp
  postgres/capture/envelope_encoder.cpp
  postgres/capture/origin.cpp
  postgres/capture/pgoutput.cpp
  postgres/capture/preflight.cpp
  postgres/capture/publication.cpp
  postgres/capture/relations.cpp
  postgres/capture/replication_stream.cpp
  postgres/capture/slot.cpp
  postgres/capture/snapshot_reader.cpp
  postgres/capture/start.cpp
  postgres/capture/table_layout.cpp
  postgres/capture/table_watch.cpp
  postgres/catalog.cpp
  postgres/connection.cpp
  postgres/lookup_query.cpp
  postgres/source_lookup.cpp
  postgres/types.cpp
  postgres/values/debezium_values.cpp
  postgres/values/numbers.cpp
  postgres/values/temporal.cpp
  postgres/values/text_cursor.cpp
  postgres/values/topic_values.cpp
  postgres/visibility.cpp)
target_compile_definitions(detoast_connectors PUBLIC DETOAST_VERSION="${PROJECT_VERSION}")
target_link_libraries(detoast_connectors
  PUBLIC detoast_processor
  PRIVATE OpenSSL::Crypto PostgreSQL::PostgreSQL Threads::Threads)
