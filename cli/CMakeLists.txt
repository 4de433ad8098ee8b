find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(ramjet ${sources})
target_link_libraries(ramjet PRIVATE ramjet_config CLI11::CLI11 $<TARGET_NAME_IF_EXISTS:ramjet_bench>
                      $<TARGET_NAME_IF_EXISTS:ramjet_broker> $<TARGET_NAME_IF_EXISTS:ramjet_nameserver>)
set_source_files_properties(main.cc PROPERTIES COMPILE_DEFINITIONS RAMJET_VERSION="${PROJECT_VERSION}")

# A sanitizer needs malloc for itself. Elsewhere, loading mimalloc ahead of libc replaces it.
if(NOT RAMJET_SANITIZE)
  find_package(mimalloc REQUIRED)
  target_link_libraries(ramjet PRIVATE -Wl,--push-state,--no-as-needed mimalloc -Wl,--pop-state)
endif()
