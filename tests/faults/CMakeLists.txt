# Preloaded into the program by tests/e2e/torture, so that the program itself has no hooks.
add_library(detoast_faults MODULE hooks.cpp)
target_include_directories(detoast_faults PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(detoast_faults PRIVATE PkgConfig::rdkafka PkgConfig::rocksdb PostgreSQL::PostgreSQL Threads::Threads
  ${CMAKE_DL_LIBS})
