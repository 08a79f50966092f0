#pragma once

#include "connectors/mysql/catalog/table_definition.h"

namespace detoast::mysql {

/// It connects for each question, since those are rare. The flag must outlive it.
std::shared_ptr<SourceDefinitions> open_definitions(const Address& address, const StopFlag& stop);

}  // namespace detoast::mysql
