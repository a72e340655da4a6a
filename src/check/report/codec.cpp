// A field is `required` where docs/report.schema.json requires it. One that is added later must be `usual` or `sparse`,
// so that stored reports still open.
#include "report/codec.hpp"

#include "support/json_fields.hpp"
#include "support/lists.hpp"
#include "support/prose.hpp"
#include "support/text_file.hpp"
#include "support/version.hpp"

// NOLINTBEGIN(misc-use-anonymous-namespace): the codec finds these by their argument's namespace
namespace imgcheck {

static Strings json_names(Severity) { return {"note", "warning", "error"}; }

static Strings json_names(Status) { return {"passed", "failed", "skipped"}; }

static Strings json_names(Verdict) { return {"passed", "unproven", "failed"}; }

static Strings json_names(Support) { return {"no", "partial", "unknown", "yes"}; }

static Strings json_names(PoolStatus) { return {"passed", "warning", "failed", "unknown", "excluded"}; }

static void list_schema_version(auto& fields) {
    std::uint64_t version = schema_version;
    fields.required("schema_version", version);
}

static void list_fields(auto& fields, SourceLocation& location) {
    fields.required("file", location.file);
    fields.required("line", location.line);
    fields.usual("end_line", location.end_line);
    fields.usual("excerpt", location.excerpt);
}

static void list_fields(auto& fields, SimulatedFix& fix) {
    fields.required("lines", fix.lines);
    fields.required("checked", fix.checked);
}

static void list_fields(auto& fields, ReportedFinding& finding) {
    fields.required("rule", finding.rule);
    fields.required("severity", finding.severity);
    fields.required("message", finding.message);
    fields.required("library", OrNull{finding.library});
    fields.usual("libraries", finding.libraries);
    fields.sparse("package", finding.package);
    fields.required("help", finding.help);
    fields.usual("programs", finding.programs);
    fields.usual("chain", OrNull{finding.chain});
    fields.usual("notes", finding.notes);
    fields.usual("layer", finding.layer);
    fields.usual("command", OrNull{finding.command});
    fields.required("fingerprint", finding.fingerprint);
    fields.sparse("reason", finding.reason);
    fields.sparse("fix", finding.fix);
    fields.sparse("location", finding.location);
    fields.sparse("baseline", finding.baseline);
    fields.sparse("pools", finding.pools);
}

static void list_fields(auto& fields, ReportedInstallation& installation) {
    fields.required("version", installation.version);
    fields.required("root", installation.root);
    fields.required("source", installation.source);
    fields.usual("size", installation.size);
    fields.usual("layer", installation.layer);
    fields.usual("used_by", installation.used_by);
    fields.sparse("contents", installation.contents);
}

static void list_fields(auto& fields, ReportedLibrary& library) {
    fields.required("name", library.name);
    fields.required("path", library.path);
    fields.required("via", library.via);
    fields.usual("release", OrNull{library.release});
}

static void list_fields(auto& fields, ReportedProgram& program) {
    fields.required("title", program.title);
    fields.required("framework", program.framework);
    fields.usual("module", OrNull{program.module});
    fields.required("executable", program.executable);
    fields.required("primary", program.is_primary);
    fields.usual("cuda", OrNull{program.cuda});
    fields.required("libraries", program.libraries);
}

static void list_fields(auto& fields, ReportedPackage& package) {
    fields.required("name", package.name);
    fields.required("version", package.version);
    fields.required("root", package.root);
    fields.usual("layer", package.layer);
    fields.usual("imported", package.is_imported);
}

static void list_fields(auto& fields, GpuSupport& gpu) {
    fields.required("name", gpu.name);
    fields.required("arch", gpu.arch);
    fields.required("runs", gpu.runs);
    fields.usual("driver", OrNull{gpu.driver});
    // One limit needs no list, and reports from before the list have only the phrase.
    std::string phrase = listing(gpu.limits);
    fields.usual("limited_by", OrNull{phrase});
    Strings several = gpu.limits.size() > 1 ? gpu.limits : Strings();
    fields.sparse("limits", several);
    gpu.limits = several.empty() && !phrase.empty() ? Strings{phrase} : several;
    std::optional<Support> in_between;
    if (gpu.support == Support::partial || gpu.support == Support::unknown) in_between = gpu.support;
    fields.sparse("support", in_between);
    gpu.support = in_between.value_or(gpu.runs ? Support::yes : Support::no);
}

static void list_fields(auto& fields, TargetGpuSupport& gpu) {
    list_fields(fields, static_cast<GpuSupport&>(gpu));
    fields.usual("driver_suffices", gpu.driver_suffices);
    fields.sparse("obstacle", gpu.obstacle);
}

static void list_fields(auto& fields, ImageNeeds& needs) {
    fields.required("driver", OrNull{needs.driver});
    fields.sparse("unread", needs.unread);
    fields.required("gpus", needs.gpus);
    fields.required("targets", needs.targets);
}

static void list_fields(auto& fields, ReportedHost& host) {
    fields.required("runtime", host.runtime);
    fields.required("driver", OrNull{host.driver});
}

static void list_fields(auto& fields, ReportedPool& pool) {
    fields.required("name", pool.name);
    fields.required("gpus", pool.gpus);
    list_fields(fields, pool.host);
    fields.required("status", pool.status);
    fields.usual("reason", OrNull{pool.reason});
}

static void list_fields(auto& fields, ReportedLayer& layer) {
    fields.required("number", layer.number);
    fields.required("diff_id", layer.diff_id);
    fields.required("size", layer.size);
    fields.required("cuda_size", layer.cuda_size);
    fields.required("instruction", layer.instruction);
}

static void list_fields(auto& fields, OpenQuestion& question) {
    fields.required("reason", question.reason);
    fields.required("settled_by", question.settled_by);
}

static void list_fields(auto& fields, ImageReport& image) {
    fields.required("target", image.target);
    // It follows from the other fields, so what is read is only checked.
    Verdict verdict = verdict_of(image);
    fields.usual("verdict", verdict);
    fields.sparse("error", image.error);
    if (image.error) {
        fields.required("cuda", image.cuda);
        fields.required("findings", image.findings);
        std::vector<OpenQuestion> unread{{"the image could not be read", "a scan that can read it"}};
        fields.usual("unproven", unread);
        return;
    }
    withhold_pool_passes(image);
    fields.usual("platform", image.platform);
    fields.usual("host", image.host);
    fields.required("cuda", image.cuda);
    fields.usual("add_ons", image.add_ons);
    fields.usual("default_cuda", OrNull{image.default_cuda});
    fields.usual("programs", image.programs);
    fields.usual("needs", image.needs);
    fields.required("findings", image.findings);
    fields.usual("ignored", image.ignored);
    fields.usual("skipped", image.skipped);
    fields.usual("unproven", image.unproven);
    fields.usual("layers", image.layers);
    fields.sparse("packages", image.packages);
    fields.sparse("deployment", image.deployment);
    fields.sparse("pools", image.pools);
    fields.sparse("affinity", image.affinity);
}

static void list_fields(auto& fields, ReportedStage& stage) {
    fields.required("name", stage.name);
    fields.required("status", stage.status);
    fields.required("detail", stage.detail);
    fields.usual("subject", OrNull{stage.subject});
    fields.usual("device", stage.device);
    fields.sparse("files", stage.files);
    fields.sparse("tolerated", stage.tolerated);
}

static void list_fields(auto& fields, Validation& validation) {
    list_schema_version(fields);
    fields.usual("target", validation.target);
    fields.usual("kernel_ran", validation.kernel_ran);
    fields.usual("summary", validation.summary);
    fields.required("stages", validation.stages);
}

static void list_fields(auto& fields, Shard& shard) {
    fields.required("index", shard.index);
    fields.required("count", shard.count);
    fields.required("list", shard.list);
    if (!shard.is_valid()) fail("`shards` has the impossible shard {}/{}", shard.index, shard.count);
}

static void list_fields(auto& fields, Report& report) {
    list_schema_version(fields);
    fields.usual("imgcheck", imgcheck_version());
    fields.sparse("shards", report.shards);
    fields.sparse("gaps", report.gaps);
    fields.required("images", report.images);
    fields.sparse("validation", report.validation);
}

static void list_fields(auto& fields, ImageDifference::Change& change) {
    fields.required("kind", change.kind);
    fields.required("subject", change.subject);
    fields.required("old", OrNull{change.old_value});
    fields.required("new", OrNull{change.new_value});
}

static void list_fields(auto& fields, ImageDifference& difference) {
    list_schema_version(fields);
    fields.required("old", difference.old_target);
    fields.required("new", difference.new_target);
    fields.required("changes", difference.changes);
    fields.usual("other_packages", difference.other_packages);
    fields.required("gpus_lost", difference.gpus_lost);
    fields.required("gpus_gained", difference.gpus_gained);
    fields.required("new_findings", difference.new_findings);
    fields.required("gone_findings", difference.gone_findings);
}

static void list_fields(auto& fields, FixReport& report) {
    list_schema_version(fields);
    fields.required("fixed", report.fixed);
    fields.required("remaining", report.remaining);
    fields.required("changes", report.changes);
    fields.required("notes", report.notes);
    fields.required("written", report.written);
}
// NOLINTEND(misc-use-anonymous-namespace)

namespace {

/// An image passes only if the scan that wrote the report said so.
void doubt_unless_passed(ImageReport& image, const std::string& stored_verdict) {
    if (image.error) return;
    if (stored_verdict.empty()) {
        add_unique(image.unproven, {"the report is from a release that gave no verdict", "a new scan of the image"});
    } else if (stored_verdict != "passed" && verdict_of(image) == Verdict::passed) {
        image.unproven.push_back({"the report does not say why the image did not pass", "a new scan of the image"});
    }
}

}  // namespace

std::string encode_report(AnyReport report) {
    return std::visit([](auto& one) { return FieldWriter::encode(one).pretty(); }, report);
}

std::string encode_report(ImageDifference difference) { return FieldWriter::encode(difference).pretty(); }

std::string encode_report(FixReport report) { return FieldWriter::encode(report).pretty(); }

Report read_report(const std::string& path) {
    const Json document = Json::parse(read_text_file(path), path);
    if (const std::int64_t version = document["schema_version"].number(); std::cmp_greater(version, schema_version)) {
        fail("{} has schema version {}, and this release reads up to {}", path, version, schema_version);
    }
    Report report;
    try {
        FieldReader(document).decode(report);
        if (document["schema_version"].number() == 0) fail("there is no schema version 0");
    } catch (const Error& error) {
        fail("{} is not a report of `imgcheck scan --format json`: {}", path, error.what());
    }
    for (std::size_t index = 0; const Json& stored : document["images"].items()) {
        doubt_unless_passed(report.images.at(index++), stored["verdict"].text());
    }
    return report;
}

std::optional<Validation> find_validation(std::string_view output) {
    const std::size_t start = output.rfind("{\n  \"schema_version\"");
    const std::size_t end = output.find("\n}\n", start);
    const std::optional<Json> document =
        end == std::string_view::npos ? std::nullopt : Json::try_parse(output.substr(start, end + 2 - start));
    if (!document) return std::nullopt;
    Validation validation;
    try {
        FieldReader(*document).decode(validation);
    } catch (const Error& error) {
        fail("the container did not print a result of `imgcheck validate`: {}", error.what());
    }
    return validation;
}

}  // namespace imgcheck
