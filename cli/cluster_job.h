#pragma once

#include <memory>
#include <string>

#include "cli/cluster.h"
#include "cli/command.h"
#include "cli/credentials.h"

namespace ramjet::cli {

/// A command's work on a running cluster. Its flags write to its members before it runs.
class ClusterJob {
 public:
  virtual ~ClusterJob() = default;

  /// It has a core to itself, so it may block on standard output.
  virtual Task<Result<void>> run(Cluster& cluster) = 0;

  ClusterOptions options;
  SecurityFlags security_flags;
};

/// Makes `command` run `job`, and gives it --nameserver, --timeout, --json and the SecurityFlags.
Command cluster_job_command(std::shared_ptr<ClusterJob> job, Command command);

/// A name, as the first argument.
Flag topic_argument(std::string& target);
Flag group_argument(std::string& target);

}  // namespace ramjet::cli
