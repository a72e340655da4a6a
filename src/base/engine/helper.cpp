#include "engine/helper.hpp"

#include <sys/auxv.h>
#include <unistd.h>

#include <csignal>

#include "engine/cleanup.hpp"
#include "support/interrupt.hpp"
#include "support/lists.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

constexpr std::size_t largest_answer = std::size_t{1} << 30;

Strings isolating_flags(const Engine& engine, const StoredImage& image, const HelperJob& job) {
    Strings flags = words(
        "--rm --pull never --network none --no-healthcheck --log-driver none --init=false --user 0:0 --workdir / "
        "--env NVIDIA_VISIBLE_DEVICES=void --security-opt no-new-privileges "
        "--cap-drop ALL --cap-add DAC_OVERRIDE --cap-add SYS_CHROOT");
    // SELinux keeps a container from all files but its own.
    if (!job.reads_image) append(flags, {"--security-opt", "label=disable"});
    if (engine.name() == "podman" || image.is_podmans()) {
        append(flags, {"--image-volume", "ignore", "--systemd", "false"});
    } else if (!job.reads_image) {
        // Docker would fill each volume with a copy of the image's files.
        for (const auto& [path, unused] : image.config["config"]["Volumes"].members()) {
            flags.push_back("--tmpfs=" + path);
        }
    }
    return flags;
}

/// A copy works with a remote engine, as a mount would not.
void copy_helper_in(const Engine& engine, const HelperJob& job, const std::string& destination) {
    const TemporaryDirectory folder;
    write_program(folder.path() + "/imgcheck", own_executable());
    const std::string copies = folder.path() + HelperPlaces::copies;
    make_directories(copies);
    for (const std::string& path : job.copies) write_file(join_path(copies, base_name(path)), read_file(path));
    engine.require({"cp", folder.path(), destination});
}

// An answer is the sizes of its parts on one line, and then the parts.
Strings parts_of_answer(std::string_view answer) {
    Strings parts;
    std::string_view rest = after(answer, "\n");
    for (const std::string& word : words(before(answer, "\n"))) {
        const std::uint64_t size = parse_number(word).value_or(UINT64_MAX);
        if (size > rest.size()) fail("the answer from the container is cut short");
        parts.emplace_back(rest.substr(0, size));
        rest.remove_prefix(size);
    }
    return parts;
}

}  // namespace

std::string HelperPlaces::mount(std::size_t index) const { return fmt::format(".{}.mounts/{}", folder, index); }

Strings run_helper(const Engine& engine, const StoredImage& image, const HelperJob& job) {
    if (engine.name() == "buildah") fail("buildah cannot start a container");
    if (getauxval(AT_BASE) != 0) fail("this imgcheck is not static, so it would load the image's libraries");
    const std::string name = unique_name("imgcheck-read-");
    const HelperPlaces places{"/." + name};
    Strings create{"create", "--name", name};
    append(create, isolating_flags(engine, image, job));
    for (std::size_t i = 0; i < job.mounts.size(); ++i) {
        create.push_back(fmt::format("--mount=type=bind,src={},dst={},ro", job.mounts[i], places.mount(i).substr(1)));
    }
    append(create, job.flags);
    append(create, {"--entrypoint", places.folder + "/imgcheck", "--", image.id});
    append(create, {std::string(helper_flag), places.folder});
    append(create, job.arguments);

    const InterruptGuard guard;
    const EngineCleanup removal(engine, container_removal(engine, name));
    engine.require(std::move(create));
    copy_helper_in(engine, job, name + ":" + places.folder);
    const std::unique_ptr<Reader> output = stream_process({{engine.name(), "start", "--attach", name}});
    return parts_of_answer(output->read_all(largest_answer, "the answer from the container"));
}

HelperPlaces confine_helper(const std::string& folder) {
    // The first process of a container ignores the signals that it has no handler for.
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) std::ignore = std::signal(number, [](int) { _exit(2); });
    clearenv();
    if (chdir("/") != 0 || chroot(folder.c_str()) != 0) fail_system("confine the helper to", folder);
    return {folder};
}

void answer_as_helper(const Strings& parts) {
    std::string sizes;
    for (const std::string& part : parts) sizes += fmt::format("{} ", part.size());
    write_output(sizes + "\n");
    for (const std::string& part : parts) write_output(part);
}

}  // namespace imgcheck
