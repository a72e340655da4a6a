#include "source/platform.hpp"

#include "support/error.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

#ifdef __aarch64__
constexpr const char* native_architecture = "arm64";
#else
constexpr const char* native_architecture = "amd64";
#endif

Platform normalised(std::string_view system, std::string_view architecture, std::string_view variant) {
    Platform platform{lowercase(system), lowercase(architecture), lowercase(variant)};
    if (is_one_of(platform.architecture, {"x86_64", "x86-64"})) platform.architecture = "amd64";
    if (platform.architecture == "aarch64") platform.architecture = "arm64";
    if (platform.architecture == "i386") platform.architecture = "386";
    if (!platform.variant.empty() && is_digit(platform.variant.front())) platform.variant.insert(0, "v");
    return platform;
}

/// 820 for v8.2, so that newer is greater. Nothing for a variant that is not a version.
std::optional<int> level_of(const Platform& platform) {
    if (platform.variant.empty()) {
        if (platform.architecture == "arm64") return 800;
        return platform.architecture == "arm" ? 700 : 100;
    }
    const std::optional<std::uint64_t> major = parse_number(before(after(platform.variant, "v"), "."));
    const std::uint64_t minor = parse_number(after(platform.variant, ".")).value_or(0);
    if (!major || *major > 99 || minor > 9) return std::nullopt;
    return static_cast<int>(*major * 100 + minor * 10);
}

}  // namespace

Platform Platform::parse(const std::string& text) {
    if (text.empty()) return {"linux", native_architecture};
    Strings parts = split(lowercase(text), "/");
    if (parts == Strings{"linux"}) parts.emplace_back(native_architecture);
    if (parts.size() == 1 || (parts.size() == 2 && matches("v[0-9]*", parts[1]))) parts.insert(parts.begin(), "linux");
    if (parts.size() > 3 || contains(parts, "") || has(text, ",")) {
        fail("`{}` is not one platform, such as linux/arm64 or linux/amd64/v3", text);
    }
    parts.resize(3);
    return normalised(parts[0], parts[1], parts[2]);
}

Platform Platform::of(const Json& described) {
    return normalised(described["os"].text(), described["architecture"].text(), described["variant"].text());
}

std::string Platform::text() const { return join(words(fmt::format("{} {} {}", system, architecture, variant)), "/"); }

std::optional<int> Platform::distance_to(const Platform& wanted) const {
    constexpr int newer = 100'000;
    constexpr int unknown = 1'000'000;
    if (!system.empty() && system != wanted.system) return std::nullopt;
    if (!is_known()) return unknown;
    if (architecture != wanted.architecture) return std::nullopt;
    if (variant == wanted.variant) return 0;
    const std::optional<int> own = level_of(*this);
    const std::optional<int> asked = level_of(wanted);
    if (own && asked && *own <= *asked) return *asked - *own;
    // Which of several newer variants a machine can run is not known, so they tie.
    return variant.empty() || wanted.variant.empty() ? std::optional(newer) : std::nullopt;
}

bool is_native_platform(const std::string& platform) {
    const Platform asked = Platform::parse(platform);
    return asked.system == "linux" && asked.architecture == native_architecture;
}

}  // namespace imgcheck
