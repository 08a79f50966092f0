cmake_minimum_required(VERSION 3.25)
project(detoast_inline_example LANGUAGES CXX)

if(NOT TARGET detoast::detoast)
  find_package(detoast REQUIRED)
endif()

add_executable(detoast_inline_example main.cpp)
target_link_libraries(detoast_inline_example PRIVATE detoast::detoast)
