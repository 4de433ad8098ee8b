pkg_check_modules(httplib REQUIRED IMPORTED_TARGET GLOBAL cpp-httplib)

ramjet_library(runtime fmt::fmt tl::expected spdlog::spdlog absl::flat_hash_map absl::node_hash_map
               absl::flat_hash_set absl::btree absl::strings PkgConfig::uring Threads::Threads)
target_link_libraries(ramjet_runtime PRIVATE nlohmann_json::nlohmann_json PkgConfig::httplib
                      OpenSSL::SSL)
