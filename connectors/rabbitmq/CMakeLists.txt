add_connector(rabbitmq COLD "^connector" LIBRARIES PkgConfig::rabbitmq)
