find_package(CLI11 REQUIRED)
pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(ramjet ${sources})
target_link_libraries(ramjet PRIVATE ramjet_config ramjet_broker ramjet_nameserver ramjet_bench
                      ramjet_version CLI11::CLI11 PkgConfig::systemd)
ramjet_use_common_headers(ramjet)
# It changes with each commit.
set_source_files_properties(version.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# A sanitizer needs malloc for itself. Elsewhere, loading mimalloc ahead of libc replaces it.
if(NOT RAMJET_SANITIZE)
  find_package(mimalloc REQUIRED)
  target_link_libraries(ramjet PRIVATE mimalloc)
endif()
