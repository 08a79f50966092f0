add_connector(kafka COLD "^(check/|tables/dead_letter_file|cutover/|[^/]*$)" LIBRARIES PkgConfig::rdkafka)
