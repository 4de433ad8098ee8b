# Seeds run a hundred times faster like this, which repays the compiler's time.
add_compile_options(-O1 -fno-sanitize=all -D_GLIBCXX_ASSERTIONS)

# It has its own copy of the protocol's objects, so that it builds without the broker.
set(elected ${PROJECT_SOURCE_DIR}/broker/replication/elected)
file(GLOB sources CONFIGURE_DEPENDS *.cc ${elected}/machine/*.cc)
list(FILTER sources EXCLUDE REGEX "(_test|/simulate)\\.cc$")
add_library(election_simulation OBJECT ${sources})
target_link_libraries(election_simulation PUBLIC fmt::fmt)

add_executable(simulate_election simulate.cc)
target_link_libraries(simulate_election PRIVATE election_simulation)

file(GLOB tests CONFIGURE_DEPENDS *_test.cc)
add_executable(election_tests ${tests} ${elected}/codec.cc ${elected}/record_json.cc)
target_link_libraries(election_tests PRIVATE election_simulation test_support)
ramjet_test_once(election)
