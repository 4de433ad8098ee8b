ramjet_library(store ramjet_protocol)
