#include "builder/releases.hpp"

#include "cuda/driver.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

/// Newest first within each framework and installer. All the Python ones are on PyPI or conda-forge.
const std::vector<Release> known_releases{
    {"torch", "PyTorch", "2.16.0", {13, 2}, "pip", "sm_75 sm_80 sm_86 sm_90 sm_100 sm_120", {"torch==2.16.0", "numpy"}},
    {"torch",
     "PyTorch",
     "2.8.0",
     {12, 8},
     "pip",
     "sm_70 sm_75 sm_80 sm_86 sm_90 sm_100 sm_120",
     {"torch==2.8.0", "numpy"}},
    {"torch",
     "PyTorch",
     "2.5.1",
     {12, 4},
     "pip",
     "sm_50 sm_60 sm_70 sm_75 sm_80 sm_86 sm_90",
     {"torch==2.5.1", "numpy"}},
    {"torch",
     "PyTorch",
     "2.0.1",
     {11, 7},
     "pip",
     "sm_37 sm_50 sm_60 sm_70 sm_75 sm_80 sm_86",
     {"torch==2.0.1", "numpy<2"}},
    {"jax", "JAX", "0.10.2", {13}, "pip", "", {"jax[cuda13]==0.10.2"}},
    {"jax", "JAX", "0.10.2", {12}, "pip", "", {"jax[cuda12]==0.10.2"}},
    {"jax",
     "JAX",
     "0.10.2",
     {12, 9},
     "conda",
     "",
     {"python=3.12", "jax=0.10.2", "jaxlib=0.10.2=cuda12*", "cuda-version=12.9"}},
    {"tensorflow",
     "TensorFlow",
     "2.22.0",
     {12, 5},
     "pip",
     "sm_60 sm_70 sm_80 sm_89 compute_90",
     {"tensorflow[and-cuda]==2.22.0"}},
    {"onnxruntime",
     "ONNX Runtime",
     "1.32.0",
     {13},
     "pip",
     "sm_75 sm_80 sm_86 sm_89 sm_90 sm_120",
     {"onnxruntime-gpu[cuda,cudnn]==1.32.0"},
     true},
    {"onnxruntime",
     "ONNX Runtime",
     "1.20.2",
     {12},
     "pip",
     "sm_52 sm_60 sm_70 sm_75 sm_80 sm_86 sm_90 compute_90",
     {"onnxruntime-gpu==1.20.2", "nvidia-cudnn-cu12==9.1.0.70", "nvidia-cuda-runtime-cu12", "nvidia-cuda-nvrtc-cu12",
      "nvidia-cufft-cu12", "nvidia-curand-cu12"},
     true},
    {"cupy", "CuPy", "14.2.0", {13}, "pip", "", {"cupy-cuda13x[ctk]==14.2.0"}},
    {"cupy", "CuPy", "14.3.0", {12}, "pip", "", {"cupy-cuda12x[ctk]==14.3.0"}},
    {"mlx",
     "MLX",
     "0.30.6",
     {12, 9},
     "pip",
     "sm_75 sm_80 sm_90a sm_100a sm_120a compute_120",
     {"mlx[cuda12]==0.30.6", "nvidia-cuda-runtime-cu12==12.9.79"}},
    {"julia", "CUDA.jl", "5.9.0", {13, 0}, "julia"},
    {"julia", "CUDA.jl", "5.9.0", {12, 9}, "julia"},
    {"native", "the toolkit", "13.0.1", {13, 0}, "nvcc"},
    {"native", "the toolkit", "12.9.1", {12, 9}, "nvcc"},
    {"native", "the toolkit", "11.8.0", {11, 8}, "nvcc"},
};

std::string framework_named(const std::string& name) {
    static const std::map<std::string, std::string> aliases{
        {"pytorch", "torch"}, {"tf", "tensorflow"}, {"onnx", "onnxruntime"}, {"cuda", "native"}, {"cpp", "native"}};
    std::string wanted = aliases.contains(lowercase(name)) ? aliases.at(lowercase(name)) : lowercase(name);
    Strings names;
    for (const Release& release : known_releases) add_unique(names, release.framework);
    if (!contains(names, wanted))
        fail("unknown framework `{}`: there are {}{}", name, listing(names, 10), suggestion(name, names));
    return wanted;
}

/// Why it will not run on these hosts, or nothing.
std::string misfit(const Release& release, const Host& host) {
    for (const Gpu& gpu : host.gpus.empty() ? std::vector<Gpu>(1) : host.gpus) {
        const Version driver = release.driver_for(gpu.capability);
        if (!driver) return "has no code for the " + gpu.title();
        if (host.has_driver_below(driver))
            return fmt::format("needs driver {}{}", driver.text(), gpu.name.empty() ? "" : " on the " + gpu.name);
    }
    return {};
}

bool is_asked_for(const Release& release, const Recipe& recipe) {
    const auto agrees = [](const Version& own, const std::string& asked) {
        const Version wanted = Version::parse(asked);
        return asked.empty() || (wanted && own.first(wanted.size()) == wanted.first(own.size()));
    };
    return agrees(Version::parse(release.version), recipe.release) && agrees(release.cuda, recipe.cuda);
}

}  // namespace

std::string Release::name() const {
    return installer == "nvcc" ? "CUDA " + version : fmt::format("{} {} for CUDA {}", title, version, cuda.text());
}

Version Release::driver_for(int capability) const {
    Version driver = driver_floor(cuda.major());
    if (capability == 0) return driver;
    std::vector<DeviceCode> targets;
    for (const std::string& target : words(code)) {
        targets.push_back({target.starts_with("compute"),
                           static_cast<std::uint16_t>(Version::parse(after(target, "_")).major()),
                           is_digit(target.back()) ? '\0' : target.back(), 1});
    }
    // What compiles its kernels needs a compiler that knows the GPU. A bare major stands for its last release.
    const Version compiler = cuda.size() > 1 ? cuda : Version{cuda.major(), 9};
    const Coverage coverage =
        targets.empty() ? Coverage{first_cuda_for(capability) <= compiler} : coverage_of(targets, capability);
    if (capability < lowest_capability(cuda.major()) || !coverage.runs) return {};
    if (coverage.ptx_version != 0) driver = std::max(driver, paired_driver(compiler));
    return std::max(driver, paired_driver(first_cuda_for(capability)));
}

Choice choose_release(const Recipe& recipe) {
    const std::string framework = framework_named(recipe.framework);
    const Host host = Host::parse(recipe.gpus, recipe.driver, recipe.runtime);
    for (const Gpu& gpu : host.gpus) {
        const int dropped = driver_that_drops(gpu.capability);
        if (dropped != 0 && host.driver.major() >= dropped)
            fail("driver {} does not support the {}: it needs one before {}", host.driver.text(), gpu.title(), dropped);
    }
    Strings passed_over;
    Strings known;
    const Release* nearest = nullptr;
    for (const Release& release : known_releases) {
        if (release.framework != framework || (release.installer == "conda") != recipe.uses_conda()) continue;
        const std::string reason = misfit(release, host);
        known.push_back(release.name());
        if (reason.empty() && !nearest) nearest = &release;
        if (!is_asked_for(release, recipe)) continue;
        if (!reason.empty()) {
            passed_over.push_back(fmt::format("{} {}", release.name(), reason));
            continue;
        }
        Version driver = release.driver_for(0);
        for (const Gpu& gpu : host.gpus) driver = std::max(driver, release.driver_for(gpu.capability));
        Strings targets = recipe.gpus;
        if (host.driver) targets.push_back("driver " + host.driver.text());
        Strings reasons{fmt::format("{} is the newest known build{}. It needs driver {} or later.", release.name(),
                                    targets.empty() ? "" : " that fits " + listing(targets), driver.text())};
        for (const std::string& other : passed_over) reasons.push_back(other + ".");
        return {release, host, reasons};
    }
    if (known.empty())
        fail("there is no conda build of {} among those that imgcheck knows; use the pip installer", framework);
    const std::string problem =
        passed_over.empty() ? "no such build is known; there are " + listing(known, 10) : join(passed_over, "; ");
    if (nearest)
        fail("{}. The nearest that works is {}: ask for release {} and cuda {}", problem, nearest->name(),
             nearest->version, nearest->cuda.text());
    fail("{}. No known build of {} works on these hosts", problem, framework);
}

}  // namespace imgcheck
