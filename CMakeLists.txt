cmake_minimum_required(VERSION 3.25)
project(imgcheck VERSION 0.1.0 DESCRIPTION "Validator for CUDA container images" LANGUAGES CXX)

option(IMGCHECK_TESTS "Build the unit tests" ON)
set(IMGCHECK_SANITIZE "" CACHE STRING "Value for -fsanitize; the result is linked dynamically")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
# Headers dominate the time to compile and to lint, so files are compiled in batches.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile several files at once")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 12)

# GCC 12's -Wrestrict misfires on std::string concatenation (GCC bug 105329).
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>
                    -ffunction-sections -fdata-sections)
# This also drops libarchive's other formats, and with them its need of zlib, xz and libxml2.
add_link_options(-Wl,--gc-sections)
if(IMGCHECK_SANITIZE)
  # Clang warns of a deprecated call inside libstdc++ 12's own stable_sort.
  add_compile_options(-Wno-deprecated-declarations -g1 -fsanitize=${IMGCHECK_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${IMGCHECK_SANITIZE})
endif()

include(cmake/dependencies.cmake)
include(cmake/embed.cmake)

# One library for each folder of src/, lowest first. A folder sees the headers of those before it and no others.
function(add_layer name)
  file(GLOB sources CONFIGURE_DEPENDS src/${name}/*.cpp)
  set(headers ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${headers})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${name} ${headers}/${name} SYMBOLIC)
  add_library(imgcheck_${name} STATIC ${sources})
  target_include_directories(imgcheck_${name} PUBLIC ${headers})
  target_link_libraries(imgcheck_${name} PUBLIC ${layer_below} PRIVATE ${ARGN})
  set(layer_below imgcheck_${name} PARENT_SCOPE)
endfunction()

add_layer(support Boost::json ${CRYPTO_LIBRARY} Threads::Threads)
add_layer(binary ${SQLITE_LIBRARY})
add_layer(engine)
add_layer(registry Boost::url ${SSL_LIBRARY} ${CRYPTO_LIBRARY})
add_layer(dockerfile)
add_layer(image ${ARCHIVE_LIBRARY} ${ZSTD_LIBRARY} ${ISAL_LIBRARY})
add_layer(loader)
add_layer(packages)
add_layer(cuda)
add_layer(frameworks)
add_layer(analysis)
add_layer(rules)
add_layer(fix)
add_layer(scan)
add_layer(validate)
add_layer(report)
add_layer(builder)
add_layer(cli)
target_include_directories(imgcheck_image PRIVATE ${ISAL_INCLUDE_DIR})
target_compile_definitions(imgcheck_engine PRIVATE BOOST_PROCESS_USE_STD_FS)
target_compile_definitions(imgcheck_support PRIVATE IMGCHECK_VERSION="${PROJECT_VERSION}")
embed_file(imgcheck_report page_css ${PROJECT_SOURCE_DIR}/src/report/page.css)
add_subdirectory(kernels)
add_dependencies(imgcheck_validate probe)
embed_file(imgcheck_validate probe_program ${PROJECT_BINARY_DIR}/kernels/probe)
embed_file(imgcheck_validate histogram_ptx ${PROJECT_SOURCE_DIR}/kernels/histogram.ptx)
embed_file(imgcheck_validate histogram_source ${PROJECT_SOURCE_DIR}/kernels/histogram.cu)
embed_file(imgcheck_validate observe_script ${PROJECT_SOURCE_DIR}/src/validate/observe.py)
# Each of these includes a library that is large, or that must be configured before its first inclusion.
set_source_files_properties(src/cli/command_line.cpp src/support/settings_table.cpp src/support/json.cpp src/support/sha256.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(imgcheck src/main.cpp)
target_link_libraries(imgcheck PRIVATE imgcheck_cli)
if(NOT IMGCHECK_SANITIZE)
  target_link_options(imgcheck PRIVATE -static)
endif()
include(cmake/packaging.cmake)

if(IMGCHECK_TESTS)
  add_subdirectory(tests)
endif()
