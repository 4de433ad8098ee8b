#include "runtime/result.h"

namespace ramjet {

Failure fail_with_errno(int error_number, std::string_view action) {
  const std::error_code code(error_number, std::generic_category());
  return Failure(Error{code, fmt::format("{}: {}", action, code.message())});
}

}  // namespace ramjet
