file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(detoast_statestore STATIC ${sources})
target_link_libraries(detoast_statestore
  PUBLIC detoast_processor
  PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> PkgConfig::rocksdb Threads::Threads)
