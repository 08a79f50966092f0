add_connector(mysql COLD . LIBRARIES PkgConfig::mariadb)
