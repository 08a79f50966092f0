add_connector(ndjson)
