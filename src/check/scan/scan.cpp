#include "scan/scan.hpp"

#include "scan/describe.hpp"
#include "scan/manifest_lines.hpp"
#include "scan/pools.hpp"
#include "start/caller.hpp"
#include "support/interrupt.hpp"
#include "support/memory.hpp"
#include "support/parallel.hpp"
#include "support/shell.hpp"

namespace imgcheck {
namespace {

Image with_overrides(Image image, const ScanOptions& options) {
    // In a RUN step, the engine has set it for the user of that step.
    if (options.user && image.is_running() && image.environment.get("HOME") == "/root") image.environment.unset("HOME");
    for (const std::string& pair : options.variables) {
        image.environment.set(std::string(before(pair, "=")), std::string(after(pair, "=")));
    }
    if (options.user) image.user = *options.user;
    if (options.working_directory) image.working_directory = *options.working_directory;
    if (options.is_read_only || options.is_writable) image.read_only_mounts["/"] = options.is_read_only;
    if (options.entrypoint) {
        image.entrypoint = command_in(*options.entrypoint, "--entrypoint");
        image.command.clear();
        image.has_config = true;
    }
    return image;
}

DeployedContainers containers_of(const std::string& target, const ScanOptions& options) {
    if (!options.scans_named_images) return containers_for(target, options.deployment);
    DeployedContainers own = options.deployment;
    std::erase_if(own, [&](const DeployedContainer& one) { return one.image.empty() || target_of(one) != target; });
    return own;
}

/// The target's image for the architecture that a container asks for, if `loaded` is not that and the target has one.
Image image_for(const DeployedContainer& container, const Image& loaded, const ScanOptions& options) {
    if (container.architectures.empty() || contains(container.architectures, loaded.architecture) ||
        !options.source.platform.empty() || loaded.target.is_directory_tree()) {
        return loaded;
    }
    SourceOptions source = options.source;
    source.platform = "linux/" + container.architectures.front();
    try {
        return load_image(loaded.target, source);
    } catch (const Interrupted&) {
        throw;
    } catch (const Error&) {
        return loaded;  // a rule says that it is for another architecture
    }
}

std::vector<ImageReport> scan_target(const std::string& target, const ScanOptions& options, bool is_alone) {
    const DeployedContainers containers =
        options.deployment.empty() ? DeployedContainers() : containers_of(target, options);
    Image image = load_image(parse_target(target), options.source);
    std::vector<ImageReport> reports;
    if (containers.empty()) {
        auto scan = std::make_shared<const Scan>(std::move(image), options);
        reports.push_back(report_on(*scan, options));
        // A batch must have the memory back before it reads the next image.
        if (is_alone) discard_in_background(std::move(scan));
        return reports;
    }
    for (const DeployedContainer& container : containers) {
        reports.push_back(report_on(Scan(image_for(container, image, options), options, &container), options));
    }
    return reports;
}

}  // namespace

/// The image as it will run. Flags override a manifest, and that the image's own settings.
struct Scan::Subject {
    Subject(Image loaded, const ScanOptions& options, const DeployedContainer* as)
        : image(std::move(loaded)), settings(options.policy.settings_for(image.target.text)) {
        Circumstances& circumstances = settings.circumstances;
        follow_environment_scripts(image, apptainer_driver_directory, settings.descriptions->variables(),
                                   settings.descriptions->launchers());
        if (image.scripts && !settings.host.is_runtime_named) settings.host.runtime = Runtime::apptainer;
        if (as) circumstances = as->apply_to(image);
        circumstances.is_user_given = options.user.has_value();
        circumstances.is_directory_given = options.working_directory.has_value();
        image = with_overrides(std::move(image), options);
        for (const std::string& pair : options.variables) {
            circumstances.unknown_variables.erase(circumstances.final_variables.emplace_back(before(pair, "=")));
        }
        std::vector<Mount> mounts;
        for (const auto& [target, mount] : as ? as->mounts : std::map<std::string, Mount>()) mounts.push_back(mount);
        append(mounts, options.mounts);
        circumstances.read_mounts = apply_mounts(std::move(mounts), settings.descriptions->keep_rules(), image);
        pools = place_in_pools(image, as, options, settings);
        Host& host = settings.host;
        if (circumstances.gpu_request == GpuRequest::declined) host = {.has_no_gpu = true, .runtime = host.runtime};
        if (as && pools.empty() && !host.has_no_gpu && host.gpus.empty()) host.gpus = gpus_named_by(as->selector);
    }

    Image image;
    Settings settings;
    std::vector<ReportedPool> pools;
};

Scan::Scan(Image loaded, const ScanOptions& options, const DeployedContainer* as)
    : Scan(Subject(std::move(loaded), options, as), as) {}

Scan::Scan(Subject subject, const DeployedContainer* as)
    : image(std::move(subject.image)),
      inventory(image.tree),
      settings(std::move(subject.settings)),
      deployed(as),
      pools(std::move(subject.pools)),
      variant{image, inventory, settings, binder_, image.environment, image.tree},
      analysis(analyze(variant)) {}

Strings command_in(const std::string& text, std::string_view flag) {
    const Json list = Json::try_parse(text).value_or(Json());
    const std::optional<Strings> command = list.is_array() ? list.texts() : split_command(text);
    if (!command) fail("{} has a quote that is not closed", flag);
    return *command;
}

std::string shown_target(const std::string& target) {
    return holds_credentials(target) ? "(a target with credentials)" : target;
}

Report scan_targets(const Strings& targets, const ScanOptions& options) {
    if (targets.size() == 1 && !options.is_batch) return {scan_target(targets.front(), options, true)};
    share_heap_if_limited();
    Report report;
    for (const std::string& target : targets) {
        const std::string shown = shown_target(target);
        try {
            append(report.images, scan_target(target, options, false));
        } catch (const Interrupted&) {
            throw;
        } catch (const Error& error) {
            report.images.push_back({shown, error.what()});
        } catch (const std::bad_alloc&) {
            report.images.push_back({shown, shown + ": out of memory"});
        } catch (const std::exception& error) {  // such as no room for one more thread
            report.images.push_back({shown, shown + ": " + error.what()});
        }
    }
    return report;
}

}  // namespace imgcheck
