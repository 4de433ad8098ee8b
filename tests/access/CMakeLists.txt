ramjet_test_program(access broker_fixtures replication_fixtures OpenSSL::SSL)
ramjet_test_needs_program(access)

ramjet_test_on(access io_uring 5)
ramjet_test_on(access epoll 2)
ramjet_test_cross_core(access)
