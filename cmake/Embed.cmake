# rackcast_embed(TARGET FUNCTION GLOB) defines `EmbeddedFolder rackcast::FUNCTION()`, which returns
# the files that match GLOB. The assembler includes the bytes, so megabytes cost no compile time.
function(rackcast_embed target function glob)
  file(GLOB files CONFIGURE_DEPENDS ${glob})
  set(blobs "")
  set(entries "")
  set(count 0)
  foreach(file IN LISTS files)
    get_filename_component(name "${file}" NAME_WLE)
    set(symbol rackcast_${function}_${count})
    string(APPEND blobs
      "asm(R\"(.pushsection .rodata\n.balign 16\n${symbol}:\n.incbin \"${file}\"\n"
      "${symbol}_end:\n.skip 64\n.popsection)\");\n"
      "extern \"C\" [[gnu::visibility(\"hidden\")]] const char ${symbol}[], ${symbol}_end[];\n")
    string(APPEND entries "      {\"${name}\", {${symbol}, ${symbol}_end}},\n")
    math(EXPR count "${count} + 1")
  endforeach()
  set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded_${function}.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include <array>
#include "base/presets.hpp"
@blobs@
namespace rackcast {
EmbeddedFolder @function@() {
  static const std::array<EmbeddedFile, @count@> files{{
@entries@  }};
  return files;
}
}  // namespace rackcast
]])
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${files}"
                                                   SKIP_UNITY_BUILD_INCLUSION ON)
  target_sources(${target} PRIVATE ${source})
endfunction()
