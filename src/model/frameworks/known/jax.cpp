// JAX reaches the GPU through a plugin, or before 0.4.30 through a jaxlib built with CUDA. Both are linked with RPATH,
// so NVIDIA's wheels beat LD_LIBRARY_PATH. Where its version check runs, a missing CUPTI costs the whole GPU.
#include "frameworks/known/xla.hpp"

namespace imgcheck {
namespace {

struct JaxBuild {
    /// The library that holds XLA's GPU compiler.
    std::string compiler;
    /// The directory of `_solver` and the other kernel modules.
    std::string kernels;
    bool is_plugin = false;
    Version version;
    Version cuda;
    Version cudnn;
};

Version jax_cudnn(const Version& version, int cuda_major) {
    if (cuda_major <= 11) return {8, 6};
    if (cuda_major >= 13) return {9, 12};
    if (version < Version{0, 4, 29}) return {8, 9};
    if (version < Version{0, 4, 31}) return {9, 0};
    return version < Version{0, 6} ? Version{9, 1} : Version{9, 8};
}

JaxBuild find_jax_build(const SitePackages& site, const std::string& jaxlib, const std::string& release) {
    JaxBuild build{.version = Version::parse(release)};
    if (const Strings plugins = site.python.find_all(site.tree, "jax_plugins/xla_cuda*/xla_cuda_plugin.so");
        !plugins.empty()) {
        build.compiler = plugins.back();
        build.is_plugin = true;
        build.cuda = Version::parse(after(build.compiler, "jax_plugins/xla_cuda"));
        build.kernels = site.find(fmt::format("jax_cuda{}_plugin", build.cuda.major()));
        const Distribution* plugin = site.package(fmt::format("jax-cuda{}-plugin", build.cuda.major()));
        if (plugin) build.version = Version::parse(plugin->version);
        build.cudnn = std::max(jax_cudnn(build.version, build.cuda.major()),
                               plugin ? plugin->lowest_accepted("nvidia-cudnn*").first(2) : Version());
    } else if (!site.module_file(jaxlib + "/cuda", "_*solver").empty()) {
        build.compiler = site.module_file(jaxlib, "xla_extension");
        build.kernels = jaxlib + "/cuda";
        build.cuda = Version::parse(after(release, "+cuda"));
        if (!build.cuda) build.cuda = cuda_needed_by(site.tree.find(site.module_file(build.kernels, "_*solver")).elf());
        const int tag = Version::parse(after(release, "cudnn")).major();
        build.cudnn = tag > 0 && tag < 100 ? Version{tag / 10, tag % 10} : jax_cudnn(build.version, build.cuda.major());
    }
    // conda builds against whatever cuDNN its package depends on.
    if (const Distribution* conda = site.inventory.packages.find({site.python.prefix}, "jaxlib")) {
        if (const Version cudnn = conda->lowest_accepted("*cudnn")) build.cudnn = cudnn.first(2);
    }
    if (build.cuda == Version{11}) build.cuda = {11, 8};
    return build;
}

void add_jax_loads(const SitePackages& site, const JaxBuild& build, Program& jax) {
    const auto soname = [&](const std::string& stem) {
        return stem == "cudnn" ? fmt::format("libcudnn.so.{}", build.cudnn.major()) : soname_in(stem, build.cuda);
    };
    if (build.is_plugin && build.version >= Version{0, 6, 2}) {
        for (const std::string stem : {"cudart", "nvrtc", "cublas", "cublasLt", "nccl", "cupti", "cusparse", "cusolver",
                                       "cufft", "nvshmem_host", "cudnn"}) {
            const std::string name = soname(stem);
            const std::string path =
                site.wheel_library(name.ends_with(".so") ? name + ".[0-9]" : name, build.cuda.major());
            if (!path.empty()) jax.open({path}, Weight::optional);
        }
    }
    jax.open({build.compiler}, Weight::gpu);
    jax.open({cuda_driver}, Weight::gpu, build.compiler);
    for (const char* stem : {"cudart", "cublas", "cublasLt", "cudnn", "cufft"}) {
        jax.open({soname(stem)}, Weight::gpu, build.compiler);
    }
    for (const std::string stem : {"sparse", "solver"}) {
        const std::string module = site.module_file(build.kernels, "_*" + stem);
        if (!module.empty()) jax.open({module}, Weight::gpu);
        jax.open({soname("cu" + stem)}, Weight::gpu, module.empty() ? build.compiler : module);
    }
    const bool checks_versions = build.version >= (build.is_plugin ? Version{0, 6, 1} : Version{0, 4, 17}) &&
                                 site.environment.get("JAX_SKIP_CUDA_CONSTRAINTS_CHECK").empty();
    jax.open({soname("cupti"), "libcupti.so"}, checks_versions ? Weight::gpu : Weight::feature, build.compiler,
             feature::profiling);
    jax.open({"libnccl.so.2"}, Weight::optional, build.compiler, feature::multi_gpu);
}

}  // namespace

std::vector<Program> find_jax(const SitePackages& site, const Description& description) {
    const std::string version_file = site.find("jaxlib/version.py");
    if (version_file.empty()) return {};
    const std::string jaxlib = dir_name(version_file);
    const std::string release = site.version_of("jaxlib");
    const JaxBuild build = find_jax_build(site, jaxlib, release);
    Program jax = site.new_program(description, before(release, "+"), dir_name(jaxlib) + "/jax");
    jax.cuda = build.cuda;
    const auto reinstall = [&] {
        return Changes{{Change::Kind::install_wheel,
                        fmt::format("jax[cuda{}]=={}", build.cuda ? build.cuda.major() : 12, before(release, "+"))}};
    };
    if (build.compiler.empty()) {
        jax.cpu_build = {"has no CUDA plugin", "install JAX with its CUDA extra", reinstall()};
    } else if (build.is_plugin && build.version >= Version{0, 6} && build.version != Version::parse(release)) {
        jax.cpu_build = {fmt::format("ignores its CUDA plugin, whose version {} is not jaxlib's", build.version.text()),
                         "install jaxlib and the plugin at one version", reinstall(), true};
    } else if (!build.cuda || !build.version) {
        jax.skipped = "its files do not say which CUDA it was built with";
    }
    if (!jax.uses_gpu()) return {jax};

    jax.cudnn = build.cudnn;
    jax.compilers = {{RangedPart::Kind::jax, build.version, build.compiler}};
    add_jax_loads(site, build, jax);
    // Until 0.4.32 the build machine's toolkit directory was compiled in as one more place to look.
    Strings roots = build.version < Version{0, 4, 32}
                        ? site.tree.glob(fmt::format("/usr/local/cuda-{}.*", build.cuda.major()))
                        : Strings();
    append(roots, {site.environment.get("CUDA_ROOT"), jaxlib + "/cuda", dir_name(build.compiler) + "/cuda",
                   site.python.is_conda ? site.python.prefix : ""});
    check_xla_tools(site, jax, roots);
    return {jax};
}

}  // namespace imgcheck
