add_library(detoast_formats STATIC)
add_folder_sources(detoast_formats COLD "^(connect/[^i]|debezium/(config/|draft/([^d]|dr)|settings/)|debezium/encode/event_options|offload/|protobuf/(connect_proto|schema).cpp|avro/schema.cpp|registry/(api|http).cpp)")
target_link_libraries(detoast_formats
  PUBLIC detoast_processor
  PRIVATE CURL::libcurl nlohmann_json::nlohmann_json OpenSSL::Crypto PkgConfig::protobuf PkgConfig::xxhash
    simdjson::simdjson)
