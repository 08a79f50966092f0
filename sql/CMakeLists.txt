file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(detoast_sql STATIC ${sources})
target_link_libraries(detoast_sql PUBLIC detoast_connectors)
