#pragma once

/// The codes of errors and problems, besides the one that each ErrorKind has. docs/monitoring.md lists them. Users
/// match on them, so none is ever renamed.
namespace detoast::codes {

inline constexpr const char* gap = "gap";
inline constexpr const char* slot_in_use = "slot_in_use";
inline constexpr const char* source_is_standby = "source_is_standby";
inline constexpr const char* server_silent = "server_silent";
inline constexpr const char* long_wait = "long_wait";
inline constexpr const char* login_refused = "login_refused";
inline constexpr const char* topic_refused = "topic_refused";
inline constexpr const char* record_too_large = "record_too_large";
inline constexpr const char* unroutable = "unroutable";
inline constexpr const char* unknown_value = "unknown_value";
inline constexpr const char* bad_encoding = "bad_encoding";
inline constexpr const char* sink_refusal = "sink_refusal";
inline constexpr const char* schema_mismatch = "schema_mismatch";
inline constexpr const char* state_damaged = "state_damaged";
inline constexpr const char* out_of_memory = "out_of_memory";

inline constexpr const char* table_parked = "table_parked";
inline constexpr const char* table_left_out = "table_left_out";
inline constexpr const char* not_published = "not_published";
inline constexpr const char* values_may_differ = "values_may_differ";

}  // namespace detoast::codes
