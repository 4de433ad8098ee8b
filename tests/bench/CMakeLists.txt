ramjet_test_program(bench ramjet_bench)
ramjet_test_needs_program(bench)
ramjet_test_once(bench)
