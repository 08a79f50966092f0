set(at_the_start backfill_requests captured_table claim continuity definition_watch options reading_plan table_names)
list(JOIN at_the_start | at_the_start)
add_connector(mysql
  COLD "^(binlog/s[qt]|capture/(${at_the_start}).cpp|catalog/|check/|client/address|debezium/|poll/|sink/(sink_catalog|mysql_sink)|values/column_def|[^/]*$)"
  LIBRARIES OpenSSL::SSL PkgConfig::mariadb PkgConfig::zstd ZLIB::ZLIB)
