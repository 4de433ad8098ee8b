ramjet_test_program(cli)
ramjet_test_needs_program(cli)
ramjet_test_once(cli)
