# Read before project(). The system's compiler is used if it fits, and otherwise a pinned one with pinned libraries.
option(IMGCHECK_PINNED "Take the compiler and every library from the pinned releases in ci/fetch.sh" OFF)
set(IMGCHECK_DEPENDENCIES ${CMAKE_BINARY_DIR}/dependencies CACHE PATH "Where what the system lacks is fetched to")

function(fetch name prefix)
  set(environment)
  if(Python_EXECUTABLE)
    list(APPEND environment PYTHON=${Python_EXECUTABLE})
  endif()
  if(IMGCHECK_PINNED)
    list(APPEND environment --modify PATH=path_list_prepend:${IMGCHECK_DEPENDENCIES}/compiler/bin)
  endif()
  execute_process(COMMAND ${CMAKE_COMMAND} -E env ${environment} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../ci/fetch.sh ${name} ${prefix}
                  COMMAND_ERROR_IS_FATAL ANY)
endfunction()

if(NOT CMAKE_HOST_SYSTEM_NAME STREQUAL Linux)
  message(FATAL_ERROR "imgcheck runs only on Linux. On macOS and Windows, use its image: see docs/guides/installing.md.")
endif()

if(NOT CMAKE_CXX_COMPILER AND NOT IMGCHECK_PINNED)
  set(compiler c++ $ENV{CXX})
  list(GET compiler -1 compiler)
  separate_arguments(compiler UNIX_COMMAND ${compiler})
  execute_process(COMMAND ${compiler} -std=c++20 -static ${CMAKE_CURRENT_LIST_DIR}/compiler_check.cpp -o ${CMAKE_BINARY_DIR}/compiler_check
                  RESULT_VARIABLE is_unfit OUTPUT_QUIET ERROR_QUIET)
  if(is_unfit)
    message(STATUS "The system has no GCC 12 or later with a static glibc 2.34 or later, so the pinned compiler is used")
    set(IMGCHECK_PINNED ON CACHE BOOL "Take the compiler and every library from the pinned releases in ci/fetch.sh" FORCE)
  endif()
endif()

if(IMGCHECK_PINNED AND NOT CMAKE_CXX_COMPILER)
  fetch(compiler ${IMGCHECK_DEPENDENCIES}/compiler)
  set(CMAKE_CXX_COMPILER ${IMGCHECK_DEPENDENCIES}/compiler/bin/g++ CACHE FILEPATH "C++ compiler")
endif()
