add_library(detoast_kit STATIC)
add_folder_sources(detoast_kit COLD "^(options/|shape/shaped_plan|[^/]*$)")
target_link_libraries(detoast_kit PUBLIC detoast_formats detoast_statestore Threads::Threads)
