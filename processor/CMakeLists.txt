# The ground floor: it includes no libpq, librdkafka or RocksDB header.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(detoast_processor STATIC ${sources})
target_include_directories(detoast_processor
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}> $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(detoast_processor
  PUBLIC fmt::fmt
  PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> OpenSSL::Crypto PkgConfig::liblz4 PkgConfig::xxhash
    simdjson::simdjson spdlog::spdlog)
