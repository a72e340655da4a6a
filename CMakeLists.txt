cmake_minimum_required(VERSION 3.25)
include(cmake/compiler.cmake)
project(imgcheck VERSION 0.1.0 DESCRIPTION "Validator for CUDA container images" LANGUAGES CXX)

option(IMGCHECK_TESTS "Build the unit tests" ON)
set(IMGCHECK_SANITIZE "" CACHE STRING "Value for -fsanitize; the result is linked dynamically")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
# Headers dominate the time to compile and to lint, so the files of a folder are compiled together.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile several files at once")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# The code is kept free of GCC 12's warnings. Those that another compiler adds must not stop a user's build.
if(IMGCHECK_TESTS AND CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12[.]")
  set(CMAKE_COMPILE_WARNING_AS_ERROR ON)
endif()
# GCC 12's -Wrestrict misfires on std::string concatenation (GCC bug 105329).
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>
                    -ffunction-sections -fdata-sections)
# This also drops libarchive's other formats, and with them its need of libxml2.
add_link_options(-Wl,--gc-sections)
if(IMGCHECK_SANITIZE)
  # Clang warns of a deprecated call inside libstdc++ 12's own stable_sort.
  add_compile_options(-Wno-deprecated-declarations -g1 -fsanitize=${IMGCHECK_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${IMGCHECK_SANITIZE})
endif()

include(cmake/dependencies.cmake)
include(cmake/embed.cmake)

# One library for each folder in a group of src/, lowest first. A folder sees the headers of those before it and no others.
function(add_folder path)
  cmake_path(GET path FILENAME name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${path}/*.cpp)
  set(headers ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${headers})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${path} ${headers}/${name} SYMBOLIC)
  add_library(imgcheck_${name} STATIC ${sources})
  target_include_directories(imgcheck_${name} PUBLIC ${headers})
  target_link_libraries(imgcheck_${name} PUBLIC ${folder_below} PRIVATE ${ARGN})
  set(folder_below imgcheck_${name} PARENT_SCOPE)
endfunction()

add_folder(base/support ${JSON_LIBRARY} ${C_LIBRARIES} Threads::Threads)
add_folder(base/binary ${C_LIBRARIES})
add_folder(base/engine)
add_folder(base/registry ${URL_LIBRARY})
add_folder(image/dockerfile)
add_folder(image/layer)
add_folder(image/tree)
add_folder(image/source)
add_folder(model/loader)
add_folder(model/launchers)
add_folder(model/shell)
add_folder(model/packages)
add_folder(model/python)
add_folder(model/start)
add_folder(model/cuda)
add_folder(model/deployment)
add_folder(model/frameworks)
add_folder(check/analysis)
add_folder(check/rules)
add_folder(check/fix)
add_folder(check/report)
add_folder(check/scan)
add_folder(build/indexes)
add_folder(build/preview)
add_folder(build/repair)
add_folder(build/builder)
add_folder(app/explain)
add_folder(app/validate)
add_folder(app/cli)
# Outlining is mostly tiny functions of string views. By default GCC stops inlining those in a unit of this size.
target_compile_options(imgcheck_python PRIVATE
                       "$<$<AND:$<CXX_COMPILER_ID:GNU>,$<CONFIG:Release>>:--param=inline-unit-growth=200;-finline-limit=200>")
target_include_directories(imgcheck_layer PRIVATE ${ISAL_INCLUDE_DIR})
target_include_directories(imgcheck_source PRIVATE ${ISAL_INCLUDE_DIR})
target_compile_definitions(imgcheck_engine PRIVATE BOOST_PROCESS_USE_STD_FS)
target_compile_definitions(imgcheck_support PRIVATE IMGCHECK_VERSION="${PROJECT_VERSION}")
embed_file(imgcheck_packages supplier_table ${PROJECT_SOURCE_DIR}/src/model/packages/suppliers.txt)
embed_file(imgcheck_packages module_table ${PROJECT_SOURCE_DIR}/src/model/packages/modules.txt)
embed_file(imgcheck_report page_css ${PROJECT_SOURCE_DIR}/src/check/report/page.css)
file(GLOB known_frameworks CONFIGURE_DEPENDS src/model/frameworks/known/*.toml src/model/frameworks/known/*.py)
embed_files(imgcheck_frameworks known_frameworks ${known_frameworks})
# A cached layer is valid only for the code that reduced it. A new file counts as such code until it is left out here.
foreach(folder base/support base/binary image/layer model/loader model/launchers model/shell model/packages model/python model/start model/cuda
               build/indexes)
  file(GLOB sources CONFIGURE_DEPENDS src/${folder}/*.[ch]pp)
  list(APPEND reducers ${sources})
endforeach()
list(FILTER reducers EXCLUDE REGEX "/(import_|launch|command|module_finder|resol|unknown)[a-z_]*[.][ch]pp$")
set(hash_source ${PROJECT_BINARY_DIR}/generated/reducer_source_hash.cpp)
add_custom_command(OUTPUT ${hash_source} DEPENDS ${reducers} cmake/source_hash.cmake VERBATIM
                   COMMAND ${CMAKE_COMMAND} "-DSOURCES=${reducers}" -DOUTPUT=${hash_source}
                           -P ${PROJECT_SOURCE_DIR}/cmake/source_hash.cmake)
target_sources(imgcheck_layer PRIVATE ${hash_source})
set_source_files_properties(${hash_source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_subdirectory(kernels)
add_dependencies(imgcheck_validate probe)
embed_file(imgcheck_validate probe_program ${PROJECT_BINARY_DIR}/kernels/probe)
embed_file(imgcheck_validate histogram_ptx ${PROJECT_SOURCE_DIR}/kernels/histogram.ptx)
embed_file(imgcheck_validate histogram_source ${PROJECT_SOURCE_DIR}/kernels/histogram.cu)
embed_file(imgcheck_validate observe_script ${PROJECT_SOURCE_DIR}/src/app/validate/observe.py)
# Each of these includes a library that is large, or that must be configured before its first inclusion.
set_source_files_properties(src/app/cli/command_line.cpp src/base/support/settings_table.cpp src/base/support/json.cpp src/base/support/sha256.cpp
                            src/image/layer/squashfs.cpp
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
