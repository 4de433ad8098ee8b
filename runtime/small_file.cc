#include "runtime/small_file.h"

#include <fcntl.h>

#include <cerrno>
#include <cstdio>
#include <fstream>

#include "runtime/units.h"

namespace ramjet {

Result<std::string> read_start_of_file(const std::string& path, std::size_t max_bytes) {
  std::ifstream file(path, std::ios::binary);
  std::string bytes(max_bytes + 1, '\0');
  if (file) file.read(bytes.data(), std::ssize(bytes));
  if (!file && !file.eof()) return fail_with_errno(errno, fmt::format("cannot read \"{}\"", path));
  return bytes.substr(0, static_cast<std::size_t>(file.gcount()));
}

Result<std::string> text_of_file(const std::string& path, std::string_view bytes) {
  if (bytes.find('\0') != std::string_view::npos) {
    return fail(std::errc::invalid_argument, "{}: it has NUL bytes; save it as UTF-8 text", path);
  }
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  while (bytes.starts_with(byte_order_mark)) bytes.remove_prefix(byte_order_mark.size());
  return std::string(bytes);
}

Result<std::string> read_text_file(const std::string& path, std::size_t max_bytes) {
  auto bytes = read_start_of_file(path, max_bytes);
  if (!bytes) return bytes;
  if (bytes->size() > max_bytes) {
    return fail(std::errc::file_too_large, "{}: it may have {} KiB at most", path,
                max_bytes / 1_KiB);
  }
  return text_of_file(path, *bytes);
}

Result<std::string> read_secret_file(const std::string& path) {
  auto text = read_text_file(path, 1_KiB);
  if (!text) return text;
  text->erase(text->find_last_not_of("\r\n") + 1);
  if (!text->empty() && text->find_first_of("\r\n") == std::string::npos) return text;
  return fail(std::errc::invalid_argument, "{}: it must have a secret on one line, and no more",
              path);
}

Result<void> write_new_file(const std::string& path, const std::string& text, mode_t mode) {
  const int descriptor = ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  std::FILE* file = descriptor >= 0 ? fdopen(descriptor, "w") : nullptr;
  if (file == nullptr) return fail_with_errno(errno, "cannot create " + path);
  const bool written = std::fputs(text.c_str(), file) != EOF;
  if (std::fclose(file) == 0 && written) return {};
  const Failure failure = fail_with_errno(errno, "cannot write " + path);
  std::remove(path.c_str());
  return failure;
}

}  // namespace ramjet
