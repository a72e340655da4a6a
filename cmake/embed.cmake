# embed_file(TARGET NAME FILE) gives TARGET the header "embedded/NAME.hpp", in which `embedded::NAME` holds the file's bytes.
function(embed_file target name file)
  set(directory ${PROJECT_BINARY_DIR}/generated)
  set(source ${directory}/embedded/${name}.cpp)
  file(CONFIGURE OUTPUT ${directory}/embedded/${name}.hpp CONTENT [[
#pragma once
#include <string_view>
namespace imgcheck::embedded {
extern const std::string_view @name@;
}
]] @ONLY)
  file(CONFIGURE OUTPUT ${source} CONTENT [[
#include "embedded/@name@.hpp"
asm(".pushsection .rodata\n@name@_begin: .incbin \"@file@\"\n@name@_end: .byte 0\n.popsection");
extern "C" __attribute__((visibility("hidden"))) const char @name@_begin[], @name@_end[];
const std::string_view imgcheck::embedded::@name@(@name@_begin, @name@_end);
]] @ONLY)
  target_sources(${target} PRIVATE ${source})
  target_include_directories(${target} PRIVATE ${directory})
  set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES OBJECT_DEPENDS ${file} SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
