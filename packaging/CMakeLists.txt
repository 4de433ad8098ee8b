# What `cmake --install` puts under a prefix, and the Debian package, which adds the service.

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)
set(docs share/doc/ramjet)

set(completion ${CMAKE_CURRENT_BINARY_DIR}/completion.bash)
add_custom_command(OUTPUT ${completion} COMMAND ramjet completion > ${completion} DEPENDS ramjet
                   COMMENT "Writing the bash completion" VERBATIM)
add_custom_target(completion ALL DEPENDS ${completion})

install(TARGETS ramjet DESTINATION bin)
install(FILES ${completion} DESTINATION share/bash-completion/completions RENAME ramjet)
install(FILES ../README.md ../README.zh-CN.md DESTINATION ${docs})
install(DIRECTORY ../docs DESTINATION ${docs})
install(FILES alerts.yml ramjet.service ramjet.toml DESTINATION ${docs}/examples)
# The manual links to these.
install(FILES ../config/ramjet.toml DESTINATION ${docs}/config)
install(FILES alerts.yml DESTINATION ${docs}/packaging)

# These are compiled into the program, so their notices go with it.
foreach(library libcli11-dev libexpected-dev libjs-chart.js nlohmann-json3-dev)
  install(FILES /usr/share/doc/${library}/copyright DESTINATION ${docs}/notices RENAME ${library}
          OPTIONAL)
endforeach()

# Only dpkg installs these, since it keeps an operator's changes and `cmake --install` would not.
install(FILES ramjet.toml DESTINATION /etc/ramjet COMPONENT service EXCLUDE_FROM_ALL)
install(FILES ramjet.service DESTINATION lib/systemd/system COMPONENT service EXCLUDE_FROM_ALL)

set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/debian/conffiles)
foreach(script postinst prerm postrm)
  configure_file(debian/${script}.sh ${script} COPYONLY) # Lint knows a script by its suffix.
  list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_BINARY_DIR}/${script})
endforeach()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Ramjet project" CACHE STRING "The package's Maintainer field")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "broker and name server for Apache RocketMQ's clients")
set(CPACK_PACKAGE_DESCRIPTION [[
Ramjet speaks RocketMQ's protocol and writes RocketMQ's files, so stock clients
and tools work with it unchanged. One program holds the broker, the name
server, their command line, Prometheus metrics and a web console.]])
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS adduser)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, ca-certificates")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
