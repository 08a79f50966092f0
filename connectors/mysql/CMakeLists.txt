add_connector(mysql COLD "^(address|connector|sink/(sink_catalog|mysql_sink))" LIBRARIES PkgConfig::mariadb)
