#include "connectors/kafka/relay/session.h"

#include "connectors/kafka/relay/local_state.h"
#include "detoast/error.h"

namespace detoast::kafka {
namespace {

constexpr std::size_t shared_queue_bytes = std::size_t{1} << 20U;

std::size_t open_topics(Session& session, bool is_first) {
  session.cluster.connect(is_first);
  session.routes.refresh();
  const std::size_t batch_bytes = session.routes.batch_bytes();
  refuse_above(session.options.properties, {{"batch.size", std::to_string(batch_bytes)}},
               "every topic must take a whole batch");
  return batch_bytes;
}

}  // namespace

Session::Session(const RelayOptions& relay, Store& state, const StopFlag& stop, bool is_first)
    : options(relay),
      store(state),
      access{options.properties, stop, options.record_creation},
      id(instance_id(store)),
      cluster(access, options.names.group()),
      routes(cluster, options),
      batch_bytes(open_topics(*this, is_first)),
      producer(access, id, batch_bytes),
      consumer(access, {options.names.group(), id, options.queue_bytes}),
      shared(access, {.group = options.names.group(), .queue_bytes = shared_queue_bytes}, cluster, routes.shared(),
             store),
      lanes(consumer, options.queue_bytes) {
  producer.prepare(routes.shared());
}

void Session::refresh_routes() {
  routes.refresh();
  if (routes.batch_bytes() < batch_bytes) {
    throw Error(ErrorKind::transient, "a new topic takes only smaller batches, which needs a new producer");
  }
}

}  // namespace detoast::kafka
