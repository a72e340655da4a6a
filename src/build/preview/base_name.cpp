#include "preview/base_name.hpp"

#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

/// The older driver branches that nvidia/cuda's images accept, by the Dockerfiles that NVIDIA publishes. Each row holds
/// up to the next.
const std::vector<std::pair<Version, std::vector<int>>> excepted_branches{
    {{11, 0}, {418, 450}},
    {{11, 5}, {418, 450, 470}},
    {{11, 7}, {450, 470}},
    {{12, 0}, {470}},
    {{12, 1}, {470, 525}},
    {{12, 3}, {470, 525, 535}},
    {{12, 5}, {470, 535, 550}},
    {{12, 8}, {470, 535, 550, 560, 565}},
    {{12, 9}, {535, 550, 560, 565, 570}},
    {{13, 0}, {535, 550, 565, 570, 575}},
    {{13, 1}, {535, 550, 570, 575, 580}},
    {{13, 2}, {535, 570, 580, 590}},
};

/// The first month of NGC's framework images with each CUDA, by their release notes.
const std::vector<std::pair<Version, Version>> monthly_releases{
    {{20, 6}, {11, 0}},  {{20, 10}, {11, 1}}, {{21, 2}, {11, 2}},  {{21, 4}, {11, 3}},  {{21, 8}, {11, 4}},
    {{21, 11}, {11, 5}}, {{22, 1}, {11, 6}},  {{22, 5}, {11, 7}},  {{22, 9}, {11, 8}},  {{23, 1}, {12, 0}},
    {{23, 3}, {12, 1}},  {{23, 8}, {12, 2}},  {{23, 11}, {12, 3}}, {{24, 3}, {12, 4}},  {{24, 6}, {12, 5}},
    {{24, 8}, {12, 6}},  {{25, 1}, {12, 8}},  {{25, 4}, {12, 9}},  {{25, 8}, {13, 0}},  {{25, 12}, {13, 1}},
    {{26, 3}, {13, 2}},  {{26, 6}, {13, 3}},  {{26, 8}, {13, 4}},  {{26, 11}, {13, 5}},
};

template <typename Value>
Value row_for(const std::vector<std::pair<Version, Value>>& rows, const Version& key) {
    Value found;
    for (const auto& [from, value] : rows) {
        if (from <= key) found = value;
    }
    return found;
}

std::string requirement_of(const Version& cuda) {
    // From 12.5 the exceptions leave out the brands for consumers.
    const char* brands = cuda >= Version{12, 5} ? "brand!=geforce,brand!=titan," : "";
    std::string requirement = "cuda>=" + cuda.text();
    for (const int branch : row_for(excepted_branches, cuda)) {
        requirement +=
            fmt::format(" {}driver>={},driver<{}", branch < 470 ? "brand=tesla," : brands, branch, branch + 1);
    }
    return requirement;
}

}  // namespace

BaseName::BaseName(const std::string& image) {
    const std::string last = base_name(before(image, "@"));
    const std::string_view tag = after(last, ":");
    const bool is_nvidias = matches_any({"nvidia/cuda:*", "*/nvidia/cuda:*"}, image);
    // Others, such as NeMo's and those for TensorRT-LLM or a Jetson, lag behind their month.
    const bool is_monthly =
        matches("nvcr.io/nvidia/*:[0-9][0-9].[01][0-9]*", image) && !has(tag, "trtllm") && !has(tag, "igpu") &&
        is_one_of(before(last, ":"), {"pytorch", "tensorflow", "tritonserver", "tensorrt", "cuda-dl-base"});
    if (is_nvidias) {
        cuda = Version::parse(tag).first(2);
    } else if (has(tag, "cuda")) {
        cuda = Version::parse(trim(after(tag, "cuda"), "-")).first(2);
    } else if (is_monthly) {
        cuda = row_for(monthly_releases, Version::parse(tag).first(2));
    }
    if (cuda.size() < 2 || cuda.major() < 8 || cuda.major() > 99) cuda = {};
    if (is_nvidias && cuda) {
        requirement = requirement_of(cuda);
        may_allow_more = cuda < Version{12, 3} || cuda > excepted_branches.back().first;
    }
    if (before(last, ":") == "python" && Version::parse(tag).size() > 1) python = Version::parse(tag).first(2);
}

}  // namespace imgcheck
