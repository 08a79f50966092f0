include(GoogleTest)

add_executable(detoast_tests
  batch_loop_test.cpp
  column_list_test.cpp
  enricher_test.cpp
  json_test.cpp
  model_test.cpp
  postgres_text_test.cpp
  relay_test.cpp
  stage_test.cpp
  store_test.cpp)
target_link_libraries(detoast_tests PRIVATE detoast::detoast detoast_connectors detoast_statestore GTest::gtest_main)
gtest_discover_tests(detoast_tests DISCOVERY_MODE PRE_TEST)
