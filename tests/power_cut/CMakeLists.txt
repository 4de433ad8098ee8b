ramjet_test_program(power_cut broker_fixtures)
ramjet_test_needs_program(power_cut)
ramjet_test_once(power_cut)
ramjet_test_direct(power_cut io_uring 2)
set_tests_properties(power_cut power_cut.direct.io_uring.2
                     PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED")
