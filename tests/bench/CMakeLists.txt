ramjet_test_program(bench ramjet_bench)
ramjet_test_needs_program(bench)
add_dependencies(bench_tests floor)
ramjet_test_once(bench)
