set(at_the_start backfill_requests continuity copy_note copy_watch drift new_tables options origin parked_changes plan preflight publication reading_plan scan_keys slot
  start table_names user_tables write_safety)
list(JOIN at_the_start | at_the_start)
add_connector(postgres COLD "^(poll/|check/|client/(diagnosis|dsn|membership)|sink/(copied_triggers|sequences|sink_catalog|source_types|table_sql)|capture/(${at_the_start}).cpp|[^/]*$)" LIBRARIES PostgreSQL::PostgreSQL)
