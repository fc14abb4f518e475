# Gives the program the library's code. For speed it gets a copy of its own, optimized when it is linked: the
# installed static library must hold plain machine code, which any compiler can use.
if(JITSTACK_WHOLE_PROGRAM AND CMAKE_BUILD_TYPE STREQUAL Release AND CMAKE_C_COMPILER_ID STREQUAL GNU
   AND NOT WIN32 AND NOT JITSTACK_SANITIZE)
  include(CheckCCompilerFlag)
  add_library_objects(jitstack_program_objects)
  set_target_properties(jitstack_program_objects PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_link_libraries(jitstack PRIVATE jitstack_program_objects)

  # Intel's processors from Skylake to Cascade Lake are slow at a jump that crosses such a boundary.
  set(aligned_jumps -Wa,-mbranches-within-32B-boundaries)
  check_c_compiler_flag(${aligned_jumps} JITSTACK_CAN_ALIGN_JUMPS)
  set(flags -flto=auto)
  if(JITSTACK_CAN_ALIGN_JUMPS)
    list(APPEND flags ${aligned_jumps})
  endif()
  target_compile_options(jitstack_program_objects PRIVATE ${flags})
  target_link_options(jitstack PRIVATE ${flags})
else()
  target_link_libraries(jitstack PRIVATE jitstack::static)
endif()
