add_connector(mysql COLD "^(client/address|connector|poll/|sink/(sink_catalog|mysql_sink))" LIBRARIES PkgConfig::mariadb)
