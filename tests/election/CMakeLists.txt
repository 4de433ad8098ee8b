# It has its own copy of the protocol's objects, so that it builds without the broker.
set(elected ${PROJECT_SOURCE_DIR}/broker/replication/elected)
file(GLOB sources CONFIGURE_DEPENDS *.cc ${elected}/machine/*.cc)
list(FILTER sources EXCLUDE REGEX "(_test|/simulate)\\.cc$")
add_library(election_simulation OBJECT ${sources})
target_link_libraries(election_simulation PUBLIC fmt::fmt)
ramjet_use_common_headers(election_simulation)

add_executable(simulate_election simulate.cc)
target_link_libraries(simulate_election PRIVATE election_simulation)
ramjet_use_common_headers(simulate_election)

file(GLOB tests CONFIGURE_DEPENDS *_test.cc)
add_executable(election_tests ${tests} ${elected}/codec.cc ${elected}/record_json.cc)
target_link_libraries(election_tests PRIVATE election_simulation test_support)
ramjet_use_common_headers(election_tests)
ramjet_test_once(election)
