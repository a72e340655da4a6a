#include <random>

#include "layer/directory_reader.hpp"
#include "layer/facts_codec.hpp"
#include "layer/text_batches.hpp"
#include "python/import_graph.hpp"
#include "python/python_text.hpp"
#include "source/image.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"
#include "support/sha256.hpp"
#include "unit/fixtures.hpp"

using namespace imgcheck;
using namespace imgcheck::fixtures;

namespace {

const KeepRules settings_only({{{"*.conf"}, small_text, verbatim}}, {});

}  // namespace

TEST_CASE("the layer pipeline reads plain tar and gzip of many members alike") {
    std::mt19937 random(1);
    std::string noise(3 << 20, '\0');
    for (char& c : noise) c = static_cast<char>(random());
    const std::string tar = tar_of({{"a/noise", noise}, {"b/libx.so", compiled("int x;", {"-Wl,-soname,libx.so.1"})}});
    std::string members;
    for (std::size_t at = 0; at < tar.size(); at += 100'001) members += gzip(std::string_view(tar).substr(at, 100'001));
    for (const std::string& stored : {tar, gzip(tar), members}) {
        MemoryReader reader(stored);
        const LayerPass pass = read_layer(reader, {.wants_diff_id = true});
        CHECK(pass.failure == "");
        CHECK(pass.digest == sha256_digest(stored));
        CHECK(pass.diff_id == sha256_digest(tar));
        REQUIRE(pass.facts.entries.size() == 2);
        CHECK(pass.facts.entries[1].body->elf.value_or(ElfFacts()).soname == "libx.so.1");
    }
    MemoryReader truncated(members.substr(0, members.size() - 100));
    CHECK(has(read_layer(truncated).failure, "truncated"));
}

TEST_CASE("a layer reads alike whenever its threads start") {
    std::mt19937 random(2);
    std::string noise(3 << 20, '\0');
    for (char& c : noise) c = static_cast<char>(random());
    const std::string tar = tar_of({{"a/noise", noise}, {"b/ld.so.conf", "/opt/lib\n"}});
    std::string stored;
    SUBCASE("gzip") { stored = gzip(tar); }
    SUBCASE("plain") { stored = tar; }
    for (const int patience : {0, 1, 5, 1'000'000}) {
        std::atomic<int> asked = 0;
        const PassOptions options{
            .keep = &settings_only, .wants_diff_id = true, .has_spare_core = [&] { return asked++ >= patience; }};
        MemoryReader whole(stored);
        const LayerPass pass = read_layer(whole, options);
        CHECK(pass.digest == sha256_digest(stored));
        CHECK(pass.diff_id == sha256_digest(tar));
        CHECK(pass.facts.entries.at(1).body->text == "/opt/lib\n");
        asked = 0;
        MemoryReader truncated(stored.substr(0, stored.size() / 2));
        CHECK(has(read_layer(truncated, options).failure, "truncated"));
    }
}

TEST_CASE("many layers are read at once, and come back from the cache in order") {
    struct Blobs : BlobStore {
        std::map<std::string, std::string> by_digest;
        std::unique_ptr<Reader> open(const Descriptor& blob) override {
            return std::make_unique<MemoryReader>(by_digest.at(blob.digest));
        }
    };
    ImageSource source;
    auto blobs = std::make_unique<Blobs>();
    for (std::size_t i = 0; i < 12; ++i) {
        const std::string stored =
            gzip(tar_of({{"last.conf", fmt::format("/{}\n", i)}, {"pad", std::string(i << 17, 'x')}}));
        source.layers.push_back({sha256_digest(stored), stored.size()});
        blobs->by_digest[sha256_digest(stored)] = stored;
    }
    Blobs& store = *blobs;
    source.blobs = std::move(blobs);
    const TemporaryDirectory folder;
    LayerCache cache(folder.path());
    CHECK(load_image(source, {.keep = &settings_only, .cache = &cache}).tree.text("/last.conf") == "/11\n");
    store.by_digest.clear();
    CHECK(load_image(source, {.keep = &settings_only, .cache = &cache}).tree.text("/last.conf") == "/11\n");
}

TEST_CASE("layers that are each within the limits cannot add up to more") {
    const LayerEntry heavy{.path = "/x",
                           .body = std::make_shared<FileBody>(FileBody{.text = std::string(1 << 20, 'x')})};
    Budget budget;
    for (int megabytes = 0; megabytes < 1016; ++megabytes) budget.spend(heavy);
    const std::string tar =
        tar_of({{"a.conf", "/" + std::string(200 << 10, 'x')}, {"b.conf", "/" + std::string(200 << 10, 'x')}});
    const auto failure = [&](Budget* shared) {
        MemoryReader reader(tar);
        return read_layer(reader, {.keep = &settings_only, .budget = shared}).failure;
    };
    CHECK(failure(&budget) == "");
    for (int layers = 0; layers < 25; ++layers) failure(&budget);
    CHECK(has(failure(&budget), "past the limit"));
    CHECK(failure(nullptr) == "");
}

TEST_CASE("a cache entry comes back whole, and any damage is noticed") {
    MemoryReader reader(tar_of({{"libx.so", compiled("int puts(const char*); int f(void) { return puts(\"\"); }")},
                                {"ld.so.conf", "/opt/lib\n"}}));
    const LayerPass pass = read_layer(reader, {.keep = &settings_only});
    const std::string entry = encode_facts(pass.facts, pass.digest);
    CHECK(pack_facts(decode_facts(entry, pass.digest)) == pack_facts(pass.facts));
    CHECK_THROWS_AS(decode_facts(entry, sha256_digest("another layer")), Error);
    for (std::size_t size = 0; size < entry.size(); size += 13) {
        CHECK_THROWS_AS(decode_facts(entry.substr(0, size), pass.digest), Error);
    }
    std::string flipped = entry;
    flipped.back() ^= 1;
    CHECK_THROWS_AS(decode_facts(flipped, pass.digest), Error);
}

TEST_CASE("the cache stays within its size however much one process stores") {
    const TemporaryDirectory folder;
    LayerCache cache(folder.path(), 4000);
    const auto facts = std::make_shared<const LayerFacts>(LayerFacts{{{.path = "/a"}}});
    for (int i = 0; i < 100; ++i) {
        cache.store(sha256_digest(std::to_string(i)), facts);
        REQUIRE(cache.usage().bytes <= 4000);
    }
    CHECK(cache.usage().bytes > 3000);
}

TEST_CASE("paths in a layer are folded") {
    for (const char* name : {"a/b", "./a/b", "/a//b", "a/./b", "../a/c/../b", "././a/b/."}) {
        MemoryReader reader(tar_of({{name, ""}}));
        CHECK(read_layer(reader).facts.entries.at(0).path == "/a/b");
    }
}

TEST_CASE("long paths reach a limit of their own") {
    const LayerEntry entry{.path = std::string(2048, 'p'), .link_target = std::string(2048, 't')};
    Budget budget;
    for (int kilobytes = 0; kilobytes < 384 << 10; kilobytes += 4) budget.spend(entry);
    CHECK_THROWS_WITH(budget.spend(entry), doctest::Contains("paths are past the limit"));
}

TEST_CASE("a far prefetcher runs ahead of a reader that lags, within bounds, and keeps the order") {
    struct Counting : Reader {
        std::atomic<std::size_t> chunks = 0;
        std::size_t read(std::span<char> buffer) override {
            std::ranges::fill(buffer, static_cast<char>(chunks++));
            return buffer.size();
        }
    };
    // Twice, since the first must give back what it borrowed.
    for (int round = 0; round < 2; ++round) {
        Counting source;
        Prefetcher prefetcher(source);
        prefetcher.lengthen_lead();
        prefetcher.peek();
        while (source.chunks < 100 && usable_memory() > 1 << 30) std::this_thread::yield();
        for (std::size_t i = 0; i < 300; ++i) {
            REQUIRE(prefetcher.next().back() == static_cast<char>(i));
            REQUIRE((source.chunks - i) * Prefetcher::chunk_size < 110 << 20);
        }
    }
}

TEST_CASE("an observer's failure reaches the reader and stays, on whichever thread it happens") {
    for (const auto& [has_thread, is_apart] : {std::pair(false, false), {true, false}, {true, true}}) {
        MemoryReader source(std::string(100 * Prefetcher::chunk_size, 'x'));
        int seen = 0;
        const auto observe = [&](std::string_view) {
            if (++seen == 40) throw Error("the observer failed");
        };
        Prefetcher prefetcher(source, [answer = has_thread] { return answer; }, observe);
        if (is_apart) prefetcher.observe_apart();
        CHECK_THROWS_WITH(prefetcher.drain(), "the observer failed");
        CHECK_THROWS_WITH(prefetcher.drain(), "the observer failed");
        CHECK(seen == 40);
    }
}

TEST_CASE("a reader may pass an observer that is apart, which still sees every byte before the end") {
    std::string bytes;
    for (char c = 0; c < 40; ++c) bytes.append(Prefetcher::chunk_size, c);
    bytes += "end";
    MemoryReader source(bytes);
    std::atomic<int> taken = 0;
    std::string observed;
    Prefetcher prefetcher(source, {}, [&](std::string_view chunk) {
        // The producer has only 16 chunks, so it cannot have come this far before the observer's thread took over.
        while (chunk[0] == 20 && taken < 30) std::this_thread::yield();
        observed += chunk;
    });
    std::string read(prefetcher.next());
    prefetcher.observe_apart();
    for (std::string_view chunk; !(chunk = prefetcher.next()).empty(); ++taken) read += chunk;
    CHECK((read == bytes));
    CHECK((observed == bytes));
}

TEST_CASE("texts get their own bodies and places, whichever thread reduces them") {
    const auto text_of = [](std::size_t i) { return fmt::format("{:4000}\n", i); };
    for (const bool has_spare_core : {false, true}) {
        LayerFacts facts;
        Budget budget;
        TextBatches texts(facts, settings_only, budget, [&] { return has_spare_core; });
        for (std::size_t i = 0; i < 1000; ++i) {
            texts.add({.path = fmt::format("/{}.conf", i), .size = text_of(i).size()}, text_of(i));
            facts.entries.push_back({.path = "/other"});
        }
        texts.finish();
        REQUIRE(facts.entries.size() == 2000);
        for (std::size_t i = 0; i < 1000; ++i) {
            REQUIRE(facts.entries[2 * i].path == fmt::format("/{}.conf", i));
            REQUIRE(facts.entries[2 * i].body->text == text_of(i));
            REQUIRE(facts.entries[2 * i + 1].path == "/other");
        }
    }
}

TEST_CASE("imports are the same whether sources are read ahead or all at first") {
    const KeepRules sources(python_text_kinds({}), {});
    const TemporaryDirectory root;
    constexpr std::size_t count = 300;
    make_directories(root.path() + "/app/p");
    write_file(root.path() + "/app/main.py", "import p.m0\n");
    for (std::size_t i = 0; i < count; ++i) {
        write_file(fmt::format("{}/app/p/m{}.py", root.path(), i),
                   fmt::format("from . import m{}\ndef later():\n    import p.m{}\n", 2 * i + 1, 2 * i + 2));
    }
    const auto imports = [&](bool reads_every_file) {
        FileTree tree;
        tree.apply(read_directory(root.path(), {.reads_every_file = reads_every_file}, sources).facts);
        const ImportGraph graph =
            follow_command(tree, Distributions(tree, {}), {.version = {3, 11}}, {"python", "main.py"}, {}, "/app", {});
        Strings names;
        for (const ImportedModule& module : graph.modules) {
            names.push_back(module.name + (module.is_certain ? "" : "?"));
        }
        return names;
    };
    const Strings read_ahead = imports(false);
    CHECK(read_ahead.size() == count + 1);
    CHECK(read_ahead == imports(true));
}
