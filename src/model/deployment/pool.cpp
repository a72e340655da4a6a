#include "deployment/pool.hpp"

#include "support/lists.hpp"

namespace imgcheck {
namespace {

bool names_gpus(const LabelTest& test) {
    return is_one_of(test.key, {label::product, label::gke_accelerator}) && test.relation == LabelTest::Operator::in;
}

/// For a pool of which only a GPU and some labels are known. "A100" and "NVIDIA-A100-SXM4-80GB" may be one GPU, so only
/// the capability can rule a name out.
bool may_hold(const LabelTest& test, Labels labels, const Gpu& gpu) {
    if (gpu.capability != 0) {
        labels.emplace(label::compute_major, std::to_string(gpu.capability / 10));
        labels.emplace(label::compute_minor, std::to_string(gpu.capability % 10));
    }
    if (labels.contains(test.key)) return test.holds_for(labels);
    return gpu.capability == 0 || !names_gpus(test) || std::ranges::any_of(test.values, [&](const std::string& name) {
               return find_gpu(name).value_or(gpu).capability == gpu.capability;
           });
}

}  // namespace

bool Pool::admits(const NodeSelector& selector) const {
    for (const PoolNode& node : nodes) {
        const Labels& labels = node.labels;
        if (!std::ranges::all_of(node.taints, [&](const Taint& one) { return selector.tolerates(one); })) continue;
        for (const Gpu& gpu : host.gpus_or_unknown()) {
            const auto passes = [&](const LabelTest& test) {
                return has_all_labels ? test.holds_for(labels) : may_hold(test, labels, gpu);
            };
            const auto passes_all = [&](const std::vector<LabelTest>& term) {
                return std::ranges::all_of(term, passes);
            };
            if (std::ranges::any_of(selector.terms, passes_all)) return true;
        }
    }
    return false;
}

void Pool::set_driver(const Version& driver) {
    host.driver = driver;
    for (auto& [labels, taints] : nodes) {
        for (const char* key : {label::driver_major, label::old_driver_major}) {
            if (driver && (!has_all_labels || labels.contains(key))) labels[key] = std::to_string(driver.major());
        }
    }
}

std::vector<Gpu> gpus_named_by(const NodeSelector& selector) {
    std::vector<Gpu> gpus;
    for (const std::vector<LabelTest>& term : selector.terms) {
        const LabelTest* test = find_first(term, names_gpus);
        if (!test) return {};
        for (const std::string& name : test->values) {
            const std::optional<Gpu> gpu = find_gpu(name);
            if (!gpu) return {};
            if (std::ranges::count(gpus, gpu->name, &Gpu::name) == 0) gpus.push_back(*gpu);
        }
    }
    return gpus;
}

Strings architectures_named_by(const NodeSelector& selector) {
    Strings architectures;
    for (const std::vector<LabelTest>& term : selector.terms) {
        const LabelTest* test = find_first(term, [](const LabelTest& one) {
            return one.key == label::architecture && one.relation == LabelTest::Operator::in;
        });
        if (!test) return {};
        append(architectures, test->values);
    }
    return architectures;
}

}  // namespace imgcheck
