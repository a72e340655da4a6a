#include "scan/describe.hpp"

#include <set>

#include "cuda/driver.hpp"
#include "dockerfile/quotation.hpp"
#include "fix/offers.hpp"
#include "scan/image_needs.hpp"
#include "scan/manifest_lines.hpp"
#include "scan/node_affinity.hpp"
#include "scan/pools.hpp"
#include "scan/repository_path.hpp"
#include "support/lists.hpp"
#include "support/prose.hpp"
#include "support/sha256.hpp"

namespace imgcheck {
namespace {

std::optional<std::uint64_t> layer_number(const Image& image, int layer) {
    if (layer < 0 || image.layers.empty()) return std::nullopt;
    return layer + 1;
}

std::vector<ReportedLayer> describe_layers(const Scan& scan) {
    std::map<int, std::uint64_t> cuda_bytes;
    for (const Installation& installation : scan.inventory.installations()) {
        for (const auto& [layer, bytes] : installation.bytes_by_layer) cuda_bytes[layer] += bytes;
    }
    std::vector<ReportedLayer> layers;
    for (int index = 0; const Descriptor& layer : scan.image.layers) {
        layers.push_back({.number = layers.size() + 1,
                          .diff_id = layer.diff_id,
                          .size = layer.size,
                          .cuda_size = cuda_bytes[index],
                          .instruction = shortened(scan.image.instruction_of(index), 400)});
        ++index;
    }
    return layers;
}

std::vector<ReportedInstallation> describe_installations(const Scan& scan, bool add_ons) {
    std::vector<ReportedInstallation> described;
    for (const Installation& installation : scan.inventory.installations()) {
        if (installation.add_ons.empty() == add_ons) continue;
        Strings users;
        for (const Run& run : scan.container().runs) {
            const auto is_from_it = [&](const LoadedObject& object) {
                return contains(installation.files, object.real_path);
            };
            if (run.program.role != Role::application && std::ranges::any_of(run.resolution.objects, is_from_it)) {
                add_unique(users, run.program.title);
            }
        }
        described.push_back({.version = installation.version.text(),
                             .root = installation.root,
                             .source = installation.source,
                             .size = installation.size,
                             .layer = layer_number(scan.image, installation.layer()),
                             .used_by = users,
                             .contents = installation.add_ons});
    }
    return described;
}

ReportedProgram describe_program(const Scan& scan, const Run& run) {
    std::vector<ReportedLibrary> libraries;
    Strings seen;
    for (const LoadedObject& object : run.resolution.objects) {
        if (!is_cuda_library(object.name) || object.unloaded || contains(seen, object.elf->soname)) continue;
        seen.push_back(object.elf->soname);
        const Lookup file = scan.container().system.tree.find(object.real_path);
        const bool is_hosts = driver_kind(file) == DriverKind::host;
        libraries.push_back({.name = object.elf->soname,
                             .path = object.real_path,
                             .via = std::string(is_hosts ? "host" : via_name(object.route.via)),
                             .release = scan.inventory.release_of(file).text()});
    }
    const Program& program = run.program;
    return {.title = program.title,
            .framework = program.framework,
            .module = program.module,
            .executable = program.workload.executable,
            .is_primary = program.is_primary(),
            .cuda = program.cuda.text(),
            .libraries = std::move(libraries)};
}

std::vector<ReportedProgram> describe_programs(const Scan& scan) {
    std::vector<ReportedProgram> programs;
    for (const Run& run : scan.container().runs) {
        if (run.program.role != Role::application) programs.push_back(describe_program(scan, run));
    }
    return programs;
}

std::vector<ReportedPackage> describe_packages(const Scan& scan) {
    std::set<const Distribution*> imported;
    for (const PythonCommand& command : scan.container().python_commands) {
        for (const ImportedModule& module : command.imports->modules) {
            if (module.is_certain) imported.insert(scan.inventory.packages.wheel_listing(module.path));
        }
    }
    std::vector<ReportedPackage> packages;
    for (const Distribution& one : scan.inventory.packages.all()) {
        if (one.manager != Manager::pip) continue;
        packages.push_back(
            {one.name, one.version, one.root, layer_number(scan.image, one.layer), imported.contains(&one)});
    }
    std::ranges::stable_sort(packages, {}, [](const ReportedPackage& one) { return std::tie(one.root, one.name); });
    return packages;
}

/// A manifest overrides ENV, so the cure belongs there.
std::string manifest_advice(const NetChanges& changes) {
    Strings steps;
    for (const auto& [name, old_value, value] : changes.variables) {
        steps.push_back(value ? fmt::format("set {} to `{}`", name, *value) : "leave out " + name);
    }
    const std::string advice = "in the manifest, " + listing(steps);
    return changes.links.empty() ? advice
                                 : fmt::format("add `RUN {}` to the image, and {}", changes.link_command(), advice);
}

void add_fix(ReportedFinding& described, const Scan& scan, const std::optional<Offer>& offer, bool is_of_manifest) {
    if (!offer) {
        described.help = "no change was tried for this, after so many other findings; `imgcheck fix` tries more";
        return;
    }
    const Offer& tested = *offer;
    if (!tested.objection.empty()) {
        described.notes.push_back("the obvious change of the path is not safe: " + tested.objection);
    }
    if (tested.edits.empty()) return;
    const NetChanges changes(scan.variant, tested.edits);
    const auto is_set_by_manifest = [&](const NetChanges::Variable& variable) {
        return scan.deployed && scan.deployed->variables.contains(variable.name);
    };
    if (is_of_manifest || std::ranges::any_of(changes.variables, is_set_by_manifest)) {
        described.help = manifest_advice(changes);
        described.command.clear();
        return;
    }
    const Strings lines = changes.dockerfile_lines();
    const std::string checked =
        tested.side_changes == 0
            ? fmt::format("with {} no other library changes for any program in the image",
                          lines.size() == 1 ? "this line" : "these lines")
            : fmt::format("{} of other files would get another copy, which has every version and symbol that they use",
                          counted(tested.side_changes, "need"));
    described.help = join(lines, "\n");
    described.fix = {lines, checked};
    described.command.clear();
}

std::optional<Build> dockerfile_of(const Image& image, const DockerfileChoice& choice) {
    // The lines of a Dockerfile that was made from a recipe are in no file.
    if (choice.path.empty() || choice.path.ends_with(".toml")) return std::nullopt;
    return open_build(choice, &image);
}

std::string title_of(const Unknown& unknown) {
    return unknown.line > 0 ? fmt::format("line {}: {}", unknown.line, unknown.what) : unknown.what;
}

Strings skipped_checks_of(const Analysis& analysis) {
    Strings skipped;
    for (const Unknown& unknown : analysis.unknowns) {
        if (!unknown.is_routine && !unknown.what.empty()) add_unique(skipped, title_of(unknown));
    }
    for (const Finding& finding : analysis.findings) {
        if (finding.lowered_by && !finding.lowered_by->what.empty()) add_unique(skipped, title_of(*finding.lowered_by));
    }
    return skipped;
}

std::vector<OpenQuestion> open_questions_of(const Analysis& analysis) {
    std::vector<OpenQuestion> questions;
    for (const Finding& finding : analysis.findings) {
        if (!finding.lowered_by || finding.ignored_because) continue;
        add_unique(questions, {fmt::format("`{}` is an error unless {}", finding.rule, finding.lowered_by->unless),
                               finding.lowered_by->settled_by});
    }
    for (const Unknown& unknown : analysis.unknowns) {
        if (unknown.hides_application) add_unique(questions, {"not checked: " + title_of(unknown), unknown.settled_by});
    }
    return questions;
}

ImageReport describe_contents(const Scan& scan) {
    const Host& host = scan.settings.host;
    const JointNeeds needs(scan.analysis);
    return {.target = scan.image.target.text,
            .platform = "linux/" + scan.image.architecture,
            .host = {std::string(runtime_name(host.runtime)), host.driver.text()},
            .cuda = describe_installations(scan, false),
            .add_ons = describe_installations(scan, true),
            .default_cuda = scan.image.tree.real_path("/usr/local/cuda"),
            .programs = describe_programs(scan),
            .needs = needs.empty() ? std::nullopt : std::optional(needs.describe(host)),
            .skipped = skipped_checks_of(scan.analysis),
            .unproven = open_questions_of(scan.analysis),
            .layers = describe_layers(scan),
            .packages = describe_packages(scan),
            .deployment = scan.deployed ? scan.deployed->name : ""};
}

}  // namespace

SourceLocation describe_location(const Build& build, const std::string& path, const Instruction& instruction) {
    constexpr std::size_t most_lines = 4;
    Strings excerpt = quote_lines(build.file(), instruction);
    excerpt.resize(std::min(excerpt.size(), most_lines));
    for (std::string& line : excerpt) line = shortened(line, 200);
    return {.file = repository_path(path),
            .line = static_cast<std::uint64_t>(instruction.first_line),
            .end_line = static_cast<std::uint64_t>(instruction.last_line),
            .excerpt = excerpt};
}

void point_to_package_repair(const Finding& finding, ReportedFinding& described) {
    const auto changes_packages = [](const Remedy& one) {
        return one.takes_build() && one.changes.back().kind != Change::Kind::run &&
               one.changes.back().kind != Change::Kind::delete_file;
    };
    if (finding.severity == Severity::error && !described.fix &&
        std::ranges::any_of(finding.remedies, changes_packages)) {
        described.help += "; try `imgcheck fix --packages`";
    }
}

ReportedFinding describe_finding(const Finding& finding, const Image& image) {
    return {.rule = finding.rule,
            .severity = finding.severity,
            .message = finding.message,
            .library = finding.library,
            .libraries =
                finding.libraries.empty() && !finding.library.empty() ? Strings{finding.library} : finding.libraries,
            .package = finding.package,
            .help = finding.help,
            .programs = finding.programs,
            .chain = finding.chain,
            .notes = finding.notes,
            .layer = layer_number(image, finding.layer),
            .command = finding.command(),
            .fingerprint = short_digest(finding.key()),
            .reason = finding.ignored_because.value_or(""),
            .pools = finding.pools};
}

ImageReport report_on(const Scan& scan, const ScanOptions& options) {
    ImageReport report = describe_contents(scan);
    const std::optional<Build> build = dockerfile_of(scan.image, options.dockerfile);
    std::optional<FixOffers> offers;
    Findings graded;
    for (const Finding& finding : scan.analysis.findings) {
        const std::optional<std::string>& reason = finding.ignored_because;
        ReportedFinding described = describe_finding(finding, scan.image);
        if (!reason) graded.push_back(finding);
        const bool is_everywhere = finding.pools.size() == scan.settings.pools.size();
        if (!is_everywhere) {
            described.notes.push_back(fmt::format(
                "it arises in the {} {}", finding.pools.size() == 1 ? "pool" : "pools", listing(finding.pools, 10)));
        }
        const Place cause = scan.deployed ? manifest_cause(*scan.deployed, finding) : Place();
        // Simulating each pool's own faults would cost several times as much as judging all the pools.
        if (!reason && finding.first_edits() && is_everywhere) {
            if (!offers) offers.emplace(scan.variant, scan.analysis);
            add_fix(described, scan, offers->offer_for(finding), static_cast<bool>(cause));
        }
        if (!reason && !cause) point_to_package_repair(finding, described);
        const bool has_place = finding.severity != Severity::note;
        if (has_place && build && !cause) {
            described.location =
                describe_location(*build, options.dockerfile.path, instruction_for(*build, scan.image, finding));
        } else if (has_place && scan.deployed) {
            // Its lines are not quoted, since any of them may hold a secret.
            const Place& place = cause ? cause : scan.deployed->place;
            described.location = {repository_path(place.file), place.line, place.line};
        }
        (reason ? report.ignored : report.findings).push_back(std::move(described));
    }
    report.pools = describe_pools(scan, graded);
    report.affinity = node_affinity(scan, report, options.pools);
    return report;
}

}  // namespace imgcheck
