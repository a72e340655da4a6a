#include "cuda/followers.hpp"

#include "cuda/components.hpp"
#include "cuda/driver.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

const std::map<std::string, std::string, std::less<>> feature_descriptions{
    {feature::profiling, "GPU profiling"},
    {feature::jit, "run-time compilation"},
    {feature::tensorrt, "TensorRT inference"},
    {feature::multi_gpu, "communication between GPUs"},
    {feature::multi_node, "fast networking between nodes"},
    {feature::math, "the functions that use it"},
    {feature::convolution, "every model with a convolution"},
    {feature::training, "training and recurrent layers"},
    {feature::video, "decoding and encoding video on the GPU"},
};

class LibraryLoads {
public:
    LibraryLoads(const LoadedObject& library, const Load& cause, Version release)
        : library_(library), cause_(cause), release_(std::move(release)) {}

    std::vector<Load> loads;

    /// As weighty as the load that brought the library in, but never needed just to start.
    Load& add(Strings names) {
        return loads.emplace_back(
            Load{std::move(names), library_.real_path, std::max(cause_.weight, Weight::gpu), cause_.feature});
    }

    void add_optional(Strings names, const char* feature) {
        Load& load = add(std::move(names));
        load.weight = Weight::optional;
        load.feature = cause_.weight == Weight::optional ? cause_.feature : feature;
    }

    /// cuDNN 9 tries the full version along the whole search path before the soname.
    Strings cudnn_part(std::string_view part, int major) const {
        Strings names{fmt::format("libcudnn_{}.so.{}", part, major)};
        for (const std::size_t length : {2, 3}) {
            if (major >= 9 && release_.size() >= length) {
                names.insert(names.begin(), fmt::format("libcudnn_{}.so.{}", part, release_.first(length).text()));
            }
        }
        return names;
    }

    void follow_cudnn(const std::string& stem) {
        const int major = Version::parse(library_suffix(library_.elf->soname)).major();
        if (stem == "cudnn" && major == 8) {
            for (const char* part : {"ops_infer", "cnn_infer"}) add(cudnn_part(part, major));
            for (const char* part : {"adv_infer", "ops_train", "cnn_train", "adv_train"}) {
                add_optional(cudnn_part(part, major), feature::training);
            }
        } else if (stem == "cudnn" && major >= 9) {
            for (const char* part : {"graph", "ops", "cnn"}) add(cudnn_part(part, major));
            add_optional(cudnn_part("adv", major), feature::training);
        } else if (stem == "cudnn_graph") {
            for (const char* part : {"engines_precompiled", "engines_runtime_compiled", "heuristic"}) {
                add(cudnn_part(part, major));
            }
            if (release_ >= Version{9, 20}) add_optional(cudnn_part("engines_tensor_ir", major), "");
        }
        Strings blas = library_.elf->named_libraries;
        std::erase_if(blas, [](const std::string& name) { return library_stem(name) != "cublasLt"; });
        if (!blas.empty() && is_one_of(stem, {"cudnn_ops_infer", "cudnn_engines_precompiled"})) add(blas);
    }

    void follow_nvrtc() {
        if (release_.size() < 2) return;
        Load& load = add({soname_in("nvrtc-builtins", release_)});
        if (cause_.weight == Weight::start) load = {load.names, load.requester, Weight::feature, feature::jit};
    }

    void follow_nccl(const std::string& plugin) {
        if (plugin == "none" || cause_.weight == Weight::optional) return;
        Strings names{"libnccl-net.so"};
        if (!plugin.empty()) names = {fmt::format("libnccl-net-{}.so", plugin), plugin};
        add_optional(std::move(names), feature::multi_node);
    }

private:
    const LoadedObject& library_;
    const Load& cause_;
    Version release_;
};

}  // namespace

const Strings& feature::all() {
    static const Strings names{profiling, jit, tensorrt, multi_gpu, multi_node, math, convolution, training, video};
    return names;
}

std::string feature::describe(std::string_view name) {
    const auto found = feature_descriptions.find(name);
    return found == feature_descriptions.end() ? std::string(name) : found->second;
}

Follower cuda_follower(const FileTree& tree, const Inventory& inventory, const Environment& environment) {
    return [&](const LoadedObject& library, const Load& cause) -> std::vector<Load> {
        const std::string stem = library_stem(library.elf->soname);
        // A library under another major's name is one fault; what it would go on to open is beside the point.
        if (!component_of(library.elf->soname) || crosses_majors(library.name, library.elf->soname)) return {};
        LibraryLoads own(library, cause, inventory.release_of(tree.find(library.real_path)));
        if (stem == "cudart") own.add({cuda_driver});
        if (stem.starts_with("cudnn")) own.follow_cudnn(stem);
        if (stem == "nvrtc") own.follow_nvrtc();
        if (stem == "nccl") own.follow_nccl(environment.get("NCCL_NET_PLUGIN"));
        return std::move(own.loads);
    };
}

}  // namespace imgcheck
