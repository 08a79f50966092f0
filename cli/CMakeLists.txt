add_executable(detoast
  arguments.cpp
  capture.cpp
  enrich.cpp
  main.cpp
  pipeline.cpp
  relay.cpp
  state_forget.cpp)
set_target_properties(detoast PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(detoast PRIVATE Boost::program_options detoast_connectors detoast_statestore)
