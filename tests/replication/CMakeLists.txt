ramjet_test_program(replication broker_fixtures ramjet_broker)
ramjet_test_needs_program(replication)

ramjet_test_on(replication io_uring 5)
ramjet_test_on(replication epoll 2)
ramjet_test_cross_core(replication)
