add_connector(sqlite COLD "^(connector|sink_catalog|sqlite_sink)" LIBRARIES PkgConfig::sqlite)
