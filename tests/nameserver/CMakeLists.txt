ramjet_test_program(nameserver ramjet_nameserver)

# The name server uses only core 0, so one core count is enough.
foreach(engine io_uring epoll)
  add_test(NAME nameserver.${engine} COMMAND nameserver_tests)
  set_tests_properties(nameserver.${engine} PROPERTIES TIMEOUT 600
    ENVIRONMENT "RAMJET_TEST_ENGINE=${engine};RAMJET_TEST_CORES=2")
endforeach()
