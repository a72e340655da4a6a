// A stand-in for libcuda.so.1. It is no driver: it runs the probe's kernel on the CPU, so that the control flow of the
// GPU stages can be tested. STAND_IN=CALL:ACTION makes one call return an error code, `crash`, `hang` or be `wrong`.
#include <cuda.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <string>

#include "stand_in_driver/cpu_grid.hpp"

namespace {

std::string action_for(const std::string& call) {
    const char* setting = std::getenv("STAND_IN");
    const std::string text = setting ? setting : "";
    return text.starts_with(call + ":") ? text.substr(call.size() + 1) : "";
}

CUresult answer(const char* call) {
    const std::string action = action_for(call);
    if (action == "crash") std::abort();
    if (action == "hang") pause();
    return static_cast<CUresult>(std::strtol(action.c_str(), nullptr, 10));
}

// NOLINTNEXTLINE(performance-no-int-to-ptr): device memory is host memory here
void* host_address(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the names are cuda.h's business
CUresult cuInit(unsigned) { return answer("cuInit"); }
CUresult cuCtxSetCurrent(CUcontext) { return CUDA_SUCCESS; }
CUresult cuCtxSynchronize() { return answer("cuCtxSynchronize"); }
CUresult cuDevicePrimaryCtxRetain(CUcontext*, CUdevice) { return answer("cuDevicePrimaryCtxRetain"); }

CUresult cuDriverGetVersion(int* version) {
    *version = 13000;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
    *count = 2;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* name, int length, CUdevice) {
    std::strncpy(name, "Stand-in GPU", static_cast<std::size_t>(length));
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
    *value = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9 : 0;
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc_v2(CUdeviceptr* address, std::size_t size) {
    *address = reinterpret_cast<CUdeviceptr>(std::malloc(size));
    return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void* from, std::size_t size) {
    std::memcpy(host_address(to), from, size);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoH_v2(void* to, CUdeviceptr from, std::size_t size) {
    std::memcpy(to, host_address(from), size);
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule*, const void* image) {
    const auto* text = static_cast<const char*>(image);
    const bool is_code = std::strstr(text, ".entry histogram") != nullptr || std::strncmp(text, "\177ELF", 4) == 0;
    return is_code ? answer("cuModuleLoadData") : CUDA_ERROR_INVALID_IMAGE;
}

CUresult cuModuleGetFunction(CUfunction*, CUmodule, const char* name) {
    return std::strcmp(name, "histogram") == 0 ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuLaunchKernel(CUfunction, unsigned blocks, unsigned, unsigned, unsigned threads, unsigned, unsigned, unsigned,
                        CUstream, void** parameters, void**) {
    auto* bins = *static_cast<unsigned**>(parameters[2]);
    cpu_grid::launch(blocks, threads, *static_cast<unsigned**>(parameters[0]), *static_cast<unsigned*>(parameters[1]),
                     bins);
    if (action_for("cuLaunchKernel") == "wrong") ++bins[7];
    return answer("cuLaunchKernel");
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
