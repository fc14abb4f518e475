# Builds viewer/ into the library.
file(GLOB viewer_files CONFIGURE_DEPENDS viewer/*.js viewer/*.css viewer/*.html)
set(viewer_source ${PROJECT_BINARY_DIR}/html_shell.c)
add_custom_command(
  OUTPUT ${viewer_source}
  COMMAND ${CMAKE_COMMAND} -DVIEWER=${PROJECT_SOURCE_DIR}/viewer -DOUTPUT=${viewer_source}
          -P ${CMAKE_CURRENT_LIST_DIR}/EmbedViewer.cmake
  DEPENDS ${viewer_files} ${CMAKE_CURRENT_LIST_DIR}/EmbedViewer.cmake
  VERBATIM)
add_custom_target(jitstack_viewer DEPENDS ${viewer_source})
