ramjet_library(runtime fmt::fmt tl::expected spdlog::spdlog absl::flat_hash_map absl::node_hash_map
               absl::flat_hash_set absl::btree absl::strings PkgConfig::uring Threads::Threads)
