#include "fuzz/targets.hpp"

#include <sys/mman.h>

#include "binary/elf_stream.hpp"
#include "deployment/interpolation.hpp"
#include "deployment/kubernetes.hpp"
#include "dockerfile/quotation.hpp"
#include "fix/dockerfile_fix.hpp"
#include "frameworks/descriptions.hpp"
#include "frameworks/kept_text.hpp"
#include "indexes/lock_files.hpp"
#include "indexes/package_reader.hpp"
#include "layer/facts_codec.hpp"
#include "layer/squashfs_reader.hpp"
#include "loader/resolver.hpp"
#include "packages/distribution.hpp"
#include "packages/python_version.hpp"
#include "packages/requirement.hpp"
#include "python/import_graph.hpp"
#include "registry/reference.hpp"
#include "source/apptainer_scripts.hpp"
#include "source/sif.hpp"
#include "start/start.hpp"
#include "support/secrets.hpp"
#include "support/settings_table.hpp"

namespace imgcheck {
namespace {

LayerEntry entry_with(const std::string& path, FileBody body) {
    return {.path = path, .size = 4096, .body = std::make_shared<FileBody>(std::move(body))};
}

void resolve_each_file(const LayerFacts& layer) {
    FileTree tree;
    tree.apply(layer);
    const System system = System::as_shipped(tree);
    Binder binder;
    for (const LayerEntry& entry : layer.entries) resolve(system, {entry.path}, binder);
}

void fuzz_elf(std::string_view bytes) {
    MemorySource whole(bytes);
    resolve_each_file({{entry_with("/lib/libc.so.6", {.elf = parse_elf(whole).facts})}});
    ElfStream stream(bytes.size(), bytes.substr(0, ElfStream::start_size), true);
    for (std::size_t at = ElfStream::start_size; at < bytes.size(); at += 1000) stream.feed(bytes.substr(at, 1000));
    stream.finish();
}

void fuzz_fat_binary(std::string_view bytes) {
    BodyScanner scanner(true);
    const std::size_t step = bytes.size() % 97 + 1;
    for (std::size_t at = 0; at < bytes.size(); at += step) scanner.feed(at, bytes.substr(at, step));
}

void fuzz_sif(std::string_view bytes) {
    File file(memfd_create("sif", MFD_CLOEXEC), "sif");
    file.write(bytes);
    const ByteRange root = read_sif_layout(file).root;
    const DirectoryFacts read =
        read_squashfs(std::move(file), root, converted_scripts(), Descriptions::built_in().keep_rules());
    Image image;
    image.tree.apply(read.facts);
    configure_from_scripts(image, read.whole_files);
    for (const LayerEntry& entry : read.facts.entries) {
        if (entry.body) entry.body->source_outline();
    }
}

void fuzz_ld_cache(std::string_view bytes) { LdCache::parse(bytes).find("libc.so.6", EM_X86_64); }

void fuzz_dockerfile(std::string_view bytes) {
    quote_instruction(bytes);
    const Dockerfile file = Dockerfile::parse(std::string(bytes));
    quote_file(file);
    mend_dockerfile_text(Build(file, {}));
}

void fuzz_reference(std::string_view bytes) {
    without_credentials(bytes);
    if (bytes.starts_with('/') || has(bytes, "://")) {
        Url::parse("https://registry.example/v2/").follow(bytes).is_private_address();
    }
    Reference::parse(Reference::parse(bytes).text());
}

void fuzz_metadata(std::string_view bytes) {
    LayerFacts layer;
    for (const char* path :
         {"/s/a-1.dist-info/METADATA", "/s/a-1.dist-info/RECORD", "/c/conda-meta/a-1-0.json", "/c/conda-meta/state",
          "/var/lib/dpkg/status", "/var/lib/dpkg/info/a.list", "/var/lib/rpm/Packages", "/lib/apk/db/installed",
          "/etc/ld.so.conf", "/s/version.py", "/s/pyvenv.cfg", "/app/main.py"}) {
        layer.entries.push_back(entry_with(path, {.text = standard_keep_rules().reduce(path, bytes)}));
    }
    FileTree tree;
    tree.apply(layer);
    const Distributions packages(tree, {"/s/a-1.dist-info", "/c/conda-meta"});
    for (const Distribution& package : packages.all()) package.lowest_accepted("nvidia-*");
    configured_directories(tree);
    assigned_value(bytes, "cuda");
}

void fuzz_script(std::string_view bytes) {
    FileTree tree;
    tree.apply({{entry_with("/entry.sh", {.text = standard_keep_rules().reduce("/entry.sh", bytes)})}});
    // A file's text is reduced first, and a command in the configuration is not.
    for (const Strings& command : {Strings{"sh", "/entry.sh", "python"}, Strings{"bash", "-c", std::string(bytes)}}) {
        find_starts({.command = command}, tree, Environment({"PATH=/bin"}), {}, Descriptions::built_in().launchers());
    }
}

void fuzz_python(std::string_view bytes) {
    LayerFacts layer;
    for (const char* path : {"/app/main.py", "/app/a/__init__.py", "/app/a/b.py"}) {
        layer.entries.push_back(
            {.path = path, .size = bytes.size(), .body = standard_keep_rules().body_of(path, bytes, bytes.size())});
    }
    layer.entries.push_back(entry_with("/app/c.py", {.outline = std::string(bytes)}));  // as from a damaged cache
    FileTree tree;
    tree.apply(layer);
    for (const char* script : {"main.py", "c.py"}) {
        follow_command(tree, Distributions(tree, {}), {.version = {3, 11}}, {"python", script}, {}, "/app", {});
    }
}

// Compose files are left out, since they name other files of this machine.
void fuzz_manifest(std::string_view bytes) {
    kubernetes_containers(Yaml::parse(bytes, "manifest"));
    interpolate(bytes, Environment({"A=a"}), {});
}

void fuzz_cache_entry(std::string_view bytes) { resolve_each_file(unpack_facts(bytes)); }

void fuzz_layer(std::string_view bytes) {
    MemoryReader stored{std::string(bytes)};
    resolve_each_file(read_layer(stored, {.keep = &standard_keep_rules()}).facts);
}

template <auto ReadPackage>
void fuzz_package(std::string_view bytes) {
    MemoryReader stored{std::string(bytes)};
    ArchiveStream archive(stored, [](std::uint64_t) {});
    PackageHints hints;
    resolve_each_file(ReadPackage(archive, standard_keep_rules(), hints));
}

WheelPlatform common_platform() { return {.python = {3, 11}, .glibc = {2, 36}}; }

void fuzz_requirements(std::string_view bytes) {
    for (const std::string& line : requirement_lines(bytes)) {
        const Requirement wanted = Requirement::parse(line);
        common_platform().holds(wanted.marker, wanted.extras);
        common_platform().rank_of(wanted.location);
        specifier_accepts(wanted.specifier, "2.5.1+cu121");
    }
}

void fuzz_lock(std::string_view bytes) {
    // toml++ up to 3.4 marks a branch as unreachable that some other letters reach, which would end every run.
    if (std::ranges::any_of(bytes, [](unsigned char c) { return c > 127; })) return;
    const Json lock = parse_toml(bytes, "lock");
    (lock.has_member("lock-version") ? read_pylock : read_uv_lock)(lock, common_platform(), {.extras = {"*"}});
}

}  // namespace

const std::map<std::string, void (*)(std::string_view)>& fuzz_targets() {
    static const std::map<std::string, void (*)(std::string_view)> targets{{"elf", fuzz_elf},
                                                                           {"fatbin", fuzz_fat_binary},
                                                                           {"ld-cache", fuzz_ld_cache},
                                                                           {"dockerfile", fuzz_dockerfile},
                                                                           {"reference", fuzz_reference},
                                                                           {"metadata", fuzz_metadata},
                                                                           {"script", fuzz_script},
                                                                           {"python", fuzz_python},
                                                                           {"manifest", fuzz_manifest},
                                                                           {"wheel", fuzz_package<read_wheel>},
                                                                           {"deb", fuzz_package<read_deb>},
                                                                           {"requirements", fuzz_requirements},
                                                                           {"lock", fuzz_lock},
                                                                           {"cache-entry", fuzz_cache_entry},
                                                                           {"sif", fuzz_sif},
                                                                           {"layer", fuzz_layer}};
    return targets;
}

void run_fuzz_target(const std::string& name, std::string_view bytes) {
    try {
        fuzz_targets().at(name)(bytes);
    } catch (const Error&) {
        return;
    }
}

}  // namespace imgcheck
