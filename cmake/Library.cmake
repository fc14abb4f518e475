# One set of objects makes three libraries: the shared and the static one, which show only the names in
# exports.txt, and `libjitstack`, in which tests reach everything.
file(GLOB library_sources CONFIGURE_DEPENDS src/*/*.c src/os/${system}/*.c)
set(dependencies LibArchive::LibArchive Iconv::Iconv ZLIB::ZLIB CURL::libcurl OpenSSL::Crypto SQLite::SQLite3
                 Threads::Threads ${ZSTD_LIBRARY})
if(WIN32)
  list(APPEND dependencies advapi32 ntdll shell32)
endif()

function(add_library_objects name)
  add_library(${name} OBJECT ${library_sources} ${viewer_source})
  add_dependencies(${name} jitstack_viewer)
  set_target_properties(${name} PROPERTIES C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
  target_include_directories(${name} PUBLIC include PRIVATE src)
  target_include_directories(${name} SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR} ${ZSTD_INCLUDE_DIR})
  target_compile_definitions(${name} PRIVATE JITSTACK_VERSION="${PROJECT_VERSION}")
  target_link_libraries(${name} PRIVATE ${dependencies})
endfunction()

include(cmake/Viewer.cmake)
add_library_objects(jitstack_objects)
set(objects $<TARGET_OBJECTS:jitstack_objects>)

set(export_list ${PROJECT_SOURCE_DIR}/cmake/exports.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${export_list})
file(STRINGS ${export_list} exports)

add_library(libjitstack STATIC EXCLUDE_FROM_ALL ${objects})
set_target_properties(libjitstack PROPERTIES OUTPUT_NAME jitstack-internal)

add_library(jitstack_shared SHARED ${objects})
set_target_properties(jitstack_shared PROPERTIES OUTPUT_NAME jitstack EXPORT_NAME jitstack
                                                 VERSION ${PROJECT_VERSION} SOVERSION 0)
if(WIN32)
  list(JOIN exports "\n" names)
  file(CONFIGURE OUTPUT jitstack.def CONTENT "EXPORTS\n${names}\n")
  target_sources(jitstack_shared PRIVATE ${PROJECT_BINARY_DIR}/jitstack.def)
elseif(NOT APPLE)
  file(CONFIGURE OUTPUT jitstack.map CONTENT "{ global: ${exports}; local: *; };\n")
  target_link_options(jitstack_shared PRIVATE LINKER:--version-script=${PROJECT_BINARY_DIR}/jitstack.map)
  set_target_properties(jitstack_shared PROPERTIES LINK_DEPENDS ${PROJECT_BINARY_DIR}/jitstack.map)
endif()

if(WIN32 OR APPLE OR JITSTACK_SANITIZE OR JITSTACK_FUZZ)
  add_library(jitstack_static STATIC ${objects})
else()
  # Joined into one object, inner names such as error_set can be made local, and so clash with no program's.
  add_custom_command(
    OUTPUT jitstack.o
    COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -o jitstack.o ${objects}
    COMMAND ${CMAKE_OBJCOPY} --keep-global-symbols=${export_list} jitstack.o
    DEPENDS jitstack_objects ${objects} ${export_list}
    COMMAND_EXPAND_LISTS VERBATIM)
  add_library(jitstack_static STATIC ${PROJECT_BINARY_DIR}/jitstack.o)
endif()
set_target_properties(jitstack_static PROPERTIES OUTPUT_NAME jitstack$<$<BOOL:${MSVC}>:-static> EXPORT_NAME static
                                                 LINKER_LANGUAGE C)

foreach(library libjitstack jitstack_shared jitstack_static)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                               $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${library} PRIVATE ${dependencies})
endforeach()
target_include_directories(libjitstack SYSTEM INTERFACE ${XXHASH_INCLUDE_DIR}) # the inner headers include it
add_library(jitstack::jitstack ALIAS jitstack_shared)
add_library(jitstack::static ALIAS jitstack_static)
