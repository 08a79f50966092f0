set(at_the_start backfill_requests continuity new_tables options origin plan preflight publication scan_keys slot
  start table_names user_tables write_safety)
list(JOIN at_the_start | at_the_start)
add_connector(postgres COLD "^(check/|capture/(${at_the_start}).cpp|[^/]*$)" LIBRARIES PostgreSQL::PostgreSQL)
