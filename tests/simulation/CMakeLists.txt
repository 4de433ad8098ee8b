file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "(_test|/simulate)\\.cc$")
add_library(simulation OBJECT ${sources})
target_link_libraries(simulation PUBLIC ramjet_store)
ramjet_use_common_headers(simulation)

# simulator.cc stands in for steady_clock::now() and system_clock::now(), at no cost to the product.
target_link_options(simulation PUBLIC LINKER:--wrap=_ZNSt6chrono3_V212steady_clock3nowEv
                                      LINKER:--wrap=_ZNSt6chrono3_V212system_clock3nowEv)

add_executable(simulate simulate.cc)
target_link_libraries(simulate PRIVATE simulation)
ramjet_use_common_headers(simulate)

file(GLOB tests CONFIGURE_DEPENDS *_test.cc)
add_executable(simulation_tests ${tests})
target_link_libraries(simulation_tests PRIVATE simulation test_support)
target_compile_definitions(simulation_tests PRIVATE SIMULATE="$<TARGET_FILE:simulate>")
add_dependencies(simulation_tests simulate)
ramjet_use_common_headers(simulation_tests)
ramjet_test_once(simulation)
