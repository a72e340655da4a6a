#include <filesystem>

#include "fuzz/targets.hpp"
#include "layer/facts_codec.hpp"
#include "layer/layer_reader.hpp"
#include "unit/fixtures.hpp"

using namespace imgcheck;
using namespace imgcheck::fixtures;

namespace {

/// What `packer` writes to the file `out`, in a folder with these files.
std::string packed(const std::string& packer, const std::map<std::string, std::string>& files) {
    const TemporaryDirectory folder;
    for (const auto& [name, bytes] : files) write_file(folder.path() + "/" + name, bytes);
    const ProcessResult result = run_process({{"sh", "-c", "cd \"$0\" && " + packer, folder.path()}});
    REQUIRE_MESSAGE(result.succeeded(), result.errors);
    return read_file(folder.path() + "/out");
}

/// The binary seeds are made here by the real tools. The others, and the inputs that once failed, are files.
std::multimap<std::string, std::string> fuzz_seeds() {
    const std::string code = fat_binary({{false, 80}, {true, 90, 0, 84}});
    const std::string library = compiled(
        in_section(".nv_fatbin", code) + "int puts(const char*); int f(void) { return puts(\"libcublas.so.12\"); }",
        {"-s", "-Wl,-soname,libc.so.6,-rpath,$ORIGIN,--default-symver,-z,noseparate-code"});
    const std::string tar = tar_of({{"lib/libc.so.6", library}, {"etc/ld.so.conf", "/lib\n"}, {"lib/.wh.old", ""}});
    const std::string wheel = packed("python3 -m zipfile -c out *", {{"a.so", library}, {"a.py", "import os\n"}});
    const std::string control = tar_of({{"postinst", "update-alternatives --install /lib/a a /lib/libc.so.6 1\n"}});
    const std::string deb = packed("ar rc out *", {{"control.tar", control}, {"data.tar", tar}});
    MemoryReader layer(tar);
    std::multimap<std::string, std::string> seeds{{"elf", library},
                                                  {"fatbin", code + code},
                                                  {"layer", tar},
                                                  {"layer", gzip(tar)},
                                                  {"wheel", wheel},
                                                  {"deb", deb},
                                                  {"ld-cache", read_file("/etc/ld.so.cache")},
                                                  {"cache-entry", pack_facts(read_layer(layer).facts)}};
    for (const auto& item : std::filesystem::recursive_directory_iterator(FUZZ_SEEDS)) {
        if (item.is_regular_file()) seeds.emplace(item.path().parent_path().filename(), read_file(item.path()));
    }
    return seeds;
}

}  // namespace

TEST_CASE("the fuzz seeds replay, whole and cut short") {
    const auto seeds = fuzz_seeds();
    for (const auto& [name, target] : fuzz_targets()) CHECK_MESSAGE(seeds.contains(name), name);
    // ci/fuzz.sh starts from these.
    const std::string corpus = Environment::of_this_process().get("FUZZ_CORPUS");
    for (int number = 0; const auto& [name, bytes] : seeds) {
        if (!corpus.empty()) make_directories(fmt::format("{}/{}", corpus, name));
        if (!corpus.empty()) write_file(fmt::format("{}/{}/seed-{}", corpus, name, number++), bytes);
        for (std::size_t parts = 1; parts <= 16; ++parts) {
            CHECK_NOTHROW(run_fuzz_target(name, std::string_view(bytes).substr(0, bytes.size() * parts / 16)));
        }
    }
}
