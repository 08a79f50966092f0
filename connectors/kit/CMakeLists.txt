add_library(detoast_kit STATIC)
add_folder_sources(detoast_kit COLD "^(options/|poll/(polling|polled_table)|publish/broker_address|verify/(row_repair|verif)|shape/shaped_plan|tables/(copy_record|open_table|schema_step|table_comparison|table_sink_type|target.cpp|target_names|type_fit)|[^/]*$)")
target_link_libraries(detoast_kit PUBLIC detoast_formats detoast_statestore Threads::Threads PRIVATE OpenSSL::SSL PkgConfig::xxhash)
