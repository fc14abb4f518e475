option(JITSTACK_FUZZ "Link the fuzz targets with libFuzzer; scripts/build-sanitized sets this and the compiler's flags" OFF)

add_library(fuzz_common STATIC fuzz.c exercise_trace.c exercise_lines.c)
target_include_directories(fuzz_common PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fuzz_common PUBLIC libjitstack)

file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
if(NOT JITSTACK_FUZZ) # they are still compiled and linted
  add_library(fuzz_targets OBJECT ${targets})
  target_link_libraries(fuzz_targets PRIVATE fuzz_common)
  return()
endif()

add_custom_target(fuzzers)
add_dependencies(fuzzers image_dump) # which writes some of the seeds
foreach(source IN LISTS targets)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE fuzz_common)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  add_dependencies(fuzzers ${name})
endforeach()
