# jitstack::jitstack is the shared library. The component `static` adds jitstack::static, which needs the
# development files of the libraries that jitstack uses.
include("${CMAKE_CURRENT_LIST_DIR}/shared.cmake")

if("static" IN_LIST jitstack_FIND_COMPONENTS)
  include(CMakeFindDependencyMacro)
  find_dependency(LibArchive)
  find_dependency(Iconv)
  find_dependency(Threads)
  find_dependency(ZLIB)
  find_dependency(OpenSSL COMPONENTS Crypto)
  find_dependency(CURL)
  find_dependency(SQLite3)
  include("${CMAKE_CURRENT_LIST_DIR}/static.cmake")
endif()
