find_package(tomlplusplus REQUIRED)

# The parsers are compiled again here, so that only this program pays for the coverage counters.
file(GLOB sources CONFIGURE_DEPENDS *.cc ../../broker/filter/sql_*.cc ../../config/*.cc
     ../../protocol/bodies/*.cc)
foreach(name batch codec codes frame frame_writer json_header names properties record tags text)
  list(APPEND sources ../../protocol/${name}.cc)
endforeach()
foreach(name assert buffer endpoint printable result)
  list(APPEND sources ../../runtime/${name}.cc)
endforeach()

add_executable(fuzz ${sources})
# What -fsanitize=fuzzer would add. That flag itself rules out the precompiled headers.
target_compile_options(fuzz PRIVATE -fsanitize-coverage=inline-8bit-counters,pc-table,trace-cmp)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
target_link_libraries(fuzz PRIVATE absl::strings absl::time fmt::fmt tl::expected PkgConfig::deflate
                      nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)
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
ramjet_fuzz_briefly(broker_conf 300)
