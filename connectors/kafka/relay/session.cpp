#include "connectors/kafka/relay/session.h"

#include "connectors/kafka/relay/local_state.h"

namespace detoast::kafka {
namespace {

constexpr std::size_t shared_queue_bytes = std::size_t{1} << 20U;

/// Returns the id. The topics are opened before a producer takes that from its earlier owner.
std::string open_topics(Session& session, bool is_first) {
  session.cluster.connect(is_first);
  session.routes.refresh();
  return instance_id(session.store);
}

}  // namespace

Session::Session(const RelayOptions& relay, Store& state, Pace& pace, const StopFlag& stop, bool is_first)
    : options(relay),
      store(state),
      access{options.properties, stop, options.record_creation},
      cluster(access, options.names.group()),
      routes(cluster, options),
      id(open_topics(*this, is_first)),
      producer(access, id, pace),
      consumer(access, {options.names.group(), id, options.queue_bytes}),
      shared(access, {.group = options.names.group(), .queue_bytes = shared_queue_bytes}, cluster, routes.shared(),
             store),
      lanes(consumer, options.queue_bytes) {
  producer.prepare(routes.shared());
}

}  // namespace detoast::kafka
