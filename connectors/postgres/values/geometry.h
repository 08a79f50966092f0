#pragma once

#include <string>
#include <string_view>

namespace detoast::postgres {

/// Appends a point, box, lseg, path, polygon, circle or line as Debezium's struct, most of which hold its WKB.
void append_geometry(std::string& out, std::string_view type_name, std::string_view text);

/// Appends a geometry or a geography of PostGIS, whose text is its extended WKB in hex, as Debezium's struct.
void append_postgis(std::string& out, std::string_view type_name, std::string_view text);
std::string empty_postgis_json(std::string_view type_name);

}  // namespace detoast::postgres
