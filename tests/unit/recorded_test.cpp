// Replays the miniatures of real installations in tests/recorded through the whole scan. docs/contributing/recording.md
// says how they are made.
#include "analysis/ageing.hpp"
#include "frameworks/descriptions.hpp"
#include "scan/describe.hpp"
#include "support/json_fields.hpp"
#include "support/path.hpp"
#include "support/settings_table.hpp"
#include "unit/trees.hpp"

using namespace imgcheck;

namespace {

/// What happened when a case was really run.
struct Recording {
    bool works = false;
    std::string failure;
    Strings libraries;
    std::string package;
    std::string release;
    std::string module;
    Strings environment;
    Strings layers;
    /// The rest is from cases.toml.
    std::string name;
    std::string architecture;
    std::string culprit;
    bool depends_on_imports = false;
    Strings unforeseen;
};

void list_fields(auto& fields, Recording& recording) {
    fields.required("works", recording.works);
    fields.required("failure", recording.failure);
    fields.required("libraries", recording.libraries);
    fields.required("package", recording.package);
    fields.required("release", recording.release);
    fields.required("module", recording.module);
    fields.required("environment", recording.environment);
    fields.required("layers", recording.layers);
}

std::string recorded_file(const std::string& name) { return read_file(join_path(RECORDINGS, name)); }

std::vector<Recording> all_recordings() {
    std::vector<Recording> recordings;
    for (const SettingsTable& entry :
         SettingsTable::parse(recorded_file("cases.toml"), "cases.toml", {"case"}).tables("case", {})) {
        Recording recording{.name = entry.required_text("name"),
                            .architecture = entry.text("architecture"),
                            .culprit = entry.text("culprit"),
                            .depends_on_imports = entry.flag("depends_on_imports"),
                            .unforeseen = entry.texts("unforeseen")};
        const Json document = Json::parse(recorded_file(recording.name + ".json"), recording.name);
        FieldReader(document).decode(recording);
        recordings.push_back(std::move(recording));
    }
    return recordings;
}

const LayerFacts& recorded_layer(const std::string& name) {
    static std::map<std::string, LayerFacts> known;
    if (!known.contains(name)) {
        MemoryReader reader(recorded_file(name));
        LayerPass pass = read_layer(reader, {.keep = &standard_keep_rules()});
        REQUIRE(pass.failure == "");
        known[name] = std::move(pass.facts);
    }
    return known.at(name);
}

ImageReport replay(const Recording& recording, const Strings& command) {
    Image image{.architecture = recording.architecture.empty() ? "amd64" : recording.architecture,
                .has_config = true,
                .environment = Environment(recording.environment),
                .command = command};
    for (const std::string& layer : recording.layers) image.tree.apply(recorded_layer(layer));
    const ScanOptions options;
    const Scan scan(std::move(image), options);
    // Otherwise the next release would be unproven, though nothing in it had changed.
    for (const Run& run : scan.analysis.container->runs) {
        if (!recording.works || !run.program.description || !run.program.description->checked) continue;
        CHECK(surprise_in(*scan.analysis.container, run) == "");
    }
    return report_on(scan, options);
}

void check_verdict(const Recording& recording, const ImageReport& report, Severity failing) {
    std::string errors;
    for (const ReportedFinding& finding : report.findings) {
        // A miniature's sources have lost their definitions.
        if (finding.severity < failing || finding.rule == "missing-name") continue;
        errors += fmt::format("{}: {} ({})\n", finding.rule, finding.message, join(finding.libraries, " "));
    }
    INFO("the scan's errors: ", errors, "the real failure: ", recording.failure);
    CHECK(errors.empty() == recording.works);
    CHECK(has(errors, recording.culprit));
}

/// A healthy case must not pass because the scan found nothing.
void check_programs(const Recording& recording, const ImageReport& report) {
    Strings modules;
    Strings predicted;
    for (const ReportedProgram& program : report.programs) {
        if (before(program.module, ".") != recording.module) continue;
        if (program.is_primary) modules.push_back(program.module);
        for (const ReportedLibrary& library : program.libraries) predicted.push_back(library.path);
    }
    CHECK_MESSAGE(modules.empty() == recording.module.empty(), "the program for `", recording.module, "`");
    CHECK(recording.libraries.empty() == (!recording.works || recording.module.empty()));
    for (const std::string& library : recording.libraries) {
        const bool is_known_gap = matches_any(recording.unforeseen, base_name(library));
        CHECK_MESSAGE(contains(predicted, library) != is_known_gap, "it really loaded ", library);
    }
}

}  // namespace

TEST_CASE("real installations get the verdict of really running them") {
    for (const Recording& recording : all_recordings()) {
        // As a base image starts, and as an application does.
        for (const Strings& command : {Strings{"python"}, Strings{"python", "-c", "import " + recording.module}}) {
            if (recording.module.empty() && command.size() > 1) continue;
            INFO(recording.name, ", started with: ", join(command, " "));
            const ImageReport report = replay(recording, command);
            const bool is_in_doubt = recording.depends_on_imports && command.size() == 1;
            check_verdict(recording, report, is_in_doubt ? Severity::warning : Severity::error);
            check_programs(recording, report);
        }
    }
}

TEST_CASE("a description's checked release is the newest that was recorded") {
    std::map<const Description*, Version> newest;
    for (const Recording& recording : all_recordings()) {
        if (recording.package.empty()) continue;
        const Description* description = find_first(Descriptions::built_in().all(), [&](const Description& one) {
            return matches_any(one.distributions, recording.package);
        });
        // A package that needs no description may be recorded too.
        if (description) newest[description] = std::max(newest[description], Version::parse(recording.release));
    }
    CHECK(!newest.empty());
    for (const auto& entry : newest) {
        INFO(entry.first->name);
        CHECK(entry.first->checked.text() == entry.second.text());
    }
}
