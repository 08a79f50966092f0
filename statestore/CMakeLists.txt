add_library(detoast_statestore STATIC)
add_folder_sources(detoast_statestore)
target_link_libraries(detoast_statestore
  PUBLIC detoast_processor
  PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> PkgConfig::rocksdb Threads::Threads)
