find_package(tomlplusplus REQUIRED)

# The parsers are compiled again here, so that only the fuzzers pay for the coverage counters.
file(GLOB parsers CONFIGURE_DEPENDS ../../broker/filter/sql_*.cc ../../config/*.cc
     ../../protocol/bodies/*.cc)
foreach(name batch codec codes frame frame_writer json_header names properties record tags text)
  list(APPEND parsers ../../protocol/${name}.cc)
endforeach()
foreach(name assert buffer endpoint network printable proxy_header result)
  list(APPEND parsers ../../runtime/${name}.cc)
endforeach()
add_library(fuzzed OBJECT ${parsers})
target_link_libraries(fuzzed PUBLIC absl::strings absl::time fmt::fmt tl::expected PkgConfig::deflate
                      PkgConfig::isal nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
# What -fsanitize=fuzzer would add. That flag itself rules out the precompiled headers.
target_compile_options(fuzzed PUBLIC -fsanitize-coverage=inline-8bit-counters,pc-table,trace-cmp)
set_target_properties(fuzzed PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # Lint sees each file once.
ramjet_use_common_headers(fuzzed)

file(GLOB targets CONFIGURE_DEPENDS *.cc)
add_executable(fuzz ${targets})
target_link_libraries(fuzz PRIVATE fuzzed ramjet_runtime)
# The runtime's units have some of the parsers too. The copies above come first, and win.
target_link_options(fuzz PRIVATE -fsanitize=fuzzer LINKER:--allow-multiple-definition)
ramjet_use_common_headers(fuzz)

function(ramjet_fuzz_briefly target runs)
  add_test(NAME fuzz.${target} COMMAND fuzz ${target} -seed=1 -runs=${runs} -verbosity=0)
endfunction()

ramjet_fuzz_briefly(frames 5000)
ramjet_fuzz_briefly(json_header 3000)
ramjet_fuzz_briefly(binary_header 10000)
ramjet_fuzz_briefly(batch 10000)
ramjet_fuzz_briefly(record 10000)
ramjet_fuzz_briefly(sql 5000)
ramjet_fuzz_briefly(bodies 3000)
ramjet_fuzz_briefly(broker_conf 150)
ramjet_fuzz_briefly(proxy_header 20000)
