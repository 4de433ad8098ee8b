#include "tests/support/text.h"

#include <doctest/doctest.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>

namespace ramjet::test {

std::string contents_of(const std::string& path) {
  return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
}

void write_file(const std::string& path, std::string_view contents) {
  std::filesystem::create_directories(std::filesystem::absolute(path).parent_path());
  std::ofstream file(path, std::ios::binary);
  if (!(file << contents).flush()) FAIL("cannot write ", path);
}

std::string noise(std::size_t size, std::uint64_t seed) {
  // Cheap to seed, unlike the Mersenne twister.
  std::linear_congruential_engine<std::uint64_t, 6364136223846793005, 1442695040888963407, 0> next(
      seed);
  std::string bytes(size + sizeof seed, '\0');
  for (char *at = bytes.data(), *end = at + size; at < end; at += sizeof seed) {
    const std::uint64_t word = next();
    const std::uint64_t mixed = word ^ (word >> 32U);
    std::memcpy(at, &mixed, sizeof mixed);
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace ramjet::test
