# The target ramjet_version provides "version.h", with RAMJET_VERSION and RAMJET_COMMIT.
set(RAMJET_COMMIT "" CACHE STRING "The commit that the program reports; empty: ask git")

block()
  set(folder ${PROJECT_BINARY_DIR}/version)
  set(write_header
    ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DHEADER=${folder}/version.h
    -DVERSION=${PROJECT_VERSION} -DCOMMIT=${RAMJET_COMMIT}
    -P ${CMAKE_CURRENT_LIST_DIR}/version_header.cmake)

  # Now for clang-tidy, which builds nothing, and at each build because HEAD may have moved.
  execute_process(COMMAND ${write_header} COMMAND_ERROR_IS_FATAL ANY)
  add_custom_target(version_header COMMAND ${write_header} BYPRODUCTS ${folder}/version.h
                    COMMENT "Checking the commit" VERBATIM)

  add_library(ramjet_version INTERFACE)
  target_include_directories(ramjet_version INTERFACE ${folder})
  add_dependencies(ramjet_version version_header)
endblock()
