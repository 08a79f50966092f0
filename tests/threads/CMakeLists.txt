# Without TSan it is only there for clang-tidy.
if(DETOAST_TSAN)
  file(GLOB admin ../../cli/admin/*.cpp)
  add_executable(detoast_threads threads_test.cpp ${admin} ../../cli/arguments.cpp ../../cli/backfill_request.cpp
    ../../cli/progress.cpp ../../cli/settings_sources.cpp)
else()
  add_library(detoast_threads OBJECT EXCLUDE_FROM_ALL threads_test.cpp)
endif()
target_compile_definitions(detoast_threads PRIVATE DETOAST_VERSION="${PROJECT_VERSION}")
target_link_libraries(detoast_threads PRIVATE Boost::program_options detoast_connectors detoast_statestore
  GTest::gtest_main nlohmann_json::nlohmann_json OpenSSL::Crypto PkgConfig::httplib)
