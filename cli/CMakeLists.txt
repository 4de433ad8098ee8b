find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(ramjet ${sources})
target_link_libraries(ramjet PRIVATE ramjet_config ramjet_bench ramjet_nameserver CLI11::CLI11
                      $<TARGET_NAME_IF_EXISTS:ramjet_broker>)
target_compile_definitions(ramjet PRIVATE RAMJET_VERSION="${PROJECT_VERSION}")
if(TARGET ramjet_broker)
  set_source_files_properties(serve.cc PROPERTIES COMPILE_DEFINITIONS RAMJET_HAS_BROKER)
endif()

# A sanitizer needs malloc for itself. Elsewhere, loading mimalloc ahead of libc replaces it.
if(NOT RAMJET_SANITIZE)
  find_package(mimalloc REQUIRED)
  target_link_libraries(ramjet PRIVATE -Wl,--push-state,--no-as-needed mimalloc -Wl,--pop-state)
endif()
