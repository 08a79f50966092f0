# The program with fault hooks, for tests/e2e/torture. Its own definitions hide those of RocksDB and libc.
add_executable(detoast_faults)
add_folder_sources(detoast_faults COLD .)
# It finds the Parquet component beside itself.
set_target_properties(detoast_faults PROPERTIES ENABLE_EXPORTS ON DEFINE_SYMBOL ""
                      RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
target_link_libraries(detoast_faults PRIVATE detoast_cli PkgConfig::rocksdb ${CMAKE_DL_LIBS})
