#include <cstdint>
#include <cstdlib>

#include "fuzz/targets.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    static const char* const name = std::getenv("FUZZ_TARGET");
    imgcheck::run_fuzz_target(name ? name : "elf", {reinterpret_cast<const char*>(data), size});
    return 0;
}
