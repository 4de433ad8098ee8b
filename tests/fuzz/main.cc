// fuzz                                     lists the targets
// fuzz TARGET [CORPUS] [LIBFUZZER FLAG...]  fuzzes one
// fuzz TARGET FILE...                      repeats a finding

#include <fmt/core.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "tests/fuzz/target.h"

namespace ramjet::fuzz {
namespace {

constexpr const Target* targets[] = {&frames, &json_header, &binary_header, &batch,       &record,
                                     &sql,    &bodies,      &broker_conf,   &proxy_header};

const Target* chosen = nullptr;

/// Yields the flag that has libFuzzer start from them.
std::string write_seeds(const Target& target, const std::filesystem::path& directory) {
  std::filesystem::create_directories(directory);
  std::string flag = "-seed_inputs=";
  int number = 0;
  for (const std::string& seed : target.seeds()) {
    const std::string path = directory / fmt::format("{}-{}", target.name, number);
    std::ofstream(path, std::ios::binary) << seed;
    flag += (number++ == 0 ? "" : ",") + path;
  }
  return flag;
}

void choose_target(int count, char** arguments) {
  for (const Target* target : targets) {
    if (count == 1) fmt::print("{}\n", target->name);
    if (count > 1 && target->name == arguments[1]) chosen = target;
  }
  if (count == 1) std::exit(0);
  if (chosen == nullptr) {
    fmt::print(stderr, "there is no target {}; `{}` lists them\n", arguments[1], arguments[0]);
    std::exit(2);
  }
  static std::string flag =
      write_seeds(*chosen, std::filesystem::path(arguments[0]).replace_filename("seeds"));
  arguments[1] = flag.data();
}

}  // namespace
}  // namespace ramjet::fuzz

// NOLINTBEGIN(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  ramjet::fuzz::choose_target(*count, *arguments);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  ramjet::fuzz::chosen->check({reinterpret_cast<const char*>(data), size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
