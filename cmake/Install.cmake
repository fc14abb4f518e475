# What `cmake --install` gives.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/jitstack)

install(TARGETS jitstack)
install(FILES include/jitstack.h TYPE INCLUDE)
install(TARGETS jitstack_shared EXPORT shared)
install(TARGETS jitstack_static EXPORT static)
install(EXPORT shared NAMESPACE jitstack:: DESTINATION ${package_folder})
install(EXPORT static NAMESPACE jitstack:: DESTINATION ${package_folder})
write_basic_package_version_file(jitstack-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/jitstack-config.cmake ${PROJECT_BINARY_DIR}/jitstack-config-version.cmake
        DESTINATION ${package_folder})

# The prefix is known only when installing, and CPack and --prefix change it.
install(CODE "set(PROJECT_VERSION ${PROJECT_VERSION})
              set(PROJECT_DESCRIPTION \"${PROJECT_DESCRIPTION}\")
              get_filename_component(prefix \"\${CMAKE_INSTALL_PREFIX}\" ABSOLUTE)
              cmake_path(APPEND libdir [[\${prefix}]] \"${CMAKE_INSTALL_LIBDIR}\")
              cmake_path(APPEND includedir [[\${prefix}]] \"${CMAKE_INSTALL_INCLUDEDIR}\")
              if(NOT prefix STREQUAL /usr AND NOT \"${WIN32}\") # where the loader may not look
                set(rpath [[ -Wl,-rpath,\${libdir}]])
              endif()
              configure_file(\"${PROJECT_SOURCE_DIR}/cmake/jitstack.pc.in\" \"${PROJECT_BINARY_DIR}/jitstack.pc\" @ONLY)")
install(FILES ${PROJECT_BINARY_DIR}/jitstack.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(FILES completions/jitstack.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME jitstack)
set(JITSTACK_ZSH_FOLDER ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
if(CMAKE_INSTALL_PREFIX STREQUAL "/usr" AND EXISTS /etc/debian_version) # its zsh looks only here under /usr
  set(JITSTACK_ZSH_FOLDER ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
endif()
install(FILES completions/jitstack.zsh DESTINATION ${JITSTACK_ZSH_FOLDER} RENAME _jitstack)
install(FILES completions/jitstack.ps1 DESTINATION ${CMAKE_INSTALL_DATADIR}/jitstack)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY docs examples demo TYPE DOC PATTERN obj EXCLUDE PATTERN record EXCLUDE)

if(NOT CMAKE_CROSSCOMPILING) # the page is made from the program's own help
  add_custom_command(
    OUTPUT jitstack.1
    COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:jitstack> -DVERSION=${PROJECT_VERSION}
            -P ${PROJECT_SOURCE_DIR}/cmake/ManPage.cmake
    DEPENDS jitstack cmake/ManPage.cmake cli/jitstack.1.in
    VERBATIM)
  add_custom_target(man_page ALL DEPENDS jitstack.1)
  install(FILES ${PROJECT_BINARY_DIR}/jitstack.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
