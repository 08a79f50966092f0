add_executable(detoast)
add_folder_sources(detoast)
set_target_properties(detoast PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# librdkafka frees on one thread what it allocates on another, which glibc's allocator serves with a lock.
pkg_check_modules(jemalloc IMPORTED_TARGET jemalloc)
if(jemalloc_FOUND AND NOT DETOAST_SANITIZE AND NOT DETOAST_TSAN)
  target_link_libraries(detoast PRIVATE PkgConfig::jemalloc)
endif()
target_link_libraries(detoast PRIVATE Boost::program_options detoast_connectors detoast_sql detoast_statestore
  nlohmann_json::nlohmann_json OpenSSL::Crypto PkgConfig::httplib Threads::Threads)
