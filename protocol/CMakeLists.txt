ramjet_library(protocol ramjet_runtime absl::function_ref absl::inlined_vector
               nlohmann_json::nlohmann_json PkgConfig::deflate PkgConfig::isal)
target_link_libraries(ramjet_protocol PRIVATE OpenSSL::Crypto)
