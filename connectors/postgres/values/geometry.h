#pragma once

#include <string>
#include <string_view>

namespace detoast::postgres {

/// Appends a point, box, lseg, path, polygon, circle or line as Debezium's struct, most of which hold its WKB.
void append_geometry(std::string& out, std::string_view type_name, std::string_view text);

}  // namespace detoast::postgres
