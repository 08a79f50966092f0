#include "connectors/all.h"

// Declares the function that a folder of connectors/ defines, and calls it.
#define ADD_CONNECTOR(name)         \
  Connector name##_connector(void); \
  connectors.push_back(name##_connector())

namespace detoast {

const Connectors& all_connectors() {
  static const Connectors table = [] {
    // Help texts name them in this order.
    std::vector<Connector> connectors;
    ADD_CONNECTOR(ndjson);
    ADD_CONNECTOR(null);
    ADD_CONNECTOR(kafka);
    ADD_CONNECTOR(redis);
    ADD_CONNECTOR(rabbitmq);
    ADD_CONNECTOR(activemq);
    ADD_CONNECTOR(postgres);
    ADD_CONNECTOR(mysql);
    ADD_CONNECTOR(sqlite);
    ADD_CONNECTOR(iceberg);
    return Connectors(std::move(connectors));
  }();
  return table;
}

}  // namespace detoast
