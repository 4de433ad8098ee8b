find_package(rapidcheck REQUIRED)

ramjet_test_program(protocol ramjet_protocol rapidcheck)
ramjet_test_once(protocol)
