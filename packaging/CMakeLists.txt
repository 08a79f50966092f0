# What `cmake --install` puts in place. One .deb holds the component "program", and another "iceberg".
include(CMakePackageConfigHelpers)

set(manual ${CMAKE_CURRENT_BINARY_DIR}/detoast.1)
set(completion ${CMAKE_CURRENT_BINARY_DIR}/detoast)
add_custom_command(OUTPUT ${manual} ${manual}.gz ${completion}
  COMMAND detoast --manual-page >${manual}
  COMMAND gzip --best --no-name --keep --force ${manual}
  COMMAND detoast --bash-completion >${completion}
  DEPENDS detoast)
add_custom_target(detoast_installed ALL DEPENDS ${manual}.gz ${completion} detoast_library)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)
install(TARGETS detoast)
install(FILES ${manual}.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${completion} DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES detoast-capture@.service detoast-relay@.service DESTINATION lib/systemd/system)
install(FILES ../README.md capture.conf relay.conf TYPE DOC)
install(FILES ../LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY ../docs ../monitoring TYPE DOC)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME library)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/detoast)
set_target_properties(detoast_library PROPERTIES EXPORT_NAME detoast)
install(TARGETS detoast_library detoast_processor detoast_statestore EXPORT targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ../include/detoast TYPE INCLUDE)
install(EXPORT targets NAMESPACE detoast:: FILE detoastTargets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(detoastConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES detoastConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/detoastConfigVersion.cmake DESTINATION ${package_folder})

set(CPACK_GENERATOR DEB)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_ALL program)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_NAME detoast)
if(TARGET detoast_parquet)
  add_dependencies(detoast_installed detoast_parquet)
  list(APPEND CPACK_COMPONENTS_ALL iceberg)
endif()
set(CPACK_PACKAGE_CONTACT "The detoast project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "puts withheld TOAST values back into Postgres change events")
set(CPACK_DEBIAN_PROGRAM_DESCRIPTION "Postgres leaves unchanged large values out of an UPDATE's change event. detoast
remembers each row's values and fills them in: between two Kafka topics, or as
a Postgres reader of its own. It also guards and repairs sink databases.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_DEPENDS passwd)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SUGGESTS detoast-iceberg)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/debian/postinst ${CMAKE_CURRENT_SOURCE_DIR}/debian/prerm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_ICEBERG_DESCRIPTION "This component lets detoast write Apache Iceberg tables. It holds Apache's
own build of the Arrow and Parquet libraries.")
set(CPACK_DEBIAN_ICEBERG_PACKAGE_DEPENDS "detoast (= ${PROJECT_VERSION})")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
