#include "preview/text_faults.hpp"

#include "cuda/components.hpp"
#include "cuda/driver.hpp"
#include "cuda/requirement.hpp"
#include "preview/base_name.hpp"
#include "preview/command_words.hpp"
#include "preview/transcript.hpp"
#include "rules/grade.hpp"
#include "scan/describe.hpp"
#include "shell/marks.hpp"
#include "support/path.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

bool brings_driver(const std::string& package) {
    static const Strings packages{
        "nvidia-driver",      "nvidia-driver-[0-9]*",    "nvidia-driver-cuda*",    "nvidia-driver-libs",  "nvidia-open",
        "nvidia-open-[0-9]*", "nvidia-utils-[0-9]*",     "nvidia-headless-*",      "libnvidia-compute*",  "libcuda1*",
        "libnvidia-ml1",      "cuda-drivers*",           "cuda-runtime-[0-9]*",    "nvidia-cuda-toolkit", "cuda",
        "cuda-[0-9]*",        "libnvidia-decode-[0-9]*", "libnvidia-encode-[0-9]*"};
    return consists_of(package, ".+-") && matches_any(packages, package);
}

bool installs_python_packages(const Transcript::Call& call) {
    const auto is_installer = [](const std::string& word) {
        return matches_any({"pip", "pip3*", "uv", "poetry", "pdm", "pixi", "*conda", "*mamba"}, base_name(word));
    };
    return std::ranges::any_of(call.arguments, is_installer);
}

class TextReader {
public:
    TextReader(const Build& build, const ScanOptions& options, const std::string& target)
        : build_(build),
          options_(options),
          host_(options.policy.settings_for(target).host),
          text_(build),
          base_(build.base_image()) {
        for (const std::string& pair : options.variables) {
            text_.environment.set(std::string(before(pair, "=")), std::string(after(pair, "=")));
        }
    }

    std::vector<TextFault> read() {
        check_variables();
        check_python_paths();
        if (host_.has_no_gpu) return std::move(faults_);
        check_driver_directories();
        for (const Transcript::Call& call : text_.calls) {
            check_driver_packages(call);
            check_link(call);
            check_index(call);
        }
        check_base_requirement();
        if (base_.cuda) check_base_driver();
        if (base_.cuda) check_base_gpus();
        return std::move(faults_);
    }

private:
    std::size_t from() const { return build_.instructions().front(); }
    bool is_for_gpu() const { return base_.cuda || host_.driver || !host_.gpus.empty(); }

    void add(std::size_t position, Violation violation) { faults_.push_back({position, std::move(violation)}); }
    void add(Violation violation) {
        const auto known = text_.set_at.find(violation.variable);
        add(known == text_.set_at.end() ? from() : known->second, std::move(violation));
    }

    bool starts_with_script() const {
        return std::ranges::any_of(build_.instructions(), [&](std::size_t position) {
            const Instruction& instruction = build_.file().instructions[position];
            const std::string& command = instruction.arguments;
            return instruction.keyword == "ENTRYPOINT" ||
                   (instruction.keyword == "CMD" && (has(command, "sh") || has(command, "=")));
        });
    }

    /// The rules about variables need no files, so they run on an image that has nothing else.
    void check_variables() {
        Image image{.architecture = "amd64", .has_config = true, .environment = text_.environment};
        // hidden-gpus is silent about an image that has nothing of CUDA.
        if (is_for_gpu()) image.tree.put("/opt/libcuda.so", {.kind = EntryKind::symlink, .link_target = "none"});
        const Scan scan(std::move(image), {.policy = options_.policy});
        for (const Finding& finding : scan.analysis.findings) {
            if (!finding.conditions.empty() ||
                !is_one_of(finding.rule, {"nvidia-variable", "hidden-gpus", "library-path-entry", "literal-command",
                                          "runtime-requirement"})) {
                continue;
            }
            Violation violation = static_cast<const Violation&>(finding);
            if (finding.rule == "hidden-gpus" && !starts_with_script()) violation.reach = Reach::intended;
            add(std::move(violation));
        }
    }

    void check_python_paths() {
        // Anything else that names a Python may bring it.
        const auto is_mentioned = [&](const std::string& version) {
            return std::ranges::any_of(build_.file().instructions, [&](const Instruction& instruction) {
                const bool copies_stage = instruction.keyword == "COPY" && has(join(instruction.flags, " "), "--from");
                return copies_stage || (instruction.keyword == "RUN" && has(script_text(instruction), version));
            });
        };
        Version python = base_.python;
        for (const Transcript::Call& call : text_.calls) {
            for (const std::string& package : system_packages_in(call.arguments)) {
                if (!python && package.starts_with("python3.")) python = Version::parse(package.substr(6)).first(2);
            }
        }
        for (const auto& [name, value] : text_.environment.variables()) {
            for (const std::string& entry : is_path_list(name) ? words(value, ":") : Strings()) {
                if (!python || !matches("/usr/*python3.*/*-packages*", entry)) continue;
                const Version named = Version::parse("3." + std::string(after(entry, "python3."))).first(2);
                if (named.size() < 2 || named == python || is_mentioned(named.text())) continue;
                add({.rule = "library-path-entry",
                     .impact = Impact::hazard,
                     .message =
                         fmt::format("{} has the entry {}, and the image's Python is {}", name, entry, python.text()),
                     .subject = entry,
                     .help = "name the directory " + replace_all(entry, named.text(), python.text()),
                     .variable = name});
            }
        }
    }

    static std::string script_text(const Instruction& run) { return run.arguments + join(run.heredocs, ""); }

    void check_driver_directories() {
        for (const std::string& entry : text_.environment.entries(library_path)) {
            if (matches_any({"/usr/local/nvidia/lib*", "/usr/lib/*-linux-gnu", "/usr/lib64"}, entry)) return;
            // NGC's start makes this directory only where the compat driver suits the host.
            if (entry == "/usr/local/cuda/compat/lib") continue;
            const bool is_compat = matches_any({"*/cuda*/compat", "*/cuda*/compat/*"}, entry);
            if (!is_compat && !matches_any({"*/cuda*/stubs", "*/cuda*/stubs/"}, entry)) continue;
            const auto links_stub = [](const Transcript::Call& call) {
                return call.arguments.front() == "ln" && has(join(call.arguments, " "), "libcuda.so.1");
            };
            // The stubs hold no libcuda.so.1 unless someone links it.
            if (!is_compat && std::ranges::none_of(text_.calls, links_stub)) continue;
            add({.rule = is_compat ? "compat-driver" : "stub-driver",
                 .impact = Impact::hazard,
                 .message = fmt::format(
                     "{} is forced ahead of the host's driver, so CUDA will fail {}", entry,
                     is_compat ? "on hosts with a newer driver and on consumer GPUs" : "if the stub is still there"),
                 .library = cuda_driver,
                 .subject = entry,
                 .help = fmt::format("take {} off LD_LIBRARY_PATH", entry),
                 .variable = library_path});
        }
    }

    void check_driver_packages(const Transcript::Call& call) {
        const bool is_wsl = host_.runtime == Runtime::wsl2;
        for (const std::string& package : system_packages_in(call.arguments)) {
            if (!brings_driver(package)) continue;
            add(call.position, {.rule = "baked-driver",
                                .impact = Impact::hazard,
                                .message = fmt::format(
                                    "the package {} brings a driver, which belongs to the host, so the container {}",
                                    package, is_wsl ? "will not start under WSL 2" : "may fail on other hosts"),
                                .package = package,
                                .subject = package,
                                .help = "leave it out; the toolkit without a driver is cuda-toolkit-X-Y"});
        }
    }

    void check_link(const Transcript::Call& call) {
        const Strings operands = CommandWords(words_after(call.arguments, 1), "").operands;
        if (!is_one_of(base_name(call.arguments.front()), {"ln", "cp"}) || operands.size() != 2) return;
        const std::string actual = base_name(operands[0]);
        const std::string wanted = base_name(operands[1]);
        if (!is_known(actual + wanted) || !crosses_majors(wanted, actual)) return;
        add(call.position,
            {.rule = "cross-major-link",
             .conditions = {{Condition::Kind::if_described, "a program loads it"}},
             .message = fmt::format("`{}` is really {}, a library of another major, which will fail", wanted, actual),
             .library = wanted,
             .help = "remove the link, and install the major that the program was built for"});
    }

    void check_index(const Transcript::Call& call) {
        if (!is_for_gpu() || !installs_python_packages(call)) return;
        const CommandWords line(words_after(call.arguments, 1), "-i --index-url --index --default-index");
        const std::string index =
            line.last("-i --index-url --index --default-index",
                      call.environment.get("PIP_INDEX_URL") + call.environment.get("UV_INDEX_URL"));
        for (const std::string& wanted : line.operands) {
            const std::string name = lowercase(wanted.substr(0, wanted.find_first_of("<>=!~[ ")));
            const bool is_cpus = wanted.ends_with("+cpu") || trim(index, "/").ends_with("/cpu");
            if (name != "torch" || !is_cpus) continue;
            add(call.position,
                {.rule = "cpu-build",
                 .conditions = {{Condition::Kind::if_described, "it is what the image runs"}},
                 .message = "PyTorch is installed as its CPU build in an image for a GPU, so it cannot use the GPU",
                 .package = name,
                 .help = "install it from PyPI, or from an index for CUDA such as .../whl/cu128"});
        }
    }

    void check_base_requirement() {
        if (text_.set_at.contains("NVIDIA_DISABLE_REQUIRE") || text_.set_at.contains("NVIDIA_REQUIRE_CUDA") ||
            std::ranges::none_of(host_.under_each_runtime(), &Host::reads_nvidia_variables)) {
            return;
        }
        const std::vector<Gpu> gpus = host_.gpus_or_unknown();
        const Gpu* refused =
            find_first(gpus, [&](const Gpu& gpu) { return is_refused(base_.requirement, host_.driver, gpu); });
        if (!refused) return;
        Violation violation{
            .rule = "runtime-requirement",
            .message = fmt::format("the base asks for `cuda>={}`, so the container will not start with "
                                   "driver {}{}",
                                   base_.cuda.text(), host_.driver.text(),
                                   refused->name.empty() ? "" : " on the " + refused->name),
            .subject = "base",
            .help = fmt::format("upgrade the driver to {}, or use an older base", paired_driver(base_.cuda).text())};
        if (base_.may_allow_more) {
            violation.conditions = {{Condition::Kind::if_described, "it makes no exception for that branch"}};
        } else if (!host_.reads_nvidia_variables()) {
            violation.conditions = {{Condition::Kind::if_described, "the host's runtime checks that"}};
        }
        add(from(), std::move(violation));
    }

    void check_base_driver() {
        const Version floor = driver_floor(base_.cuda.major());
        if (!host_.has_driver_below(floor)) return;
        Violation violation{.rule = "driver-too-old",
                            .conditions = base_conditions(),
                            .message = fmt::format("the base's CUDA {} needs driver {}, and the host has {}",
                                                   base_.cuda.text(), floor.text(), host_.driver.text()),
                            .subject = "base",
                            .help = "upgrade the driver"};
        if (const std::vector<int> majors = host_.cuda_majors(); !majors.empty()) {
            violation.help += fmt::format(", or use a base with CUDA {}", majors.back());
        }
        if (std::ranges::count(host_.gpus, "geforce", &Gpu::brand) == 0) {
            violation.conditions.push_back({Condition::Kind::if_described, "no compat driver serves the host"});
        }
        add(from(), std::move(violation));
    }

    /// Wheels bring a CUDA of their own, and then the base's may lie unused.
    Conditions base_conditions() const {
        if (std::ranges::none_of(text_.calls, installs_python_packages)) return {};
        return {{Condition::Kind::if_described, "the programs use the base's CUDA and bring none of their own"}};
    }

    void check_base_gpus() {
        for (const Gpu& gpu : host_.gpus) {
            const bool is_dropped = gpu.capability < lowest_capability(base_.cuda.major());
            const Version first = first_cuda_for(gpu.capability);
            if (!is_dropped && first <= base_.cuda) continue;
            add(from(),
                {.rule = "gpu-unsupported",
                 .impact = is_dropped ? Impact::failure : Impact::hazard,
                 .conditions = base_conditions(),
                 .message = fmt::format("the base's CUDA {} {} the {}", base_.cuda.text(),
                                        is_dropped ? "no longer supports" : "has no code but PTX for", gpu.title()),
                 .subject = "base " + gpu.name,
                 .help = is_dropped ? "use a base of an older CUDA major"
                                    : fmt::format("use a base with CUDA {} or later", first.text())});
        }
    }

    const Build& build_;
    const ScanOptions& options_;
    Host host_;
    Transcript text_;
    BaseName base_;
    std::vector<TextFault> faults_;
};

}  // namespace

std::vector<TextFault> find_text_faults(const Build& build, const ScanOptions& options, const std::string& target) {
    return TextReader(build, options, target).read();
}

void report_text_faults(std::vector<TextFault> faults, const Build& build, const ScanOptions& options,
                        ImageReport& report) {
    const Settings settings = options.policy.settings_for(report.target);
    Strings seen;
    for (TextFault& fault : faults) {
        Finding finding = grade(std::move(fault.violation), settings.overrides);
        if (contains(seen, finding.key())) continue;
        seen.push_back(finding.key());
        ReportedFinding described = describe_finding(finding, {});
        described.location =
            describe_location(build, options.dockerfile.path, build.file().instructions[fault.position]);
        (finding.ignored_because ? report.ignored : report.findings).push_back(std::move(described));
    }
    std::ranges::stable_sort(report.findings, std::greater(), &ReportedFinding::severity);
}

ImageReport preview_text(const Build& build, const ScanOptions& options) {
    const std::string& target = options.dockerfile.path;
    const Host host = options.policy.settings_for(target).host;
    ImageReport report{.target = target,
                       .host = {std::string(runtime_name(host.runtime)), host.driver.text()},
                       .skipped = {"the base image, the context and the packages: only the Dockerfile's text was read"},
                       .unproven = {{"only the Dockerfile's text was read", "preview it without `--text-only`"}}};
    report_text_faults(find_text_faults(build, options, target), build, options, report);
    return report;
}

}  // namespace imgcheck
