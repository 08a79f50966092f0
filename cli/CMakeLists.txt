# All but main(), so that the tests can build the program with hooks around its sink.
add_library(detoast_cli STATIC)
add_folder_sources(detoast_cli COLD . EXCLUDE main.cpp)
# librdkafka frees on one thread what it allocates on another, which glibc's allocator serves with a lock.
pkg_check_modules(jemalloc IMPORTED_TARGET GLOBAL jemalloc)
if(jemalloc_FOUND AND NOT DETOAST_SANITIZE AND NOT DETOAST_TSAN)
  target_link_libraries(detoast_cli PUBLIC PkgConfig::jemalloc)
endif()
target_link_libraries(detoast_cli
  PUBLIC detoast_connectors detoast_sql
  PRIVATE Boost::program_options nlohmann_json::nlohmann_json OpenSSL::Crypto PkgConfig::httplib)

add_executable(detoast main.cpp)
target_link_libraries(detoast PRIVATE detoast_cli)
set_target_properties(detoast PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
