# The program loads its largest libraries only when it needs them; see cli/linux/delayed.h.
function(delay_library name target)
  get_target_property(path ${target} LOCATION)
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${path} OUTPUT_VARIABLE headers ERROR_QUIET)
  if(headers MATCHES "SONAME +([^\n]+)") # a static library has none
    string(TOUPPER ${name}_SONAME macro)
    target_compile_definitions(jitstack PRIVATE ${macro}="${CMAKE_MATCH_1}")
    target_sources(jitstack PRIVATE cli/linux/${name}.c)
    target_link_libraries(jitstack PRIVATE ${target})
  endif()
endfunction()

delay_library(archive LibArchive::LibArchive)
delay_library(crypto OpenSSL::Crypto)
delay_library(curl CURL::libcurl)
delay_library(sqlite SQLite::SQLite3)
target_sources(jitstack PRIVATE cli/linux/delayed.c)
target_link_libraries(jitstack PRIVATE ${CMAKE_DL_LIBS})
target_link_options(jitstack PRIVATE LINKER:--as-needed)
# Otherwise the libraries' calls to one another would come here too.
set_target_properties(jitstack program_objects PROPERTIES C_VISIBILITY_PRESET hidden)
