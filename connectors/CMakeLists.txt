add_library(detoast_connectors STATIC)
add_folder_sources(detoast_connectors)
target_compile_definitions(detoast_connectors PUBLIC DETOAST_VERSION="${PROJECT_VERSION}")
target_link_libraries(detoast_connectors
  PUBLIC detoast_processor
  PRIVATE CURL::libcurl nlohmann_json::nlohmann_json OpenSSL::Crypto PkgConfig::mariadb PkgConfig::rdkafka
    PostgreSQL::PostgreSQL Threads::Threads)
