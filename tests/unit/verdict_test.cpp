#include <elf.h>

#include <random>

#include "rules/analyzer.hpp"
#include "rules/grade.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"
#include "unit/trees.hpp"

using namespace imgcheck;
using namespace imgcheck::fixtures;

namespace {

/// Makes images whose programs, frameworks and packages need libraries at random, many of them absent or unfit.
class RandomImage {
public:
    explicit RandomImage(unsigned seed) : random_(seed) {}

    Image make() {
        const std::string site = "/usr/lib/python3.11/site-packages/";
        add_elf("/usr/bin/python3.11", {.type = ET_EXEC});
        add_elf("/app/server", {.type = ET_EXEC}, 2);
        for (const std::string& name : libraries_) {
            const std::string path =
                pick({"/usr/lib/", "/usr/lib/", "/opt/lib/", "/opt/aside/", site + "nvidia/cu13/lib/"}) + name;
            if (one_in(5)) continue;
            one_in(12) ? entries_.push_back(file(path))
                       : add_elf(path, {.type = ET_DYN, .soname = one_in(12) ? "libcublas.so.11" : name}, 1);
        }
        entries_.push_back(file(site + "torch/version.py", "__version__ = '2.8.0'\ncuda = '12.8'\n"));
        entries_.push_back(file(site + "torch/__init__.py", "from . import _C\n"));
        for (const char* path : {"torch/lib/libtorch_global_deps.so", "torch/_C.abi3.so", "fast/_C.abi3.so",
                                 "fast/libextra.so", "plain/_x.abi3.so"}) {
            add_elf(site + path, {.type = ET_DYN}, 2);
        }
        for (const char* package : {"fast", "plain"}) {
            entries_.push_back(
                file(site + package + "/__init__.py", pick({"from . import _C\n", "from . import _x\n", "pass\n"})));
        }
        entries_.push_back(
            file("/app/main.py", pick({"import torch, fast\n", "import plain\n", "def later():\n    import plain\n"})));
        return {.architecture = "amd64",
                .has_config = true,
                .environment = Environment(
                    {"PATH=/usr/bin", "LD_LIBRARY_PATH=/opt/lib", pick({"A=1", "NVIDIA_DRIVER_CAPABILITIES=utility"})}),
                .command = words(pick({"python3.11", "python3.11 /app/main.py", "/app/server"})),
                .tree = tree_of({entries_})};
    }

private:
    bool one_in(unsigned count) { return random_() % count == 0; }
    std::string pick(const Strings& choices) { return choices[random_() % choices.size()]; }

    void add_elf(const std::string& path, ElfFacts elf, unsigned most_needs = 0) {
        elf.machine = EM_X86_64;
        elf.has_dynamic_section = true;
        for (unsigned count = random_() % (most_needs + 1); count > 0; --count) {
            add_unique(elf.needed, pick(libraries_));
        }
        if (most_needs > 0 && one_in(4)) {
            elf.import_names = pick({"_ZN2at3addEv", "cublasCreate", "helper", "cuInit"}) + std::string(1, '\0');
            elf.imports.push_back({.lazy = static_cast<std::uint16_t>(one_in(2))});
        }
        entries_.push_back(
            {.path = path, .size = 4096, .body = std::make_shared<FileBody>(FileBody{.elf = std::move(elf)})});
    }

    std::mt19937 random_;
    std::vector<LayerEntry> entries_;
    const Strings libraries_{"libcudart.so.12", "libcublas.so.12", "libcudnn.so.9", "libnccl.so.2",    "libcuda.so.1",
                             "libnvcuvid.so.1", "libGL.so.1",      "libgomp.so.1",  "libtorch_cuda.so"};
};

/// Whether a reader of the report learns of this program's trouble, by the library's name or a finding on the program.
bool is_told(const Analysis& analysis, const Run& run, const Problem& problem) {
    const std::string name =
        base_name(problem.name.empty() ? run.resolution.object(problem.requester).path : problem.name);
    const auto tells = [&](const Finding& finding) {
        return contains(finding.programs, run.program.label()) ||
               has(finding.message + join(finding.notes, " "), name) || contains(finding.libraries, name);
    };
    const auto lists = [&](const Unknown& one) { return has(one.what, name) || has(one.what, " more"); };
    return std::ranges::any_of(analysis.unknowns, lists) || std::ranges::any_of(analysis.findings, tells);
}

}  // namespace

TEST_CASE("no problem of the loader is dropped, and no error lacks evidence") {
    std::map<Excuse, int> excuses;
    std::size_t problems = 0;
    for (unsigned seed = 0; seed < 150; ++seed) {
        CAPTURE(seed);
        const Image image = RandomImage(seed).make();
        const Inventory inventory(image.tree);
        const Settings settings{.host = {.has_no_gpu = seed % 7 == 0}};
        Binder binder;
        const Analysis analysis = analyze({image, inventory, settings, binder, image.environment, image.tree});
        for (const SetAside& item : analysis.set_aside) ++excuses[item.reason];
        REQUIRE_FALSE(excuses.contains(Excuse::unexplained));
        for (const Finding& finding : analysis.findings) {
            if (finding.severity == Severity::error) REQUIRE_MESSAGE(!finding.evidence.empty(), finding.message);
        }
        for (const Run& run : analysis.container->runs) {
            problems += run.resolution.problems.size();
            for (const Problem& problem : run.resolution.problems) REQUIRE(is_told(analysis, run, problem));
        }
    }
    // The images must reach the places where a problem could be lost.
    CHECK(problems > 300);
    for (const Excuse excuse : {Excuse::same_cause, Excuse::optional, Excuse::guessed}) CHECK(excuses[excuse] > 0);
}

TEST_CASE("only a sure failure of what the image is there to run is an error") {
    CHECK(severity_of({.reach = Reach::certain}) == Severity::error);
    CHECK(severity_of({.reach = Reach::intended}) == Severity::error);
    CHECK(severity_of({.reach = Reach::possible}) == Severity::warning);
    CHECK(severity_of({.reach = Reach::none}) == Severity::note);
    CHECK(severity_of({.impact = Impact::feature}) == Severity::warning);
    CHECK(severity_of({.impact = Impact::hazard}) == Severity::warning);
    CHECK(severity_of({.impact = Impact::fact}) == Severity::note);
}

TEST_CASE("a condition makes a warning, and the message states it") {
    const Finding finding = grade({.conditions = {{Condition::Kind::if_imported, "cv2"},
                                                  {Condition::Kind::unless_called, "load"},
                                                  {Condition::Kind::unless_imported_first, "torch"}},
                                   .message = "it fails"});
    CHECK(finding.severity == Severity::warning);
    CHECK(finding.message ==
          "it fails, if the program imports cv2, unless the program calls load() or torch is imported first");
}
