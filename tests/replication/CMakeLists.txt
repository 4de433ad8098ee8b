ramjet_test_program(replication broker_fixtures ramjet_broker)
ramjet_test_needs_program(replication)

# A run takes minutes, so each sanitizer has one engine.
if(RAMJET_SANITIZE STREQUAL thread)
  set(engine epoll)
  set(cores 2)
else()
  set(engine io_uring)
  set(cores 5)
endif()
ramjet_test_on(replication ${engine} ${cores})
set_tests_properties(replication.${engine}.${cores} PROPERTIES LABELS cross_core TIMEOUT 1200 COST 10)
add_dependencies(cross_core_tests replication_tests)
