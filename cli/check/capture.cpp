// What capture makes of its options and of a connector's settings.

#include "cli/check/checks.h"
#include "connectors/all.h"
#include "connectors/kit/fit_settings.h"
#include "connectors/kit/options/capture_options.h"
#include "connectors/kit/options/outbox_options.h"
#include "connectors/kit/shape/shaped_plan.h"

namespace detoast::cli {
namespace {

void list_verdicts(const CaptureSettings& settings, Finding::Level unsupported, Findings& findings) {
  for (const auto& [name, kind, why] : settings.verdicts) {
    if (kind == SettingVerdict::Kind::honoured) findings.pass(name, "honoured by capture");
    if (kind == SettingVerdict::Kind::without_effect) findings.pass(name, "without effect in capture: " + why);
    if (kind != SettingVerdict::Kind::unsupported) continue;
    findings.all.push_back({unsupported, name, "unsupported by capture: " + why,
                            "Change it in a copy of the file, or keep the connector and put relay behind it"});
  }
}

/// With a database as its sink, a connector is there for its marker.
bool is_takeover(const Arguments& arguments) {
  const std::string address = arguments.text("sink");
  if (!arguments.has("connector") || arguments.has("brokers") || arguments.has("topic") || address.empty())
    return false;
  const SinkType* const sink = all_connectors().sink_with_url(address);
  return sink != nullptr ? !sink->traits.applies_to_rows
                         : address.find("://") == std::string::npos && !is_libpq_string(address);
}

}  // namespace

CaptureSettings check_capture(Arguments& arguments, Findings& findings) {
  Arguments own = arguments;
  own.remove("connector");
  // The outbox that is polled may be the connector's.
  CaptureSettings settings = capture_settings(arguments.has("poll") ? arguments : own);
  if (!arguments.has("connector")) {
    findings.attempt("options", {}, [&] { refuse_unsupported(settings); });
  } else if (is_takeover(arguments)) {
    settings = capture_settings(arguments);
    list_verdicts(settings, Finding::Level::fail, findings);
    for (const Caveat& caveat : settings.caveats) findings.warn("connector", caveat.problem, caveat.fix);
    arguments = completed_by(settings, own);
    findings.attempt("sink", {},
                     [&] { check_formats(arguments, settings, all_connectors().sink_for(arguments.text("sink"))); });
  } else {
    try {
      list_verdicts(capture_settings(arguments), Finding::Level::warn, findings);
    } catch (const Error& error) {
      // The check for relay reads the file too, and says what is wrong with it.
      if (error.kind() == ErrorKind::stopped) throw;
    }
  }
  if (!arguments.has("table") && settings.eventuate) arguments.set_default("table", default_outbox_table(arguments));
  const SinkType* const sink = all_connectors().sink_with_url(arguments.text("sink"));
  fit_settings(settings, arguments, all_connectors().source_for(arguments.text("source")),
               sink != nullptr ? sink->traits : SinkTraits{.takes_records = true});
  return settings;
}

std::optional<CapturePlan> check_shapes(const CapturePlan& plan, const CaptureSettings& settings, Findings& findings) {
  std::optional<CapturePlan> shaped;
  findings.attempt("options", {}, [&] {
    shaped = shape_plan(plan, settings);
    for (const Caveat& caveat : shape_caveats(plan, settings)) findings.warn("options", caveat.problem, caveat.fix);
  });
  return shaped;
}

}  // namespace detoast::cli
