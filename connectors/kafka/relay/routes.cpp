#include "connectors/kafka/relay/routes.h"

#include <fmt/core.h>

#include <algorithm>

#include "detoast/error.h"
#include "processor/base/codes.h"
#include "processor/base/log.h"

namespace detoast::kafka {

void Routes::refresh() {
  opener_.refresh();
  const std::map<std::string, TopicShape>& existing = opener_.existing();
  std::erase_if(routes_, [&](const auto& route) { return !existing.contains(route.first); });
  std::vector<std::string> names;
  for (const auto& [topic, shape] : existing) {
    if (!options_.names.is_input(topic)) continue;
    if (const auto known = routes_.find(topic); known == routes_.end()) {
      options_.found_input(names.emplace_back(topic));
    } else if (known->second->partitions != shape.partitions) {
      throw Error(ErrorKind::transient, fmt::format("the partition count of {} has changed", topic));
    }
  }
  std::vector<InputTopic> inputs;
  std::vector<TopicWish> wishes;
  for (TopicSettings& settings : cluster_.settings(names)) {
    const std::string& name = names[inputs.size()];
    const InputTopic& input = inputs.emplace_back(name, existing.at(name), std::move(settings));
    check_history(input);
    wishes.insert(wishes.end(), {output_wish(options_.names, input), changelog_wish(options_.names, input)});
  }
  options_.names.report_missing(existing, options_.exit_at_end);
  const std::vector<OpenedTopic> opened = opener_.open(wishes);
  if (shared_.topic.empty()) {
    const std::vector<OpenedTopic> shared = opener_.open(shared_wishes(options_.names, inputs));
    shared_ = shared.front().destination;
    shared_.compress = false;
    if (shared.size() > 1) dead_letters_ = shared.back().destination;
  }
  for (std::size_t i = 0; i < inputs.size(); ++i)
    routes_[inputs[i].name] = std::make_shared<Route>(make_route(inputs[i], opened[2 * i], opened[2 * i + 1]));
}

void Routes::check_history(const InputTopic& input) const {
  const std::string output = options_.names.output(input.name);
  const auto changelog = opener_.existing().find(options_.names.changelog(input.name));
  if (changelog == opener_.existing().end()) return;
  if (changelog->second.partitions < input.shape.partitions && !options_.accept_gap) {
    throw Error(ErrorKind::failed,
                fmt::format("the partition count of {} has changed from {} to {}, so rows have moved away from their "
                            "stored values",
                            input.name, changelog->second.partitions, input.shape.partitions),
                fmt::format("Give {} {} partitions too, then run once with --accept-gap, which forgets those values",
                            output, input.shape.partitions))
        .coded(codes::gap);
  }
  if (opener_.existing().contains(output)) return;
  log::warn(
      fmt::format("{} does not exist, though the group has read {} before. It gets only the records from here on; a "
                  "new --group starts from the first",
                  output, input.name));
}

Route Routes::make_route(const InputTopic& input, const OpenedTopic& output, OpenedTopic changelog) {
  const std::int32_t partitions = input.shape.partitions;
  const std::string& output_name = output.destination.topic;
  const std::string& changelog_name = changelog.destination.topic;
  if (output.destination.partitions != partitions) {
    throw Error(ErrorKind::usage,
                fmt::format("{} has {} partitions and {} has {}, so records could not keep their partition", input.name,
                            partitions, output_name, output.destination.partitions),
                "Give both the same partition count, or choose another --suffix");
  }
  if (const auto type = output.settings.all.find("message.timestamp.type");
      type != output.settings.all.end() && type->second == "LogAppendTime") {
    log::warn_once(output_name + " has message.timestamp.type=LogAppendTime, so records lose their timestamps");
  }

  if (changelog.destination.partitions < partitions) cluster_.grow(changelog_name, partitions);
  changelog.destination.compress = false;
  const bool changelog_expires = changelog.settings.has_policy("delete");
  if (changelog_expires)
    log::warn_once(changelog_name + " can lose state to retention; set its cleanup.policy to compact");
  const std::string weakness =
      weakness_of(opener_.existing().at(changelog_name), changelog.settings, input.shape, input.settings);
  if (!weakness.empty()) log::warn_once(fmt::format("{} is less durable than its input: {}", changelog_name, weakness));
  const std::size_t record_bytes = std::min(changelog.destination.max_bytes, shared_.max_bytes);
  return {.partitions = partitions,
          .output = output.destination,
          .changelog = changelog.destination,
          .input_expires = input.settings.has_policy("delete"),
          .changelog_expires = changelog_expires,
          .tombstones_kept_s = changelog.settings.number("delete.retention.ms", 0) / 1000,
          .max_stored_bytes = record_bytes - record_bytes / 64};
}

}  // namespace detoast::kafka
