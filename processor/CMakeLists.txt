# The ground floor: it includes no libpq, librdkafka or RocksDB header.
add_library(detoast_processor STATIC)
add_folder_sources(detoast_processor)
target_include_directories(detoast_processor
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}> $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(detoast_processor
  PUBLIC fmt::fmt
  PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> OpenSSL::Crypto PkgConfig::liblz4 PkgConfig::xxhash
    spdlog::spdlog)
