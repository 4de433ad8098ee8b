#include "cli/output.h"

#include <cstdio>

namespace ramjet::cli {

void print(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); }

Result<void> flush_output() {
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return {};
  return fail_with_errno(errno, "cannot write to standard output");
}

}  // namespace ramjet::cli
