add_connector(null)
