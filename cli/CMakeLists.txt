find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(ramjet ${sources})
target_link_libraries(ramjet PRIVATE ramjet_config ramjet_broker ramjet_nameserver ramjet_bench
                      CLI11::CLI11)
ramjet_use_common_headers(ramjet)
target_compile_definitions(ramjet PRIVATE RAMJET_VERSION="${PROJECT_VERSION}")

# A sanitizer needs malloc for itself. Elsewhere, loading mimalloc ahead of libc replaces it.
if(NOT RAMJET_SANITIZE)
  find_package(mimalloc REQUIRED)
  target_link_libraries(ramjet PRIVATE mimalloc)
endif()
