add_connector(mysql COLD "^(client/address|connector|sink/(sink_catalog|mysql_sink))" LIBRARIES PkgConfig::mariadb)
