add_library(detoast_statestore STATIC)
add_folder_sources(detoast_statestore COLD "ledger|_folder")
target_link_libraries(detoast_statestore
  PUBLIC detoast_processor
  PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> PkgConfig::rocksdb Threads::Threads)
