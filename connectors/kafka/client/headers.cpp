#include "connectors/kafka/client/headers.h"

#include "connectors/kafka/client/handles.h"

namespace detoast::kafka {

std::size_t Headers::size() const { return list_ ? rd_kafka_header_cnt(list_.get()) : 0; }

Headers::Header Headers::operator[](std::size_t index) const {
  const char* name = "";
  const void* value = nullptr;
  std::size_t size = 0;
  rd_kafka_header_get_all(list_.get(), index, &name, &value, &size);
  if (value == nullptr) return {name, std::nullopt};
  return {name, std::string_view(static_cast<const char*>(value), size)};
}

std::size_t Headers::size_bytes() const {
  constexpr std::size_t lengths_bytes = 10;
  std::size_t total = 0;
  for (std::size_t i = 0, count = size(); i < count; ++i) {
    const Header header = (*this)[i];
    total += lengths_bytes + header.name.size() + header.value.value_or("").size();
  }
  return total;
}

void Headers::add(std::string_view name, std::optional<std::string_view> value) {
  if (!list_) list_.reset(rd_kafka_headers_new(2));
  const char* const bytes = !value ? nullptr : value->empty() ? "" : value->data();
  rd_kafka_header_add(list_.get(), name.data(), std::ssize(name), bytes, value ? std::ssize(*value) : 0);
}

void Headers::remove(std::string_view name) {
  if (list_) rd_kafka_header_remove(list_.get(), std::string(name).c_str());
}

Headers Headers::copy() const { return Headers(list_ ? rd_kafka_headers_copy(list_.get()) : nullptr); }

}  // namespace detoast::kafka
