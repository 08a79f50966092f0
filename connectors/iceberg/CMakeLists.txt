file(GLOB component_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} parquet/*.cpp)
add_connector(iceberg
  COLD "^(catalog/|format/(avro|manifest|metadata)|maintenance/|sink/(iceberg_sink|iceberg_types|lake|progress|schema|new_tables|load|written)|table/(snap|expiry)|[^/]*$)"
  EXCLUDE ${component_sources}
  LIBRARIES nlohmann_json::nlohmann_json PkgConfig::zstd ZLIB::ZLIB ${CMAKE_DL_LIBS})

# parquet.so, which the program loads for an Iceberg sink. DETOAST_ARROW is the folder "pyarrow" of Apache's wheel.
set(DETOAST_ARROW "" CACHE PATH "Where Apache Arrow's libraries and their headers are; empty for no Iceberg sink")
if(NOT DETOAST_ARROW)
  return()
endif()
file(GLOB arrow_libraries ${DETOAST_ARROW}/libarrow.so.* ${DETOAST_ARROW}/libarrow_s3.so.* ${DETOAST_ARROW}/libparquet.so.*)
file(GLOB_RECURSE arrow_licences ${DETOAST_ARROW}-*.dist-info/LICENSE* ${DETOAST_ARROW}-*.dist-info/NOTICE*)
add_library(detoast_parquet MODULE ${component_sources})
target_include_directories(detoast_parquet PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_include_directories(detoast_parquet SYSTEM PRIVATE ${DETOAST_ARROW}/include)
target_link_libraries(detoast_parquet PRIVATE ${arrow_libraries})
set_target_properties(detoast_parquet PROPERTIES PREFIX "" OUTPUT_NAME parquet UNITY_BUILD ON INSTALL_RPATH $ORIGIN
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS detoast_parquet DESTINATION lib/detoast COMPONENT iceberg)
install(FILES ${arrow_libraries} DESTINATION lib/detoast COMPONENT iceberg)
install(FILES ${arrow_licences} DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/detoast-iceberg/apache-arrow COMPONENT iceberg)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/detoast-iceberg RENAME copyright
  COMPONENT iceberg)
