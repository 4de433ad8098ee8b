ramjet_test_program(broker ramjet_broker)
ramjet_test_needs_program(broker)

ramjet_test_everywhere(broker --test-suite-exclude=heavy,long)
ramjet_test_cross_core(broker)

ramjet_test_on(broker io_uring 3 --test-suite=heavy)
ramjet_test_on(broker epoll 3 --test-suite=heavy)
ramjet_test_direct(broker io_uring 3 --test-suite=heavy)
ramjet_test_on(broker io_uring 4 --test-suite=long)
