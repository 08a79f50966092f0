add_connector(kafka COLD "^(check/|client/tokens|tables/dead_letter_file|cutover/|[^/]*$)" LIBRARIES nlohmann_json::nlohmann_json PkgConfig::rdkafka)
