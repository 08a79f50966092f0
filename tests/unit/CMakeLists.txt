include(GoogleTest)

add_executable(detoast_tests)
add_folder_sources(detoast_tests)
target_link_libraries(detoast_tests PRIVATE detoast::detoast detoast_iceberg detoast_kafka detoast_mysql detoast_postgres
  nlohmann_json::nlohmann_json PkgConfig::rocksdb GTest::gtest_main)
gtest_discover_tests(detoast_tests DISCOVERY_MODE PRE_TEST)
