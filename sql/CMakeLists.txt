add_library(detoast_sql STATIC
  audit.cpp
  chunks.cpp
  dialect.cpp
  guard_name.cpp
  guard_plan.cpp
  mysql/catalog.cpp
  mysql/guards.cpp
  mysql/mysql_dialect.cpp
  mysql/rows.cpp
  postgres/catalog.cpp
  postgres/column_forms.cpp
  postgres/guards.cpp
  postgres/postgres_dialect.cpp
  postgres/rows.cpp
  repair_source.cpp
  selection.cpp
  table.cpp
  warnings.cpp)
target_link_libraries(detoast_sql PUBLIC detoast_connectors)
