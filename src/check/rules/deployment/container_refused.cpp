#include "rules/wording.hpp"

namespace imgcheck {
namespace {

constexpr std::string_view container_refused_explanation = R"(
The manifest asks for something that the image is not, so the container is never started. Under `runAsNonRoot` the
kubelet needs a user's number other than 0, and does not look a name up. A node selector or a `platform` may ask for
another architecture than the image's. That is a warning, since the image's name may stand for other builds than the one
that was scanned.

Give USER a number or set `runAsUser`. Build the image for that architecture, or correct the manifest. This check needs
`--deployment`.
)";

Violations check_container_refused(const Diagnosis& diagnosis) {
    const Image& image = diagnosis.container.image;
    const Circumstances& circumstances = diagnosis.container.settings.circumstances;
    Violations violations;
    const std::string user(before(image.user, ":"));
    if (circumstances.refuses_root && parse_number(user).value_or(0) == 0 && (image.has_config || !user.empty())) {
        const bool is_root = is_one_of(user, {"", "0", "root"});
        violations.push_back(
            {.evidence = {.is_of_host = true},
             .message = fmt::format("the pod has `runAsNonRoot` and its user is {}, so the container does not start",
                                    is_root ? "root" : fmt::format("the name `{}` and no number", user)),
             .subject = "user",
             .help = "give USER a number other than 0, or set `runAsUser`"});
    }
    if (!circumstances.architectures.empty() && !contains(circumstances.architectures, image.architecture)) {
        const std::string wanted = listing(circumstances.architectures, 3, "or");
        violations.push_back(
            {.evidence = {.variables = {image_architecture}},
             .message = fmt::format("the manifest asks for {} and the image is for {}, so the container does not start",
                                    wanted, image.architecture),
             .subject = "architecture",
             .help = "build it with `--platform linux/" + circumstances.architectures.front() + "`"});
    }
    return violations;
}

}  // namespace

Rule container_refused_rule() {
    return {"container-refused",
            "the manifest rules out the image's user or architecture",
            container_refused_explanation,
            {"container has runAsNonRoot and image", "runAsUser breaks non-root policy",
             "no match for platform in manifest", "no matching manifest for linux/"},
            check_container_refused};
}

}  // namespace imgcheck
