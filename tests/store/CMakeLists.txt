ramjet_test_program(store ramjet_store)
ramjet_test_everywhere(store --test-suite-exclude=long)
ramjet_test_on(store io_uring 3 --test-suite=long)
ramjet_test_cross_core(store)
