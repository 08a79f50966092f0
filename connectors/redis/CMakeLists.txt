# Its pkg-config file defines a macro that would spoil the shared headers.
add_connector(redis COLD "^(connector|server_facts)" LIBRARIES ${hiredis_LINK_LIBRARIES})
