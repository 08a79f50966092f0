add_library(detoast_sql STATIC)
add_folder_sources(detoast_sql COLD .)
target_link_libraries(detoast_sql PUBLIC detoast_mysql detoast_postgres)
