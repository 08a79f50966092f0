include(GoogleTest)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(detoast_tests ${sources})
target_link_libraries(detoast_tests PRIVATE detoast::detoast detoast_connectors detoast_statestore GTest::gtest_main)
gtest_discover_tests(detoast_tests DISCOVERY_MODE PRE_TEST)
