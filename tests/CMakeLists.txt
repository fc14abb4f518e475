find_path(CMOCKA_INCLUDE_DIR cmocka.h REQUIRED)
find_library(CMOCKA_LIBRARY cmocka REQUIRED)
find_program(PYTHON python3 REQUIRED)

set(tested_library libjitstack)
if(CMAKE_CROSSCOMPILING AND NOT WIN32) # there are no shared libraries to run with
  set(tested_library static_file_library)
endif()

add_custom_target(unit_tests)
file(GLOB unit_tests CONFIGURE_DEPENDS unit/*_test.c)
include(CheckSymbolExists)
check_symbol_exists(__GLIBC__ features.h HAS_GLIBC)
if(CMAKE_CROSSCOMPILING OR NOT HAS_GLIBC) # it compares with glibc and its locale files
  list(FILTER unit_tests EXCLUDE REGEX "/wrapped_test\\.c$")
endif()
if(WIN32) # it sets the time of a file that it has deleted
  list(FILTER unit_tests EXCLUDE REGEX "/pieces_test\\.c$")
endif()
if(CMAKE_CROSSCOMPILING OR NOT CMAKE_SYSTEM_NAME STREQUAL Linux) # it needs Linux itself to run its child
  list(FILTER unit_tests EXCLUDE REGEX "/held_child_test\\.c$")
endif()
foreach(source IN LISTS unit_tests)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src ${CMOCKA_INCLUDE_DIR})
  target_compile_definitions(${name} PRIVATE SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name} PRIVATE ${tested_library} ${CMOCKA_LIBRARY})
  add_dependencies(unit_tests ${name})
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT JITSTACK_DOTNET_ROOT=/dev/null) # no installed runtime names frames
endforeach()
# The end-to-end tests need POSIX. Those of the Linux x64 build also test the builds for Arm64 and Windows.
if(CMAKE_CROSSCOMPILING OR WIN32)
  return()
endif()

# The examples, and programs that show the library to the end-to-end tests. They are built beside jitstack.
file(GLOB examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.c)
foreach(source IN LISTS examples)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE jitstack::jitstack)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()

file(GLOB drivers CONFIGURE_DEPENDS drivers/*.c)
if(APPLE) # whose linker has no --wrap
  list(FILTER drivers EXCLUDE REGEX "/failing_allocations\\.c$")
endif()
foreach(source IN LISTS drivers)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PRIVATE libjitstack)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()

if(TARGET failing_allocations)
  target_link_options(failing_allocations PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=strdup,--wrap=free)
endif()

if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  add_subdirectory(fuzz)
endif()

file(GLOB end_to_end_tests CONFIGURE_DEPENDS e2e/test_*.py)
if(JITSTACK_SANITIZE) # these test other builds, or the plain build's symbols
  list(FILTER end_to_end_tests EXCLUDE REGEX "/test_(windows[a-z_]*|packages|interface|dist[a-z0-9_]*)\\.py$")
endif()
foreach(script IN LISTS end_to_end_tests)
  get_filename_component(name ${script} NAME_WE)
  add_test(NAME ${name} COMMAND ${PYTHON} -B run.py ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/e2e)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT JITSTACK=$<TARGET_FILE:jitstack> SKIP_RETURN_CODE 77 TIMEOUT 1800)
endforeach()
# The long ones start first, so that none is left to run alone at the end.
get_directory_property(long_tests TESTS)
list(FILTER long_tests INCLUDE REGEX "^test_(collect.*|windows.*|packages|damage|limits|repair|short_ways)$")
set_tests_properties(${long_tests} PROPERTIES COST 100)
# These hold live recordings against a program's own clocks, and another test would compete for the processors.
set_tests_properties(test_kernel_sampler test_thread_clocks test_states_live PROPERTIES RUN_SERIAL ON LABELS alone)
