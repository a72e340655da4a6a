#include "cuda/gpus.hpp"

#include <algorithm>

#include "cuda/driver.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

struct GpuFamily {
    int capability;
    const char* brand;
    /// Patterns for the start of a name, with the commonest spelled out so that they can be suggested.
    const char* names;
};

// The first that matches wins.
const std::vector<GpuFamily> gpu_families{
    {30, "geforce", "GTX 680,GTX 6[5-9]0,GTX 7[67]0"},
    {30, "tesla", "K10"},
    {30, "quadro", "K[46]00,K420,K[245]000,K4200,K5200M,K6000M"},
    {35, "tesla", "K40,K20"},
    {35, "quadro", "K5200,K6000"},
    {37, "tesla", "K80"},
    {50, "geforce", "GTX 750,GTX 9[56]0M,MX130"},
    {50, "tesla", "M10"},
    {50, "quadro", "K620,K[12]200,M[245]000M"},
    {52, "geforce", "GTX 980,GTX 9[5-8]0,GTX TITAN X"},
    {35, "geforce", "GTX 780,GTX TITAN"},
    {52, "tesla", "M60,M40,M4,M6"},
    {52, "quadro", "M[2456]000"},
    {53, "", "Jetson Nano,Jetson TX1"},
    {60, "tesla", "P100"},
    {60, "quadro", "GP100"},
    {61, "geforce", "GTX 1050,GTX 1080,GTX 10[5-8]0,GT 1030,TITAN X,MX[123][35]0"},
    {61, "tesla", "P40,P4,P6"},
    {61, "quadro", "P1000,P[1-6][02]00,P[456][02]0"},
    {62, "", "Jetson TX2"},
    {70, "tesla", "V100"},
    {70, "quadro", "GV100"},
    {70, "titan", "TITAN V"},
    {72, "", "*Xavier"},
    {75, "tesla", "T4,T4G"},
    {75, "geforce", "RTX 2080,RTX 20[6-8]0,GTX 16[3-6]0,TITAN RTX,MX[45]50,CMP [345]0HX"},
    {75, "nvidia", "T1000,T[12][02]00,T[456][05]0"},
    {80, "nvidia", "A100,A800,AX800,A30,PG50[69]"},
    {86, "nvidia", "A10,A10G,A40,A16,A2"},
    {86, "nvidiartx", "RTX A6000,RTX A[1-6][05]00,RTX A[45]00,A[2-6][05]00"},
    {89, "geforce", "RTX 3050 A"},
    {86, "geforce", "RTX 3090,RTX 30[5-9]0,RTX 2050,MX570,CMP [79]0HX"},
    {87, "", "Jetson Orin,*Orin"},
    {89, "nvidia", "L4,L40,L40S,L20,L2"},
    {89, "nvidiartx", "RTX *Ada"},
    {89, "geforce", "RTX 4090,RTX 40[5-9]0"},
    {90, "nvidia", "H100,H200,GH200,H800,H20"},
    {100, "nvidia", "B200,B100,GB200"},
    {103, "nvidia", "B300,GB300"},
    {110, "", "Jetson Thor,*Thor,Jetson T[45]000"},
    {120, "geforce", "RTX 5090,RTX 50[5-9]0"},
    {120, "nvidiartx", "RTX PRO 6000,RTX PRO [1-6][05]00,RTX PRO 500,RTX 6000D"},
    {75, "quadrortx", "RTX [3-8]000"},
    {121, "nvidia", "GB10,DGX Spark"},
};

Strings gpu_words(std::string_view name) {
    std::string text = lowercase(name);
    for (const char* noise : {"nvidia", "geforce", "tesla", "quadro", "grid"}) text = replace_all(text, noise, "");
    return words(text, " \t_-");
}

/// Each start of a name, without its spaces, that does not end within a number: the P1000 is no P100.
Strings starts_of(const Strings& name) {
    Strings starts;
    for (const std::string& word : name) {
        const std::string earlier = starts.empty() ? "" : starts.back();
        for (std::size_t end = 1; end <= word.size(); ++end) {
            if (end == word.size() || !is_digit(word[end])) starts.push_back(earlier + word.substr(0, end));
        }
    }
    return starts;
}

bool is_tegra(int capability) { return contains(std::initializer_list<int>{53, 62, 72, 87, 101}, capability); }

/// Grace's modules have the capabilities of cards that fit any machine, so only their names tell.
Gpu with_processor(Gpu gpu, std::string_view key) {
    gpu.needs_arm = gpu.is_jetson() || gpu.capability == 121 || matches_any({"gh200*", "gb[23]00*"}, key);
    return gpu;
}

bool runs_on(const DeviceCode& code, int capability, const Version& cuda) {
    // CUDA 13 renamed Thor's sm_101.
    const int arch = code.arch == 101 && capability == 110 ? 110 : code.arch;
    const bool is_later_minor = capability / 10 == arch / 10 && capability >= arch;
    if (code.suffix == 'a') return capability == arch;
    if (code.suffix == 'f') return is_later_minor;
    if (code.is_ptx) return capability >= arch;
    const bool takes_desktop_code = !is_tegra(capability) || (capability == 87 && cuda >= Version{13, 2});
    return capability == arch || (is_later_minor && takes_desktop_code && !is_tegra(arch));
}

}  // namespace

bool Gpu::is_jetson() const { return is_tegra(capability) || capability == 110; }

std::string Gpu::title() const { return name.starts_with("sm_") ? name : fmt::format("{} (sm_{})", name, capability); }

std::optional<Gpu> find_gpu(std::string_view text) {
    constexpr std::size_t longest_name = 100;
    const Strings name = gpu_words(text.substr(0, longest_name));
    const std::string key = join(name, "");
    const std::string digits = replace_all(
        trim(replace_all(replace_all(key, "sm", ""), "compute", ""), key.starts_with("sm") ? "af" : ""), ".", "");
    if (const auto number = parse_number(digits); number && *number >= 20 && *number < 300) {
        return with_processor({fmt::format("sm_{}", *number), static_cast<int>(*number)}, key);
    }
    const Strings starts = starts_of(name);
    for (const GpuFamily& family : gpu_families) {
        const Strings patterns = split(replace_all(lowercase(family.names), " ", ""), ",");
        if (std::ranges::any_of(starts, [&](const std::string& start) { return matches_any(patterns, start); })) {
            return with_processor({std::string(trim(text)), family.capability, family.brand}, key);
        }
    }
    return std::nullopt;
}

Gpu parse_gpu(std::string_view text) {
    if (std::optional<Gpu> gpu = find_gpu(text)) return std::move(*gpu);
    Strings known;
    for (const GpuFamily& family : gpu_families) append(known, split(family.names, ","));
    std::erase_if(known, [](const std::string& pattern) { return has(pattern, "*") || has(pattern, "["); });
    fail("unknown GPU `{}`: give a name such as H100, or a compute capability such as 9.0{}", text,
         suggestion(text, known));
}

const std::vector<Gpu>& gpu_generations() {
    static const std::vector<Gpu> generations{
        {"GTX 680", 30},  {"K40", 35},   {"K80", 37},   {"GTX 750", 50},   {"M60", 52},  {"P100", 60},
        {"GTX 1080", 61}, {"V100", 70},  {"T4", 75},    {"A100", 80},      {"A10", 86},  {"L4", 89},
        {"H100", 90},     {"B200", 100}, {"B300", 103}, {"RTX 5090", 120}, {"GB10", 121}};
    return generations;
}

Coverage coverage_of(const std::vector<DeviceCode>& code, int capability, const Version& cuda) {
    Coverage coverage;
    for (const DeviceCode& one : code) {
        if (!runs_on(one, capability, cuda)) continue;
        if (!one.is_ptx) return {true};
        coverage = {true, coverage.runs ? std::min<int>(coverage.ptx_version, one.ptx_version) : one.ptx_version};
    }
    return coverage;
}

int lowest_capability(int cuda_major) {
    if (cuda_major >= 13) return 75;
    if (cuda_major == 12) return 50;
    return cuda_major == 11 ? 35 : 30;
}

Version first_cuda_for(int capability) {
    static const std::vector<std::pair<int, Version>> firsts{
        {75, {10, 0}},  {80, {11, 0}},  {86, {11, 1}},  {87, {11, 4}},  {88, {13, 0}},  {90, {11, 8}},
        {101, {12, 8}}, {103, {12, 9}}, {107, {13, 4}}, {110, {13, 0}}, {120, {12, 8}}, {121, {12, 9}}};
    if (capability < 75) return {9, 0};
    const auto* first = find_first(firsts, [&](const auto& entry) { return entry.first >= capability; });
    return first ? first->second : Version{13, 0};
}

Version first_driver_for(int capability) {
    // A Jetson's driver comes with JetPack, and has numbers of its own.
    return capability < 75 || Gpu{.capability = capability}.is_jetson() ? Version()
                                                                        : paired_driver(first_cuda_for(capability));
}

int driver_that_drops(int capability) {
    if (capability < 50) return 495;
    return capability < 75 ? 590 : 0;
}

}  // namespace imgcheck
