#pragma once

namespace ramjet::bench {

/// From now on SIGINT and SIGTERM only ask, so that a benchmark can report and clean up.
void catch_interrupts();
bool is_interrupted();

}  // namespace ramjet::bench
