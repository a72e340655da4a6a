#pragma once

#include <variant>

#include "rules/finding.hpp"

// What imgcheck found, as plain data that no longer refers to an image. Every format, the baseline and the exit status
// work on it. docs/report.schema.json describes the same fields. Text that is absent is empty.
namespace imgcheck {

/// Lines of a Dockerfile or a manifest.
struct SourceLocation {
    std::string file;
    std::uint64_t line = 1;
    std::uint64_t end_line = 0;
    Strings excerpt;
};

struct SimulatedFix {
    /// For the end of a Dockerfile.
    Strings lines;
    /// What the simulation showed.
    std::string checked;
};

struct ReportedFinding {
    std::string rule;
    Severity severity = Severity::error;
    std::string message;
    std::string library;
    Strings libraries;
    std::string package;
    std::string help;
    Strings programs;
    std::string chain;
    Strings notes;
    /// Counting from 1.
    std::optional<std::uint64_t> layer;
    /// A cure that was not simulated.
    std::string command;
    /// Stays the same while the cause does.
    std::string fingerprint;
    /// Why the policy ignores it.
    std::string reason;
    std::optional<SimulatedFix> fix;
    std::optional<SourceLocation> location;
    /// Whether the baseline has it. Nothing if there was no baseline.
    std::optional<bool> baseline;
    /// Those in which it arises, if the image was judged on pools.
    Strings pools;

    bool is_in_baseline() const { return baseline.value_or(false); }
};

using ReportedFindings = std::vector<ReportedFinding>;

struct ReportedInstallation {
    std::string version;
    std::string root;
    std::string source;
    std::uint64_t size = 0;
    std::optional<std::uint64_t> layer;
    Strings used_by;
    /// For an add-on: what it holds, such as "cuDNN 9.1".
    Strings contents;
};

struct ReportedLibrary {
    std::string name;
    std::string path;
    /// How the loader finds it.
    std::string via;
    std::string release;

    bool is_from_host() const { return via == "host"; }
};

struct ReportedProgram {
    std::string title;
    std::string framework;
    std::string module;
    std::string executable;
    bool is_primary = false;
    std::string cuda;
    /// The CUDA libraries that it loads.
    std::vector<ReportedLibrary> libraries;
};

struct ReportedPackage {
    std::string name;
    std::string version;
    /// The directory that it is installed in.
    std::string root;
    std::optional<std::uint64_t> layer;
    /// The image's command always imports some part of it.
    bool is_imported = false;
};

/// Whether an image has code for one GPU.
struct GpuSupport {
    std::string name;
    std::string arch;
    /// Whether `support` is `yes`.
    bool runs = false;
    /// The lowest that will do, if that is known.
    std::string driver;
    /// What has no code for it, or is not known to have.
    Strings limits;
    Support support = Support::no;
};

struct TargetGpuSupport : GpuSupport {
    /// Nothing if the host's driver is unknown, or the one that the image needs.
    std::optional<bool> driver_suffices;
    /// The rule of a finding that stands in the way on this host, though the image has code for the GPU.
    std::string obstacle;
};

struct ImageNeeds {
    std::string driver;
    /// A program whose CUDA release could not be read, which leaves `driver` unknown.
    std::string unread;
    /// One of each generation.
    std::vector<GpuSupport> gpus;
    /// Those that the user named.
    std::vector<TargetGpuSupport> targets;
};

struct ReportedHost {
    std::string runtime;
    std::string driver;

    bool operator==(const ReportedHost&) const = default;
};

enum class PoolStatus : std::uint8_t { passed, warning, failed, unknown, excluded };

/// How an image fares in one pool of hosts.
struct ReportedPool {
    std::string name;
    Strings gpus;
    ReportedHost host;
    PoolStatus status = PoolStatus::passed;
    /// A few words, unless it passed.
    std::string reason;

    bool has_same_hosts(const ReportedPool& other) const {
        return name == other.name && gpus == other.gpus && host == other.host;
    }
};

struct ReportedLayer {
    std::uint64_t number = 0;
    std::string diff_id;
    std::uint64_t size = 0;
    std::uint64_t cuda_size = 0;
    std::string instruction;
};

/// Something that keeps an image from being proved to start.
struct OpenQuestion {
    std::string reason;
    /// The flag, description or command that would answer it.
    std::string settled_by;

    bool operator==(const OpenQuestion&) const = default;
};

struct ImageReport {
    std::string target;
    /// Why it could not be read. The rest is then empty.
    std::optional<std::string> error;
    std::string platform;
    ReportedHost host;
    std::vector<ReportedInstallation> cuda;
    /// Places that hold only libraries such as cuDNN or NCCL.
    std::vector<ReportedInstallation> add_ons;
    /// Where /usr/local/cuda leads.
    std::string default_cuda;
    std::vector<ReportedProgram> programs;
    /// Nothing if no program uses a GPU.
    std::optional<ImageNeeds> needs;
    /// Errors first.
    ReportedFindings findings;
    ReportedFindings ignored;
    Strings skipped;
    std::vector<OpenQuestion> unproven;
    std::vector<ReportedLayer> layers;
    /// Python's. Nothing in a report that was stored without them.
    std::optional<std::vector<ReportedPackage>> packages;
    /// The container of a manifest that it was judged as.
    std::string deployment;
    std::vector<ReportedPool> pools;
    /// Lines of YAML for a pod's spec, which keep it to the nodes that the image runs on.
    Strings affinity;
};

/// Best first.
enum class Verdict : std::uint8_t { passed, unproven, failed };

/// An error fails an image even if the baseline has it. One that could not be read is unproven.
Verdict verdict_of(const ImageReport& image);
std::string_view verdict_name(Verdict verdict);

/// The reason of a pool that would have passed, had the image no open questions.
constexpr std::string_view unproven_start = "start unproven";

/// An open question holds in every pool, so it makes those that passed unknown.
void withhold_pool_passes(ImageReport& image);

enum class Status : std::uint8_t { passed, failed, skipped };

std::string_view status_name(Status status);

struct ReportedStage {
    std::string name;
    Status status = Status::passed;
    std::string detail;
    std::string subject;
    /// The GPU's index.
    std::optional<std::uint64_t> device;
    /// What was loaded, for the stages that watch that.
    std::optional<Strings> files;
    /// For a failure that does not fail the run, the reason.
    std::optional<std::string> tolerated;

    bool fails_run() const { return status == Status::failed && !tolerated; }
};

/// The result of `validate`.
struct Validation {
    std::string target;
    bool kernel_ran = false;
    std::string summary;
    std::vector<ReportedStage> stages;

    bool has_failed() const;
};

/// One of the parts into which a list of targets was cut.
struct Shard {
    /// Counting from 1.
    std::uint64_t index = 0;
    std::uint64_t count = 0;
    /// A digest of the whole list.
    std::string list;

    bool is_valid() const { return index >= 1 && index <= count && count <= 100'000; }
    bool operator==(const Shard&) const = default;
};

/// The result of `scan`, `report` and `build`.
struct Report {
    std::vector<ImageReport> images;
    /// Those that it covers, if the scans were sharded.
    std::vector<Shard> shards;
    /// From `report`: a sentence for each list of which some shards are missing.
    Strings gaps;
    /// From `build`.
    std::optional<Validation> validation;
};

/// Whatever a format can show.
using AnyReport = std::variant<Report, Validation>;

/// The result of `diff`.
struct ImageDifference {
    struct Change {
        /// "cuda", "program", "library", "package", "driver", "size" or "unknown".
        std::string kind;
        std::string subject;
        std::string old_value;
        std::string new_value;
    };

    std::string old_target;
    std::string new_target;
    std::vector<Change> changes;
    /// Of the Python packages that neither command always imports.
    std::vector<Change> other_packages;
    Strings gpus_lost;
    Strings gpus_gained;
    ReportedFindings new_findings;
    ReportedFindings gone_findings;
};

/// The result of `fix`.
struct FixReport {
    ReportedFindings fixed;
    ReportedFindings remaining;
    /// Dockerfile lines.
    Strings changes;
    Strings notes;
    Strings written;
};

/// Whether both were judged for the same runtime, driver, GPUs and pools, and as the same container.
bool has_same_host(const ImageReport& one, const ImageReport& other);
std::size_t count_of(const ReportedFindings& findings, Severity severity);

}  // namespace imgcheck
