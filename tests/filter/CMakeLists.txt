ramjet_test_program(filter ramjet_broker)
ramjet_test_once(filter)
