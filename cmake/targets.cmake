# How the folders become targets.

# Parsing the headers that most units include takes as long as compiling most files, so targets share one compiled copy.
# This makes the target `name` for it, which the folders that are added from here on use.
macro(precompile_shared_headers name)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/${name}.cpp CONTENT "")
  add_library(${name} OBJECT ${PROJECT_BINARY_DIR}/${name}.cpp)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${name} PRIVATE fmt::fmt)
  target_precompile_headers(${name} PRIVATE <algorithm> <array> <chrono> <deque> <filesystem> <functional> <map>
    <memory> <mutex> <optional> <set> <span> <string> <thread> <unordered_map> <variant> <vector> <fmt/core.h> ${ARGN})
  set(shared_headers ${name})
endmacro()

# Compiles up to `size` files of one folder as one unit, so that they share their templates. The names in their
# anonymous namespaces must differ.
function(add_in_units target size)
  target_sources(${target} PRIVATE ${ARGN})
  target_precompile_headers(${target} REUSE_FROM ${shared_headers})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(source ${ARGN})
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "${target}_${folder}" folder)
    list(APPEND earlier_in_${folder} ${source})
    list(LENGTH earlier_in_${folder} count)
    math(EXPR group "(${count} - 1) / ${size}")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder}${group})
  endforeach()
endfunction()

# add_folder_sources(TARGET [COLD REGEX] [EXCLUDE FILE...])
#
# Gives the target all sources under the current folder. The files whose paths match COLD do nothing for each event, so
# a release optimises them less, which halves their time. Its other units are small, so that a change compiles soon.
function(add_folder_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" COLD EXCLUDE)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  list(REMOVE_ITEM sources ${arg_EXCLUDE} "")
  if(NOT CMAKE_BUILD_TYPE STREQUAL Release)
    add_in_units(${target} 100 ${sources})
    return()
  endif()
  if(DEFINED arg_COLD)
    set(cold ${sources})
    list(FILTER cold INCLUDE REGEX "${arg_COLD}")
    list(FILTER sources EXCLUDE REGEX "${arg_COLD}")
    add_library(${target}_cold OBJECT EXCLUDE_FROM_ALL)
    add_in_units(${target}_cold 16 ${cold})
    target_include_directories(${target}_cold PRIVATE $<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>)
    target_compile_definitions(${target}_cold PRIVATE $<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>)
    target_compile_options(${target}_cold PRIVATE $<TARGET_PROPERTY:${target},COMPILE_OPTIONS> -O1)
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:${target}_cold>)
    set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
  endif()
  if(sources)
    add_in_units(${target} 12 ${sources})
  endif()
endfunction()

# add_connector(NAME [COLD REGEX] [LIBRARIES TARGET...]) makes the current folder the target detoast_NAME.
function(add_connector name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LIBRARIES)
  add_library(detoast_${name} STATIC)
  add_folder_sources(detoast_${name} ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(detoast_${name} PUBLIC detoast_kit PRIVATE ${arg_LIBRARIES})
endfunction()
