// A YAML document for each image, to paste into a pod's spec.
#include "report/content.hpp"

namespace imgcheck {
namespace {

std::string yaml_comment(std::string_view text) {
    // YAML takes U+2028 and U+2029 for line ends, which would end the comment.
    return "# " + replace_all(replace_all(printable(text), "\u2028", " "), "\u2029", " ") + "\n";
}

}  // namespace

std::string render_affinity(const AnyReport& report, const RenderOptions&) {
    Strings documents;
    for (const ShownImage& image : images_of(report)) {
        std::string& document = documents.emplace_back(yaml_comment(image.target) + yaml_comment(summary_of(image)));
        for (const ReportedFinding& question : image.questions) {
            document += yaml_comment("open question: " + question_account(question));
        }
        for (const std::string& line : image.affinity) document += printable(line) + "\n";
        if (image.affinity.empty() && !image.error) document += "# No need of a GPU was found.\n";
    }
    return join(documents, "---\n");
}

}  // namespace imgcheck
