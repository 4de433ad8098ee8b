find_package(tomlplusplus REQUIRED)

ramjet_library(config ramjet_protocol absl::time tomlplusplus::tomlplusplus)
