# What only the Windows build needs: the zip, and the tests' stand-ins.

if(MINGW)
  target_link_options(jitstack_shared PRIVATE -static-libgcc $<$<CONFIG:Release>:-s>)
  # The stack that Linux gives, for which the limits on recursion were chosen.
  target_link_options(jitstack PRIVATE -Wl,--stack,8388608 -static-libgcc $<$<CONFIG:Release>:-s>)
endif()

# A flat folder that runs where it is unpacked.
install(TARGETS jitstack jitstack_shared RUNTIME DESTINATION . COMPONENT portable EXCLUDE_FROM_ALL
                                         ARCHIVE DESTINATION library COMPONENT portable EXCLUDE_FROM_ALL)
install(FILES include/jitstack.h ${PROJECT_BINARY_DIR}/jitstack.def DESTINATION library COMPONENT portable EXCLUDE_FROM_ALL)
install(FILES README.md CHANGELOG.md LICENSE completions/jitstack.ps1 DESTINATION . COMPONENT portable EXCLUDE_FROM_ALL)
install(DIRECTORY docs demo DESTINATION . COMPONENT portable EXCLUDE_FROM_ALL PATTERN obj EXCLUDE PATTERN record EXCLUDE)
if(WINDOWS_PACKAGES)
  install(CODE "set(program \"$<TARGET_FILE:jitstack>\")
                set(packages \"${WINDOWS_PACKAGES}\")
                set(objdump \"${CMAKE_OBJDUMP}\")
                include(\"${CMAKE_CURRENT_LIST_DIR}/WindowsRuntime.cmake\")"
          COMPONENT portable EXCLUDE_FROM_ALL)
endif()

set(CPACK_GENERATOR ZIP)
set(CPACK_PACKAGE_FILE_NAME jitstack-${PROJECT_VERSION}-win-x64)
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};${PROJECT_NAME};portable;/")
include(CPack)

add_subdirectory(tests/windows EXCLUDE_FROM_ALL)
