# Every library is linked statically, so that the one executable runs in any image.
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.81 REQUIRED CONFIG COMPONENTS json url)
find_package(Threads REQUIRED)
find_library(ARCHIVE_LIBRARY libarchive.a REQUIRED)
find_library(CRYPTO_LIBRARY libcrypto.a REQUIRED)
find_library(SQLITE_LIBRARY libsqlite3.a REQUIRED)
find_library(SSL_LIBRARY libssl.a REQUIRED)
find_library(ZSTD_LIBRARY libzstd.a REQUIRED)

# Debian has no static ISA-L, so it is built from a pinned source archive.
set(isal_prefix ${PROJECT_BINARY_DIR}/isal)
find_library(ISAL_LIBRARY libisal.a HINTS ${isal_prefix}/lib)
if(NOT ISAL_LIBRARY)
  message(STATUS "Building ISA-L")
  execute_process(COMMAND ${PROJECT_SOURCE_DIR}/ci/build-isal.sh ${isal_prefix} COMMAND_ERROR_IS_FATAL ANY)
  find_library(ISAL_LIBRARY libisal.a HINTS ${isal_prefix}/lib REQUIRED)
endif()
find_path(ISAL_INCLUDE_DIR isa-l/igzip_lib.h HINTS ${isal_prefix}/include REQUIRED)
