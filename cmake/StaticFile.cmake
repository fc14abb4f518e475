# The target `static_file`: the program as one file that needs nothing but a Linux kernel. It is linked from the
# objects of the ordinary program, and src/os/static stands in for what would load a library or a locale.
file(GLOB stand_ins CONFIGURE_DEPENDS src/os/static/*.c)
add_library(static_file_library STATIC EXCLUDE_FROM_ALL ${stand_ins}
            "$<FILTER:$<TARGET_OBJECTS:jitstack_objects>,EXCLUDE,/os/http[.]c[.]o$>")
add_dependencies(static_file_library jitstack_objects)
target_include_directories(static_file_library PUBLIC include PRIVATE src)
target_compile_definitions(static_file_library PRIVATE JITSTACK_VERSION="${PROJECT_VERSION}")

# scripts/static-notices lists the same libraries.
foreach(name archive nettle lzma zstd lz4 bz2 z sqlite3)
  target_link_libraries(static_file_library PRIVATE -l:lib${name}.a)
endforeach()
target_link_libraries(static_file_library PRIVATE -lm)
# This drops the formats of libarchive that are never used, which would need more libraries.
target_link_options(static_file_library INTERFACE LINKER:--gc-sections)
foreach(name dlopen iconv iconv_open iconv_close setlocale nl_langinfo mbrtowc wcrtomb __ctype_get_mb_cur_max)
  target_link_options(static_file_library INTERFACE LINKER:--wrap=${name},--undefined=__wrap_${name})
endforeach()

add_executable(static_file EXCLUDE_FROM_ALL $<TARGET_OBJECTS:program_objects>)
set_target_properties(static_file PROPERTIES OUTPUT_NAME jitstack-static)
set_target_properties(program_objects static_file_library PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(static_file PRIVATE static_file_library)
# glibc warns of each function that would load libraries as it runs, such as getpwnam and getaddrinfo.
target_link_options(static_file PRIVATE -static-pie -s LINKER:--fatal-warnings)
