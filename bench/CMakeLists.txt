ramjet_library(bench ramjet_protocol)
