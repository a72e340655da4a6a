// A YAML document for each image, to paste into a pod's spec.
#include "report/content.hpp"

namespace imgcheck {

std::string render_affinity(const AnyReport& report, const RenderOptions&) {
    Strings documents;
    for (const ShownImage& image : images_of(report)) {
        // YAML takes U+2028 and U+2029 for line ends, which would end the comment.
        std::string title = printable(image.target);
        for (const char* line_end : {"\u2028", "\u2029"}) title = replace_all(title, line_end, " ");
        std::string& document = documents.emplace_back("# " + title + "\n");
        for (const std::string& line : image.affinity) document += printable(line) + "\n";
        if (image.affinity.empty()) {
            document += image.error ? "# It could not be read.\n" : "# No need of a GPU was found.\n";
        }
    }
    return join(documents, "---\n");
}

}  // namespace imgcheck
