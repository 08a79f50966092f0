# The public library. Its users see only include/detoast.
add_library(detoast_library STATIC enricher.cpp)
add_library(detoast::detoast ALIAS detoast_library)
target_compile_features(detoast_library PUBLIC cxx_std_20)
target_include_directories(detoast_library PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(detoast_library PRIVATE detoast_statestore)
