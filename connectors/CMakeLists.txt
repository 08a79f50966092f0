# The table of connectors. Each folder here is a target of its own, named detoast_FOLDER.
add_library(detoast_connectors STATIC all.cpp)
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
list(TRANSFORM folders REPLACE "/.*" "")
foreach(folder ${folders})
  add_subdirectory(${folder})
  target_link_libraries(detoast_connectors PUBLIC detoast_${folder})
endforeach()
