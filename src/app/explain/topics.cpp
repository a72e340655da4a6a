#include "explain/topics.hpp"

#include "support/lists.hpp"

namespace imgcheck {
namespace {

std::vector<Topic> apptainer_topics() {
    return {{"apptainer-host-libraries",
             Topic::Kind::host,
             "a library that Apptainer binds from the host needs a newer glibc than the image has",
             R"(
Besides the driver, `--nv` binds the host's libGL, libEGL, libGLdispatch and libOpenCL into /.singularity.d/libs, where
they come before the image's own. They were built for the host's glibc.

Use a base image that is no older than the host, or put the image's own library directory on LD_LIBRARY_PATH, as in
`--env LD_LIBRARY_PATH=/usr/lib/x86_64-linux-gnu`. Apptainer 1.5 does that itself if the image sets no such variable.
)",
             {"version * not found (required by /.singularity.d/libs/"}},
            {"apptainer-user-packages",
             Topic::Kind::host,
             "Python took a package from the home folder of the user",
             R"(
Apptainer mounts the caller's home, and Python searches its ~/.local before the image's packages. What was once installed
on the cluster with `pip install --user` then replaces the image's own release, and need not fit the rest. The
sign is a path beneath your own home in the traceback.

Set PYTHONNOUSERSITE=1 in the image or with `--env`, or install the image's packages into a virtual environment.
)",
             {}},
            {"driver-not-in-cache",
             Topic::Kind::host,
             "a program asks ldconfig for the driver, and the runtime has not told it",
             R"(
Apptainer and GKE do not rebuild ld.so.cache, so `ldconfig -p` does not list the driver. Early releases of Triton, which
`torch.compile` uses, look for it nowhere else. Running `ldconfig` does not help, since Apptainer's root is read-only.

Use a later Triton, which also searches LD_LIBRARY_PATH.
)",
             {"libcuda.so cannot found"},
             {"driver-unavailable"}}};
}

std::vector<Topic> launch_topics() {
    return {
        {"no-gpu-given",
         Topic::Kind::host,
         "the container was started without a GPU",
         R"(
An image holds neither the driver nor `nvidia-smi`. The container runtime adds them and the GPU's devices, but only if
it is asked to. `docker build` never asks, so a RUN step has no GPU either.

Start the container with `docker run --gpus all`, `podman run --device nvidia.com/gpu=all` or
`apptainer run --nv`, or give its pod a limit for `nvidia.com/gpu`. Do not copy a driver or a stub into the image. GKE and
Apptainer supply the driver in other ways than Docker does, so check an image that fails only there with `--runtime gke`
or `--runtime apptainer`.
)",
         {"Failed to infer device type",
          "No platform detected",
          "libcuda.so.1: cannot open shared object file",
          "libnvidia-ml.so.1: cannot open shared object file",
          "Found no NVIDIA driver on your system",
          "The NVIDIA Driver was not detected",
          "No CUDA GPUs are available",
          "no CUDA-capable device is detected",
          "CUDA_ERROR_NO_DEVICE",
          "cudaErrorNoDevice",
          "NVML Shared Library Not Found",
          "Can't initialize NVML",
          "nvidia-smi: command not found",
          "nvidia-smi: not found",
          "nvidia-smi\": executable file not found in $PATH",
          "Could not find cuda drivers on your machine",
          "torch.cuda.is_available() is False",
          "CUDA driver version is insufficient for CUDA runtime version",
          "No visible GPU devices",
          "Could not find any nv files on this host",
          "Could not find any nv libraries on this host"},
         {"driver-unavailable", "hidden-gpus", "nvidia-variable", "stub-driver", "baked-driver", "compat-driver",
          "cpu-build"}},
        {"container-toolkit",
         Topic::Kind::host,
         "the engine is not set up to hand out GPUs",
         R"(
Docker, Podman and containerd hand out GPUs through the NVIDIA Container Toolkit. These errors come before any program
of the image has started.

Install the toolkit on the host. For Docker, run `nvidia-ctk runtime configure --runtime=docker` and restart the daemon.
For Podman, run `nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml`, and do so again after each driver upgrade.
)",
         {"could not select device driver", "unknown or invalid runtime name: nvidia", "unresolvable CDI devices",
          "no runtime for \"nvidia\" is configured", "failed to discover GPU vendor from CDI",
          "nvidia-container-cli: initialization error: load library failed: libnvidia-ml.so.1",
          "invoking the NVIDIA Container Runtime Hook directly"}},
        {"container-hook",
         Topic::Kind::host,
         "NVIDIA's hook failed as it prepared the container",
         R"(
The hook runs on the host before any program of the image, so another image would fail in the same way. The end of its
message says which part of the host is at fault.

After `initialization error`, `detection error` or `rpc error`, the driver does not answer: run `nvidia-smi` on the
host, and turn on `nvidia-persistenced` if it is slow. WSL has no adapters under WSL 1, or without NVIDIA's driver for
Windows. A failure with cgroups or BPF under a rootless engine wants `no-cgroups = true` in
/etc/nvidia-container-runtime/config.toml, and `ldcache error` wants the right path of `ldconfig` there. An unknown device
is a GPU that was asked for and that this host lacks.
)",
         {"nvidia-container-cli*: initialization error", "nvidia-container-cli*: detection error",
          "nvidia-container-cli*: device error", "nvidia-container-cli*: container error",
          "nvidia-container-cli*: ldcache error", "nvidia-container-cli*: mount error: failed to add device rules",
          "WSL environment detected but no adapters were found", "nvidia-persistenced/socket: no such device"}},
    };
}

std::vector<Topic> host_topics() {
    return {
        {"host-driver",
         Topic::Kind::host,
         "the host's driver is not working",
         R"(
The driver's kernel module is not loaded, or it is of another version than the driver's libraries. That usually follows
an upgrade of the driver or the kernel with no reboot, or a suspend. On a machine with NVSwitch, CUDA also waits for
the `nvidia-fabricmanager` service, which must have the driver's version.

Run `nvidia-smi` on the host, outside any container. If it fails there too, reboot the host or reinstall its driver.
)",
         {"Driver/library version mismatch", "couldn't communicate with the NVIDIA driver", "driver not loaded",
          "CUDA unknown error", "CUDA_ERROR_UNKNOWN", "system not yet initialized", "CUDA_ERROR_SYSTEM_NOT_READY",
          "error 802", "error 999"},
         {"baked-driver", "compat-driver"}},
        {"illegal-instruction",
         Topic::Kind::host,
         "a program uses an instruction that the host's processor lacks",
         R"(
The signal SIGILL, or the exit status 132, comes from the processor and not from the GPU. A library was compiled for
AVX, AVX2 or AVX-512 and the host has none, or a virtual machine or an emulator hides them. Building with `-march=native`,
as llama.cpp does unless GGML_NATIVE is off, fits the image to the machine that built it.

Compare the flags in /proc/cpuinfo on both machines. Build for a fixed level, such as `-march=x86-64-v3`, or give the
virtual machine the host's processor type. `python -X faulthandler` shows which import dies.
)",
         {"Illegal instruction", "SIGILL", "exited with code 132", "exit code: 132", "exit code 132", "exit status 132",
          "Exited (132)", "non-zero code: 132"}},
        {"gpu-access-lost",
         Topic::Kind::host,
         "a running container has lost its GPUs",
         R"(
With systemd as the manager of control groups, `systemctl daemon-reload` on the host can take away the devices that
NVIDIA's hook gave to a container. Restarting the container brings them back.

To prevent it, hand out the GPUs through CDI, or also name each /dev/nvidia* device with `--device`.
)",
         {"Failed to initialize NVML: Unknown Error"}},
        {"gpu-unavailable",
         Topic::Kind::host,
         "the GPU is taken or faulty",
         R"(
Another process holds a GPU that is in exclusive mode, no node has a free GPU, or the hardware has reported a fault.

Run `nvidia-smi` on the host to see what uses the GPU, and look for `Xid` lines in the host's kernel log. In Kubernetes,
`kubectl describe node` shows whether the device plugin offers any GPU.
)",
         {"busy or unavailable", "uncorrectable ECC error", "GPU has fallen off the bus", "NVRM: Xid",
          "Insufficient nvidia.com/gpu"}},
        {"shared-memory",
         Topic::Kind::host,
         "the container's /dev/shm is too small",
         R"(
Docker gives a container 64 MB of shared memory. PyTorch's data loaders and NCCL need much more.

Start the container with `--shm-size 8g` or `--ipc host`. In Kubernetes, mount an `emptyDir` with `medium: Memory` at
/dev/shm.
)",
         {"insufficient shared memory (shm)", "out of shared memory", "Error while creating shared memory segment",
          "unable to write to file </torch_*"}},
    };
}

std::vector<Topic> toolkit_topics() {
    return {
        {"driver-at-link-time",
         Topic::Kind::build,
         "the linker cannot find the driver's library",
         R"(
`libcuda` belongs to the host's driver, which a build does not have. The toolkit has a stub to link against, in
/usr/local/cuda/lib64/stubs. The `devel` images and the package `cuda-driver-dev-X-Y` hold it.

Put that directory in LIBRARY_PATH, which only the linker reads, or pass it with `-L`. If the linker wants
`libcuda.so.1` for another library, pass `-Wl,--allow-shlib-undefined`. Keep the stubs out of LD_LIBRARY_PATH, where they
would hide the real driver. Triton links in this way as the program runs; on GKE, add /usr/local/nvidia/lib64 to
LIBRARY_PATH for it.
)",
         {"cannot find -lcuda", "cannot find -l:libcuda.so*", "unable to find library -lcuda",
          "cannot find -lnvidia-ml", "libcuda.so.1, needed by", "undefined reference to `cuInit'",
          "undefined reference to `cuMem*", "libcuda.so cannot found"}},
        {"no-toolkit",
         Topic::Kind::build,
         "a package compiles CUDA code where there is no toolkit",
         R"(
Compiling CUDA code takes `nvcc`, the toolkit's headers and its libraries. NVIDIA's `base` and `runtime` images have no
`nvcc` and no headers, and neither has a plain Python image. Setting CUDA_HOME does not help until they are there.

Install a prebuilt wheel if there is one. Otherwise compile in a stage that starts from a `devel` image of the same CUDA
major as the framework, and copy the result into the final stage. If a toolkit is installed elsewhere than
/usr/local/cuda, set CUDA_HOME to the directory that holds `bin/nvcc`.
)",
         {"CUDA_HOME environment variable is not set", "CUDA_HOME does not exist", "CUDA_HOME is not set",
          "nvcc: not found", "nvcc: command not found", "nvcc was not found", "No such file or directory: '*nvcc'",
          "No CMAKE_CUDA_COMPILER could be found", "Could not find nvcc", "CUDA Toolkit not found",
          "Could NOT find CUDA*", "cuda.h: No such file or directory", "cuda_runtime*.h: No such file or directory",
          "cudnn.h: No such file or directory", "cublas_v2.h: No such file or directory",
          "cusparse.h: No such file or directory", "cannot find -lcudart*", "cannot find -lcublas*",
          "cannot find -lcudnn"},
         {"missing-compile-tool"}},
    };
}

std::vector<Topic> build_topics() {
    return {
        {"unknown-architecture",
         Topic::Kind::build,
         "the compiler does not know the GPU architecture that it is given",
         R"(
Each toolkit compiles for a range of GPUs. `sm_86` needs CUDA 11.1, `sm_89` and `sm_90` need 11.8, and `sm_100` and
`sm_120` need 12.8. CUDA 12 dropped everything below `sm_50`, and CUDA 13 everything below `sm_75`.

Use a toolkit that knows the architecture, or take the architecture out of TORCH_CUDA_ARCH_LIST,
CMAKE_CUDA_ARCHITECTURES or the `-gencode` flags. `nvcc --list-gpu-arch` prints those that a toolkit knows.
)",
         {"Unsupported gpu architecture", "Unknown CUDA arch", "is not defined for option 'gpu-name'",
          "is not defined for option 'gpu-architecture'", "invalid value for --gpu-architecture"}},
        {"no-gpu-in-build",
         Topic::Kind::build,
         "a build asks which GPU it is for, and there is none",
         R"(
Unless it is told, a build compiles for the GPUs of the machine that it runs on. A RUN step sees none.

Name the architectures before the step, as in `ENV TORCH_CUDA_ARCH_LIST="8.0 9.0+PTX"` for PyTorch's extensions, or
`-DCMAKE_CUDA_ARCHITECTURES="80;90"` for CMake. Some packages also need `FORCE_CUDA=1`, or they build for the CPU alone.
)",
         {"arch_list[-1] += '+PTX'", "No CUDA runtime is found", "Cannot find valid GPU for '-arch=native'",
          "is set to \"native\", but no * was detected"}},
        {"host-compiler",
         Topic::Kind::build,
         "the C++ compiler is newer than the toolkit accepts",
         R"(
`nvcc` hands the code for the CPU to the system's compiler, and refuses one that is newer than it knows. The message
names the newest that it accepts.

Install that version and pass it with `-ccbin` or CUDAHOSTCXX, or use a newer toolkit.
)",
         {"unsupported GNU version", "unsupported clang version"}},
        {"wheel-index",
         Topic::Kind::build,
         "pip looks for a CUDA build of a wheel in an index that lacks it",
         R"(
PyPI holds no version with a suffix such as `+cu124`. Those builds are in the framework's own index, and each exists
only for some versions of Python and some architectures.

Give that index with `--index-url` or `--extra-index-url`, and check that it has the release for the image's Python.
)",
         {"No matching distribution found for *+cu*"}},
    };
}

std::vector<Topic> program_topics() {
    return {
        {"gpu-memory",
         Topic::Kind::program,
         "the GPU has too little free memory",
         R"(
The libraries have loaded and the GPU works, but the program wants more memory than is free. cuBLAS and cuDNN can also
fail to start for this reason, with a message that does not name it.

Use a smaller batch or model, and see with `nvidia-smi` what else uses the GPU. JAX and TensorFlow reserve most of the
memory as they start, unless XLA_PYTHON_CLIENT_PREALLOCATE=false or TF_FORCE_GPU_ALLOW_GROWTH=true is set.
)",
         {"CUDA out of memory", "CUDA error: out of memory", "CUDA_ERROR_OUT_OF_MEMORY", "cudaErrorMemoryAllocation",
          "RESOURCE_EXHAUSTED: Out of memory", "OOM when allocating tensor", "CUBLAS_STATUS_ALLOC_FAILED",
          "CUBLAS_STATUS_NOT_INITIALIZED", "CUDNN_STATUS_NOT_INITIALIZED", "CUDNN_STATUS_ALLOC_FAILED"}},
        {"kernel-fault",
         Topic::Kind::program,
         "a kernel failed as it ran",
         R"(
A kernel ran and did something wrong, most often with an index that is out of range. The error is reported by a later
call, so the traceback usually points at the wrong line.

Run with CUDA_LAUNCH_BLOCKING=1 to get the right line, or run the same input on the CPU.
)",
         {"device-side assert triggered", "an illegal memory access was encountered", "CUDA_ERROR_ILLEGAL_ADDRESS",
          "unspecified launch failure", "CUDA error: misaligned address"}},
        {"device-index",
         Topic::Kind::program,
         "the program asks for a GPU that the container does not have",
         R"(
A container numbers the GPUs that it is given from 0, whatever their numbers on the host. CUDA_VISIBLE_DEVICES
renumbers them once more.

Start no more processes than there are GPUs, and do not use the host's numbers inside the container.
)",
         {"invalid device ordinal", "Duplicate GPU detected"}},
        {"forked-process",
         Topic::Kind::program,
         "a process used CUDA and then forked",
         R"(
The child of a `fork` cannot use CUDA if its parent had already done so.

Start workers with the `spawn` method of `multiprocessing`, or keep the parent away from the GPU until they have started.
)",
         {"Cannot re-initialize CUDA in forked subprocess"}},
        {"nccl-failure",
         Topic::Kind::program,
         "NCCL failed and does not say why",
         R"(
These messages only pass on another failure, such as too little shared memory, the wrong network interface, or a rank
that has died.

Run again with NCCL_DEBUG=INFO, and give the whole log to `imgcheck explain -`.
)",
         {"ncclSystemError", "ncclUnhandledCudaError", "ncclInternalError", "unhandled system error"},
         {"mixed-cuda-majors", "wheel-conflict", "driver-too-old"}},
        {"tensorflow-noise",
         Topic::Kind::harmless,
         "TensorFlow prints this when nothing is wrong",
         R"(
TensorFlow prints these lines as it starts, also where the GPU works. The one about TensorRT matters only to a program
that converts models with TF-TRT.

To see whether the GPU is used, call `tf.config.list_physical_devices("GPU")`.
)",
         {"Unable to register cu* factory", "TF-TRT Warning: Could not find TensorRT",
          "successful NUMA node read from SysFS had negative value"}},
    };
}

}  // namespace

const std::vector<Topic>& all_topics() {
    static const std::vector<Topic> topics = [] {
        std::vector<Topic> all;
        for (const auto group :
             {launch_topics, apptainer_topics, host_topics, toolkit_topics, build_topics, program_topics}) {
            append(all, group());
        }
        return all;
    }();
    return topics;
}

}  // namespace imgcheck
