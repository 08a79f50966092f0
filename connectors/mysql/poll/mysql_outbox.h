#pragma once

#include <memory>

#include "connectors/kit/poll/outbox_database.h"
#include "processor/base/stop_flag.h"

namespace detoast::mysql {

std::unique_ptr<OutboxDatabase> open_outbox(const std::string& url, const StopFlag& stop);

}  // namespace detoast::mysql
