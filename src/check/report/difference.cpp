#include "report/difference.hpp"

#include <array>
#include <map>
#include <set>

#include "support/error.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

/// From (kind, subject) to what the image has there.
using ComparedFacts = std::map<std::pair<std::string, std::string>, std::string>;

void add_program_facts(const ReportedProgram& program, ComparedFacts& facts) {
    // The version is in the title, so the module or path is what stays the same across a bump.
    const std::string& name = program.module.empty() ? program.title : program.module;
    const std::string subject = program.is_primary ? name : fmt::format("{} ({})", name, program.executable);
    facts[{"program", subject}] = program.title + (program.cuda.empty() ? "" : " for CUDA " + program.cuda);
    for (const ReportedLibrary& library : program.libraries) {
        const std::string release = library.release.empty() ? "" : library.release + " at ";
        facts[{"library", fmt::format("{} in {}", before(library.name, ".so"), subject)}] =
            library.is_from_host() ? "the host's" : release + library.path;
    }
}

ComparedFacts facts_of(const ImageReport& image) {
    ComparedFacts facts;
    for (const auto* list : {&image.cuda, &image.add_ons}) {
        for (const ReportedInstallation& installation : *list) {
            std::string& known = facts[{"cuda", installation.root}];
            known += (known.empty() ? "" : ", ") +
                     (installation.contents.empty() ? installation.version : join(installation.contents, ", "));
        }
    }
    facts[{"cuda", "/usr/local/cuda points to"}] = image.default_cuda;
    for (const ReportedProgram& program : image.programs) add_program_facts(program, facts);
    if (image.needs) facts[{"driver", "lowest driver"}] = image.needs->driver;
    std::uint64_t size = 0;
    for (const ReportedLayer& layer : image.layers) size += layer.size;
    if (size > 0) facts[{"size", "size of the layers"}] = human_size(size);
    for (const std::string& check : image.skipped) {
        // A preview lists what it cannot follow by line, and lines move.
        if (check.starts_with("line ")) {
            facts[{"unknown", "not previewed: " + std::string(after(check, ": "))}] = "unknown";
        }
    }
    return facts;
}

/// Those that either command imports are listed, and the others counted.
void add_package_changes(const ImageReport& old_image, const ImageReport& new_image, ImageDifference& difference) {
    if (!old_image.packages || !new_image.packages) return;
    struct Versions {
        /// On each side, all that are installed, and those that are imported.
        std::array<std::set<std::string>, 2> installed;
        std::array<std::set<std::string>, 2> imported;
    };
    std::map<std::string, Versions> by_name;
    for (std::size_t side = 0; side < 2; ++side) {
        for (const ReportedPackage& package : *(side == 0 ? old_image : new_image).packages) {
            by_name[package.name].installed.at(side).insert(package.version);
            if (package.is_imported) by_name[package.name].imported.at(side).insert(package.version);
        }
    }
    for (const auto& [name, versions] : by_name) {
        std::array<std::string, 2> shown;
        for (std::size_t side = 0; side < 2; ++side) {
            const std::set<std::string>& chosen =
                (versions.imported.at(side).empty() ? versions.installed : versions.imported).at(side);
            shown.at(side) = join({chosen.begin(), chosen.end()}, ", ");
        }
        if (shown[0] == shown[1]) continue;
        const bool is_imported = !versions.imported[0].empty() || !versions.imported[1].empty();
        (is_imported ? difference.changes : difference.other_packages).push_back({"package", name, shown[0], shown[1]});
    }
}

Strings gpus_only_in(const ImageReport& image, const ImageReport& other) {
    if (!image.needs || !other.needs) return {};
    Strings names;
    for (const GpuSupport& gpu : image.needs->gpus) {
        const auto lacks_it = [&](const GpuSupport& same) { return same.arch == gpu.arch && !same.runs; };
        if (gpu.runs && std::ranges::any_of(other.needs->gpus, lacks_it)) {
            names.push_back(fmt::format("{} ({})", gpu.arch, gpu.name));
        }
    }
    return names;
}

ReportedFindings findings_only_in(const ImageReport& image, const ImageReport& other) {
    ReportedFindings found = image.findings;
    std::erase_if(found, [&](const ReportedFinding& finding) {
        return std::ranges::any_of(other.findings, [&](const ReportedFinding& same) {
            return same.fingerprint == finding.fingerprint && same.severity == finding.severity;
        });
    });
    return found;
}

}  // namespace

ImageDifference compare_images(const ImageReport& old_image, const ImageReport& new_image) {
    ImageDifference difference{.old_target = old_image.target,
                               .new_target = new_image.target,
                               .gpus_lost = gpus_only_in(old_image, new_image),
                               .gpus_gained = gpus_only_in(new_image, old_image),
                               .new_findings = findings_only_in(new_image, old_image),
                               .gone_findings = findings_only_in(old_image, new_image)};
    ComparedFacts old_facts = facts_of(old_image);
    ComparedFacts new_facts = facts_of(new_image);
    for (const auto& [key, value] : new_facts) old_facts.try_emplace(key);
    for (const char* kind : {"cuda", "program", "library", "driver", "size", "unknown"}) {
        for (const auto& [key, value] : old_facts) {
            if (key.first == kind && value != new_facts[key]) {
                difference.changes.push_back({kind, key.second, value, new_facts[key]});
            }
        }
    }
    add_package_changes(old_image, new_image, difference);
    return difference;
}

}  // namespace imgcheck
