ramjet_library(bench ramjet_protocol)

# Yardsticks for ./dev bench. Neither is installed.
add_executable(floor programs/floor.cc)
target_link_libraries(floor PRIVATE ramjet_protocol)
add_library(allocation_counter MODULE programs/allocation_counter.cc)
set_target_properties(allocation_counter PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
