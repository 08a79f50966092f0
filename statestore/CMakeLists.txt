add_library(detoast_statestore STATIC
  blob_collector.cpp
  ledger.cpp
  memory_store.cpp
  request_folder.cpp
  rocks_store.cpp
  rocks_tuning.cpp
  state_folder.cpp
  write_behind_store.cpp)
target_link_libraries(detoast_statestore
  PUBLIC detoast_processor
  PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> PkgConfig::rocksdb Threads::Threads)
