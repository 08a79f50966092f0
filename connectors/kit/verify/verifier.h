#pragma once

#include "connectors/kit/verify/table_pair.h"
#include "connectors/kit/verify/verify_plan.h"

namespace detoast {

struct VerifyOptions {
  bool repairs = false;
  bool keeps_extra_rows = false;
  /// How many rows of a table to name.
  std::size_t samples = 0;
  /// How long a change may take to reach the sink, where the source cannot tell.
  std::chrono::milliseconds lag{};
  /// Called for each table with its label and about how many rows it has. What it returns is told of those read.
  std::function<TablePair::OnRows(const std::string& label, std::uint64_t rows)> watch;
};

struct TableVerdict {
  struct Row {
    RowState::Kind kind;
    /// Each column's name and text.
    std::vector<std::pair<std::string, std::string>> key;
    std::vector<std::string> columns;
    bool is_repaired = false;
  };

  bool is_equal() const { return problem.empty() && repaired == different + missing + extra; }

  std::string source, target;
  std::uint64_t rows = 0;
  /// The rows that stayed so, and how many of them all are equal now.
  std::uint64_t different = 0, missing = 0, extra = 0, repaired = 0;
  /// They were unequal at each look, but the source had changed them each time.
  std::uint64_t unsettled = 0;
  std::vector<Row> samples;
  /// A difference that is not in single rows, with its fix; empty if there is none.
  std::string problem;
  std::vector<std::string> warnings;
};

/// Compares a table with its copy while both are written.
TableVerdict verify_table(SourceRows& source, SinkDatabase& sink, const VerifiedTable& table,
                          const VerifyOptions& options, const StopFlag& stop);

}  // namespace detoast
