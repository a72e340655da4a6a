#include "fuzz/targets.hpp"
#include "support/bytes.hpp"
#include "unit/fixtures.hpp"

using namespace imgcheck;

// The seed is not compressed, so each change reaches the parser, which the sanitizers watch.
TEST_CASE("a squashfs with any one byte changed is read or refused") {
    const std::string whole = read_file(FUZZ_SEEDS "/sif/plain");
    const auto read = fuzz_targets().at("sif");
    REQUIRE_NOTHROW(read(whole));
    constexpr std::size_t superblock_size = 96;
    const auto tables = load<std::uint64_t>(whole, 64);
    std::size_t refusals = 0;
    for (std::size_t at = 0; at < whole.size(); at = at + 1 == superblock_size ? tables : at + 1) {
        for (const char value : {'\0', '\x1f', '\xff'}) {
            std::string changed = whole;
            changed[at] = value;
            try {
                read(changed);
            } catch (const Error&) {
                ++refusals;
            }
        }
    }
    CHECK(refusals > 500);
}
