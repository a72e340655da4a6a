# Every library is linked statically, so that the one executable runs in any image. The system's copy is used if a small
# program that states what imgcheck needs of it can be linked, and otherwise the release that ci/fetch.sh pins.
find_package(Threads REQUIRED)

# system_fits(NAME HEADER STATEMENT [LIBRARY...]) sets SYSTEM_HAS_<NAME>. Only a success is remembered.
function(system_fits name header statement)
  if(SYSTEM_HAS_${name} OR IMGCHECK_PINNED OR ARGN MATCHES NOTFOUND)
    return()
  endif()
  set(include "#include <${header}>")
  if(ARGN)
    set(link_options SOURCES ${PROJECT_SOURCE_DIR}/src/image/layer/archive_without_ciphers.cpp LINK_OPTIONS -static -Wl,--gc-sections)
    set(include "extern \"C\" {\n${include}\n}")
  else()
    set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
  endif()
  try_compile(fits SOURCE_FROM_CONTENT check.cpp "${include}\nint main() { ${statement}; }"
              ${link_options} LINK_LIBRARIES ${ARGN} NO_CACHE)
  set(SYSTEM_HAS_${name} ${fits} CACHE INTERNAL "")
endfunction()

function(use_pinned name)
  fetch(${name} ${IMGCHECK_DEPENDENCIES}/${name})
  include_directories(SYSTEM ${IMGCHECK_DEPENDENCIES}/${name}/include)
  set_property(GLOBAL APPEND PROPERTY pinned_libraries ${name})
endfunction()

function(header_library name header statement)
  system_fits(${name} ${header} "${statement}")
  if(NOT SYSTEM_HAS_${name})
    use_pinned(${name})
  endif()
endfunction()

# static_library(NAME HEADER STATEMENT ARCHIVES archive... [OPTIONAL archive...]) adds what to link to static_archives.
# OPTIONAL names what only some systems' builds of the library depend on.
function(static_library name header statement)
  cmake_parse_arguments(PARSE_ARGV 3 the "" "" "ARCHIVES;OPTIONAL")
  set(archives)
  foreach(archive IN LISTS the_ARCHIVES the_OPTIONAL)
    find_library(path_of_${archive} lib${archive}.a NO_CACHE)
    if(path_of_${archive} OR archive IN_LIST the_ARCHIVES)
      list(APPEND archives ${path_of_${archive}})
    endif()
  endforeach()
  system_fits(${name} ${header} "${statement}" ${archives})
  if(NOT SYSTEM_HAS_${name})
    use_pinned(${name})
    list(TRANSFORM the_ARCHIVES REPLACE .+ ${IMGCHECK_DEPENDENCIES}/${name}/lib/lib\\0.a OUTPUT_VARIABLE archives)
  endif()
  set(static_archives ${static_archives} ${archives} PARENT_SCOPE)
endfunction()

static_library(archive archive.h "archive_read_support_format_zip_streamable(archive_read_new())"
               ARCHIVES archive OPTIONAL z bz2 lzma zstd crypto)
static_library(bzip2 bzlib.h "BZ2_bzDecompress(nullptr)" ARCHIVES bz2)
static_library(lz4 lz4.h "return LZ4_decompress_safe(nullptr, nullptr, 0, 0)" ARCHIVES lz4)
static_library(lzma lzma.h "return lzma_stream_decoder(nullptr, 0, 0)" ARCHIVES lzma)
static_library(openssl openssl/ssl.h "SSL_CTX_new_ex(nullptr, nullptr, TLS_client_method())"
               ARCHIVES ssl crypto OPTIONAL z zstd jitterentropy)
static_library(sqlite sqlite3.h "sqlite3_deserialize(nullptr, nullptr, nullptr, 0, 0, 0)" ARCHIVES sqlite3)
static_library(squashfuse squashfuse/squashfuse.h "return sqfs_mode(0)" ARCHIVES squashfuse)
static_library(yaml yaml.h "yaml_parser_initialize(nullptr)" ARCHIVES yaml)
static_library(zlib zlib.h "return inflateEnd(nullptr)" ARCHIVES z)
static_library(zstd zstd.h "ZSTD_createDCtx()" ARCHIVES zstd)

header_library(cli11 CLI/Version.hpp "static_assert(CLI11_VERSION_MAJOR == 2)")
# support/fmt_library.cpp names internals that fmt 11 changed.
header_library(fmt fmt/core.h "static_assert(FMT_VERSION >= 90000 && FMT_VERSION < 110000)")
header_library(toml toml++/toml.h "static_assert(TOML_LIB_MAJOR == 3)")
if(IMGCHECK_TESTS)
  header_library(doctest doctest/doctest.h "static_assert(DOCTEST_VERSION >= 20409)")
endif()

# Boost 1.81 brought Boost.URL, and 1.86 began to move the Boost.Process that is used here.
set(Boost_USE_STATIC_LIBS ON)
if(NOT IMGCHECK_PINNED)
  find_package(Boost 1.81 QUIET CONFIG COMPONENTS json url)
endif()
if(Boost_FOUND AND Boost_VERSION VERSION_LESS 1.86)
  set(JSON_LIBRARY Boost::json)
  set(URL_LIBRARY Boost::url)
else()
  use_pinned(boost)
  foreach(part json url)
    file(CONFIGURE OUTPUT generated/boost_${part}.cpp CONTENT "#include <boost/${part}/src.hpp>\n")
    add_library(pinned_boost_${part} STATIC ${PROJECT_BINARY_DIR}/generated/boost_${part}.cpp)
    target_compile_options(pinned_boost_${part} PRIVATE -w)
  endforeach()
  set(JSON_LIBRARY pinned_boost_json)
  set(URL_LIBRARY pinned_boost_url)
endif()

# Few systems have a static ISA-L, so it is always built.
set(ISAL_PREFIX ${IMGCHECK_DEPENDENCIES}/isal CACHE PATH "Where ISA-L is built, unless it is there already")
set(ISAL_LIBRARY ${ISAL_PREFIX}/lib/libisal.a)
set(ISAL_INCLUDE_DIR ${ISAL_PREFIX}/include)
if(NOT EXISTS ${ISAL_LIBRARY})
  fetch(isal ${ISAL_PREFIX})
endif()

# Which of these needs which differs between systems, so the linker searches them as one group.
list(REMOVE_DUPLICATES static_archives)
list(JOIN static_archives , static_archives)
set(C_LIBRARIES "$<LINK_GROUP:RESCAN,${static_archives},${ISAL_LIBRARY}>")

# The probe is only compiled against these. It links none of NVIDIA's libraries.
set(CUDA_HEADER_CACHE ${IMGCHECK_DEPENDENCIES}/cuda-headers CACHE PATH "Where the headers are fetched to if they are not found")
set(CUDA_HEADER_HINTS $ENV{CUDA_HOME}/include /usr/local/cuda/include /usr/local/cuda/extras/CUPTI/include
    CACHE STRING "Where to look for the CUDA, cuDNN and CUPTI headers")
foreach(header cuda.h nvrtc.h cublas_v2.h cudnn.h cupti.h)
  find_path(directory_of_${header} ${header} HINTS ${CUDA_HEADER_HINTS} NO_CACHE)
  list(APPEND CUDA_HEADER_DIRS ${directory_of_${header}})
endforeach()
if(CUDA_HEADER_DIRS MATCHES NOTFOUND OR IMGCHECK_PINNED)
  fetch(cuda-headers ${CUDA_HEADER_CACHE})
  set(CUDA_HEADER_DIRS ${CUDA_HEADER_CACHE}/targets/x86_64-linux/include ${CUDA_HEADER_CACHE}/include)
endif()
