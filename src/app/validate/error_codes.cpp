#include "validate/error_codes.hpp"

#include <array>

#include "support/error.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

struct KnownError {
    std::string_view library;
    int code;
    /// "host" or "image".
    std::string_view party;
    std::string_view cause;
};

constexpr auto known_errors = std::to_array<KnownError>({
    {"cuda", 2, "host", "the GPU is out of memory, which another process may hold"},
    {"cuda", 3, "host", "the driver cannot initialise; check the kernel module and /dev/nvidia-uvm"},
    {"cuda", 34, "image", "the link-time stub was loaded in place of the driver"},
    {"cuda", 35, "host", "the driver is too old for this CUDA; upgrade it, or use an image for an older CUDA"},
    {"cuda", 36, "host", "the call needs a newer driver"},
    {"cuda", 46, "host", "the GPU is busy or in exclusive mode"},
    {"cuda", 98, "image", "it has no such function for this GPU"},
    {"cuda", 100, "host", "there is no device; start the container with `--gpus all` or a CDI device"},
    {"cuda", 101, "host", "the device is gone"},
    {"cuda", 200, "image", "its device code is invalid"},
    {"cuda", 209, "image", "it has no kernel code for this GPU"},
    {"cuda", 218, "host", "the driver failed to compile PTX"},
    {"cuda", 221, "host", "the runtime did not add the driver's PTX compiler"},
    {"cuda", 222, "host", "the driver is too old to compile this PTX; upgrade it, or ship cubins for this GPU"},
    {"cuda", 223, "image", "CUDA_DISABLE_PTX_JIT forbids compiling PTX"},
    {"cuda", 304, "host", "a system call failed, often because of the container's security profile"},
    {"cuda", 802, "host", "the system is not ready; on an NVSwitch machine the fabric manager must run"},
    {"cuda", 803, "image",
     "its libcuda does not match the host's kernel driver; take any compat or copied driver off the path"},
    {"cuda", 804, "image", "its compat driver is used on a GPU that does not support forward compatibility"},
    {"cuda", 999, "host", "the driver failed for no stated reason; access to the device may have been lost"},
    {"cuBLAS", 1, "image", "cuBLAS cannot initialise; its CUDA may be newer than the driver, or mixed with another"},
    {"cuBLAS", 3, "host", "the GPU is out of memory"},
    {"cuBLAS", 7, "image", "cuBLAS rejects a valid call, as it does with another release's cuBLASLt"},
    {"cuBLAS", 8, "image", "this cuBLAS does not support the GPU"},
    {"cuDNN", 1, "image", "cuDNN cannot initialise; its CUDA may be newer than the driver"},
    {"cuDNN", 6, "image", "this cuDNN does not support the GPU"},
    {"cuDNN", 14, "image", "cuDNN's parts come from different releases"},
    {"cuDNN", 1001, "image", "cuDNN cannot initialise; its CUDA may be newer than the driver"},
    {"cuDNN", 1002, "image", "cuDNN's parts come from different releases"},
    {"cuDNN", 1008, "image", "cuDNN cannot load one of its parts"},
    {"cuDNN", 3007, "image", "this cuDNN does not support the GPU"},
    {"CUPTI", 15, "image", "this CUPTI does not work with the host's driver"},
    {"CUPTI", 33, "host", "this virtual GPU cannot be profiled"},
    {"CUPTI", 35, "host", "the driver allows only administrators to profile"},
    {"CUPTI", 40, "host", "profiling is turned off for this virtual GPU"},
    {"CUPTI", 41, "host", "a GPU in confidential computing mode cannot be profiled"},
    {"CUPTI", 42, "host", "a mining GPU cannot be profiled"},
    {"CUPTI", 43, "host", "this MIG instance cannot be profiled"},
    {"CUPTI", 44, "host", "GPUs in SLI cannot be profiled"},
    {"CUPTI", 45, "host", "this GPU cannot be profiled under WSL"},
});

const KnownError* known_error(std::string_view library, int code) {
    return find_first(known_errors, [&](const KnownError& one) { return one.library == library && one.code == code; });
}

}  // namespace

bool is_refusal_to_profile(int cupti_code) {
    const KnownError* known = known_error("CUPTI", cupti_code);
    return known && known->party == "host";
}

std::string explain_error(std::string_view library, int code, std::string_view call) {
    const KnownError* known = known_error(library, code);
    const std::string start = fmt::format("error {} in {}", code, call);
    return known ? fmt::format("{}: the {} is at fault: {}", start, known->party, known->cause) : start;
}

}  // namespace imgcheck
