#include "cuda/gpus.hpp"

#include <algorithm>

#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

struct GpuFamily {
    int capability;
    const char* brand;
    /// Patterns, with the commonest spelled out so that they can be suggested.
    const char* names;
};

// The first that matches wins.
const std::vector<GpuFamily> gpu_families{
    {30, "geforce", "GTX 680,GTX 6[5-9]0*,GTX 7[67]0*"},
    {35, "tesla", "K40,K20*,K40*"},
    {35, "geforce", "GTX 780*,GTX TITAN"},
    {37, "tesla", "K80"},
    {50, "geforce", "GTX 750*"},
    {52, "geforce", "GTX 980,GTX 9[5-8]0*,GTX TITAN X"},
    {52, "tesla", "M60,M40,M4"},
    {53, "", "Jetson Nano"},
    {60, "tesla", "P100,P100*"},
    {61, "geforce", "GTX 1050,GTX 1080,GTX 10[5-8]0*,GT 1030,TITAN X*"},
    {61, "tesla", "P40,P4"},
    {61, "quadro", "P[1-6]000"},
    {70, "tesla", "V100,V100*"},
    {70, "titan", "TITAN V"},
    {72, "", "*Xavier*"},
    {75, "tesla", "T4,T4G"},
    {75, "geforce", "RTX 2080,RTX 20[6-8]0*,GTX 16[3-6]0*,TITAN RTX"},
    {80, "nvidia", "A100,A100*,A800*,A30"},
    {86, "nvidia", "A10,A10G,A40,A16,A2"},
    {86, "nvidiartx", "RTX A6000,RTX A[1-6][05]00*,A[2-6][05]00"},
    {86, "geforce", "RTX 3090,RTX 30[5-9]0*"},
    {87, "", "Jetson Orin,*Orin*"},
    {89, "nvidia", "L4,L40,L40S,L20"},
    {89, "nvidiartx", "RTX [2-6][05]00 Ada*"},
    {89, "geforce", "RTX 4090,RTX 40[5-9]0*"},
    {75, "quadrortx", "RTX [4-8]000"},
    {90, "nvidia", "H100,H200,GH200,H100*,H200*,H800*,H20,GH200*"},
    {100, "nvidia", "B200,B100,GB200,B200*,GB200*"},
    {103, "nvidia", "B300,GB300,B300*,GB300*"},
    {110, "", "Jetson Thor,*Thor*"},
    {120, "geforce", "RTX 5090,RTX 50[5-9]0*"},
    {120, "nvidiartx", "RTX PRO 6000,RTX PRO [1-6]*"},
    {121, "nvidia", "GB10,DGX Spark"},
};

std::string gpu_key(std::string_view name) {
    std::string key = lowercase(name);
    for (const char* noise : {"nvidia", "geforce", "tesla", "quadro", " ", "_"}) key = replace_all(key, noise, "");
    return key;
}

bool is_tegra(int capability) { return contains(std::initializer_list<int>{53, 62, 72, 87, 101}, capability); }

bool runs_on(const DeviceCode& code, int capability) {
    const bool is_later_minor = capability / 10 == code.arch / 10 && capability >= code.arch;
    if (code.suffix == 'a') return capability == code.arch;
    if (code.suffix == 'f') return is_later_minor;
    if (code.is_ptx) return capability >= code.arch;
    return capability == code.arch || (is_later_minor && !is_tegra(capability) && !is_tegra(code.arch));
}

}  // namespace

std::string Gpu::title() const { return name.starts_with("sm_") ? name : fmt::format("{} (sm_{})", name, capability); }

Gpu parse_gpu(std::string_view text) {
    const std::string key = replace_all(gpu_key(text), "-", "");
    const std::string digits = replace_all(
        trim(replace_all(replace_all(key, "sm", ""), "compute", ""), key.starts_with("sm") ? "af" : ""), ".", "");
    if (const auto number = parse_number(digits); number && *number >= 20 && *number < 300) {
        return {fmt::format("sm_{}", *number), static_cast<int>(*number)};
    }
    Strings known;
    for (const GpuFamily& family : gpu_families) {
        for (const std::string& pattern : split(family.names, ",")) {
            if (matches(gpu_key(pattern), key)) return {std::string(trim(text)), family.capability, family.brand};
            if (!has(pattern, "*") && !has(pattern, "[")) known.push_back(pattern);
        }
    }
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

Coverage coverage_of(const std::vector<DeviceCode>& code, int capability) {
    Coverage coverage;
    for (const DeviceCode& one : code) {
        if (!runs_on(one, capability)) continue;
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
        {75, {10, 0}},  {80, {11, 0}},  {86, {11, 1}},  {87, {11, 4}},  {90, {11, 8}},
        {101, {12, 8}}, {103, {12, 9}}, {110, {13, 0}}, {120, {12, 8}}, {121, {12, 9}}};
    if (capability < 75) return {9, 0};
    const auto* first = find_first(firsts, [&](const auto& entry) { return entry.first >= capability; });
    return first ? first->second : Version{13, 0};
}

int driver_that_drops(int capability) {
    if (capability < 50) return 495;
    return capability < 75 ? 590 : 0;
}

}  // namespace imgcheck
