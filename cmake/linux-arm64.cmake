# A toolchain file for Debian's cross compiler. ARM64_LIBRARIES is the folder that scripts/arm64-libraries fills.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_LIBRARY_ARCHITECTURE aarch64-linux-gnu)
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES ARM64_LIBRARIES)

set(CMAKE_FIND_ROOT_PATH "${ARM64_LIBRARIES}")
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(ENV{PKG_CONFIG_LIBDIR} /nonexistent) # or pkg-config would offer the libraries of the host
set(CMAKE_C_STANDARD_INCLUDE_DIRECTORIES "${ARM64_LIBRARIES}/usr/include" "${ARM64_LIBRARIES}/usr/include/aarch64-linux-gnu")
set(CMAKE_EXE_LINKER_FLAGS_INIT "-L\"${ARM64_LIBRARIES}/usr/lib/aarch64-linux-gnu\"")

set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L /usr/aarch64-linux-gnu
                                  -E "LD_LIBRARY_PATH=${ARM64_LIBRARIES}/usr/lib/aarch64-linux-gnu") # for cmocka
