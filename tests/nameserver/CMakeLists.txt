ramjet_test_program(nameserver ramjet_nameserver)

# The name server uses only core 0, so one core count is enough.
ramjet_test_on(nameserver io_uring 2)
ramjet_test_on(nameserver epoll 2)
