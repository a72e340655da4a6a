#include "binary/elf_stream.hpp"
#include "unit/fixtures.hpp"

using namespace imgcheck;
using namespace imgcheck::fixtures;

namespace {

ElfFacts streamed(std::string_view bytes, std::size_t chunk) {
    ElfStream stream(bytes.size(), bytes.substr(0, ElfStream::start_size), true);
    for (std::size_t at = ElfStream::start_size; at < bytes.size(); at += chunk) stream.feed(bytes.substr(at, chunk));
    return stream.finish().facts;
}

}  // namespace

TEST_CASE("the dynamic section of a real library is read") {
    const std::string library = compiled(
        "int puts(const char*); int extra(void) __attribute__((weak)); int hello(void) { return puts(\"x\") + extra(); "
        "}",
        {"-Wl,-soname,libhello.so.1,-rpath,$ORIGIN/x,--disable-new-dtags"});
    const ElfFacts facts = streamed(library, 100);
    CHECK(facts.soname == "libhello.so.1");
    CHECK(facts.rpath == "$ORIGIN/x");
    CHECK_FALSE(facts.runpath);
    CHECK(facts.needed == Strings{"libc.so.6"});
    CHECK(facts.defines(Symbol("hello")));
    CHECK_FALSE(facts.defines(Symbol("puts")));
    REQUIRE(facts.imports.size() == 1);
    CHECK(facts.symbol_of(facts.imports[0]).name == "puts");
    CHECK(facts.symbol_of(facts.imports[0]).version.starts_with("GLIBC_"));
}

TEST_CASE("device code is the same however the file is cut into chunks") {
    const std::vector<DeviceCode> targets{{false, 80}, {false, 90, 'a'}, {true, 90, 0, 84}};
    const std::string library = compiled(in_section(".nv_fatbin", fat_binary(targets)));
    for (const std::size_t chunk : {1, 7, 64, 4096}) CHECK(streamed(library, chunk).device_code == targets);
    CHECK(streamed(compiled(in_section(".rodata", fat_binary(targets))), 64).device_code.empty());
}

TEST_CASE("the start of a file is kept across a hash table, and not across code") {
    const auto library_behind = [](const std::string& filler) {
        return compiled(R"(asm(".section .note.filler,\"a\",@note\n)" + filler + R"(\n.data\n.zero 200000"); int x;)",
                        {"-Wl,-soname,libx.so"});
    };
    const std::string names = R"(.fill 7000000,1,0x61\n)";
    const std::string hashes = R"(.fill 1800000,1,0x81\n)";
    CHECK(streamed(library_behind(names + hashes + names), 1 << 17).soname == "libx.so");
    CHECK(streamed(library_behind(R"(.fill 15000000,1,0x81\n)"), 1 << 17).unread != "");
}

TEST_CASE("a truncated library is a defect and not an exception") {
    const std::string library = compiled("int x;");
    for (const std::size_t size : {10, 100, 5000}) {
        CHECK_FALSE(streamed(std::string_view(library).substr(0, size), 64).defect.empty());
    }
}
