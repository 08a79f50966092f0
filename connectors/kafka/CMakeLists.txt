add_connector(kafka COLD "^(check/|cutover/|[^/]*$)" LIBRARIES PkgConfig::rdkafka)
