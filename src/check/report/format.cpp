#include "report/format.hpp"

#include "report/codec.hpp"
#include "support/error.hpp"
#include "support/prose.hpp"

namespace imgcheck {

std::string render_json(const AnyReport& report, const RenderOptions&) { return encode_report(report); }

Strings format_names() {
#define IMGCHECK_NAME_FORMAT(name) #name,
    return {IMGCHECK_FORMATS(IMGCHECK_NAME_FORMAT)};
}

Renderer find_format(std::string_view name) {
#define IMGCHECK_MATCH_FORMAT(format) \
    if (name == #format) return render_##format;
    IMGCHECK_FORMATS(IMGCHECK_MATCH_FORMAT)
    fail("unknown format `{}`: use {}{}", name, listing(format_names(), 10, "or"), suggestion(name, format_names()));
}

}  // namespace imgcheck
