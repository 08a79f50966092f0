# Without TSan it is only there for clang-tidy.
if(DETOAST_TSAN)
  add_executable(detoast_threads threads_test.cpp)
  target_sources(detoast PRIVATE c11_threads.cpp)
else()
  add_library(detoast_threads OBJECT EXCLUDE_FROM_ALL threads_test.cpp c11_threads.cpp)
endif()
target_link_libraries(detoast_threads PRIVATE detoast_cli GTest::gtest_main nlohmann_json::nlohmann_json PkgConfig::httplib)
