// The forms of cells that both the log and queries have to be brought into.
#pragma once

#include <string>
#include <string_view>

namespace detoast::mysql {

/// The digits of the lowest `count` bits of a big-endian number.
void append_bit_digits(std::string& out, std::string_view bytes, unsigned count);
/// For MySQL's own form: four bytes of SRID, then well-known binary.
void append_ewkb(std::string& out, std::string_view bytes);
/// The other way round. Throws if the text is none.
std::string geometry_bytes(std::string_view ewkb);
/// For little-endian floats, as in [1,2.5].
void append_vector_text(std::string& out, std::string_view bytes);
/// A time without the zeros at the end of its fraction.
std::string_view without_idle_zeros(std::string_view time);

}  // namespace detoast::mysql
