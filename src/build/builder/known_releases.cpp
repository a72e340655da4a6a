#include "builder/releases.hpp"

namespace imgcheck {

const std::vector<Release>& known_releases() {
    // clang-format off
    static const std::vector<Release> releases{
        {"torch", "PyTorch", "2.16.0", {13, 2}, "pip",
         "sm_75 sm_80 sm_86 sm_89 sm_90 sm_90a sm_100 sm_100a sm_103f sm_120 sm_120a sm_121a",
         {"torch==2.16.0"}, {"numpy==2.2.6"}},
        {"torch", "PyTorch", "2.8.0", {12, 8}, "pip",
         "sm_70 sm_75 sm_80 sm_86 sm_89 sm_90 sm_90a sm_100 sm_100a sm_120 sm_120a",
         {"torch==2.8.0"}, {"numpy==2.2.6"}},
        {"torch", "PyTorch", "2.5.1", {12, 4}, "pip", "sm_50 sm_60 sm_70 sm_75 sm_80 sm_86 sm_90 sm_90a",
         {"torch==2.5.1"}, {"numpy==2.2.6"}},
        {"torch", "PyTorch", "2.0.1", {11, 7}, "pip", "sm_37 sm_50 sm_60 sm_70 sm_75 sm_80 sm_86",
         {"torch==2.0.1", "numpy==1.26.4"}},

        {"jax", "JAX", "0.10.2", {13}, "pip", "", {"jax[cuda13]==0.10.2"}},
        {"jax", "JAX", "0.10.2", {12}, "pip", "", {"jax[cuda12]==0.10.2"}},
        {"jax", "JAX", "0.10.2", {12, 9}, "conda", "",
         {"jax=0.10.2", "jaxlib=0.10.2=cuda12*", "cuda-version=12.9"}, {"python=3.12"}},

        {"tensorflow", "TensorFlow", "2.22.0", {12, 5}, "pip", "sm_60 sm_70 sm_80 sm_89 sm_90 compute_90",
         {"tensorflow[and-cuda]==2.22.0"}},

        {"onnxruntime", "ONNX Runtime", "1.32.0", {13}, "pip", "sm_75 sm_80 sm_86 sm_89 sm_90a sm_120a",
         {"onnxruntime-gpu[cuda,cudnn]==1.32.0"}, {}, true},
        {"onnxruntime", "ONNX Runtime", "1.20.2", {12, 2}, "pip",
         "sm_52 sm_60 sm_61 sm_70 sm_75 sm_80 compute_52 compute_60 compute_61 compute_70 compute_75 compute_80",
         {"onnxruntime-gpu==1.20.2", "nvidia-cudnn-cu12==9.1.0.70"},
         {"nvidia-cublas-cu12==12.2.5.6", "nvidia-cuda-runtime-cu12==12.2.140", "nvidia-cuda-nvrtc-cu12==12.2.140",
          "nvidia-cufft-cu12==11.0.8.103", "nvidia-curand-cu12==10.3.3.141"}, true},

        {"cupy", "CuPy", "14.2.0", {13}, "pip", "", {"cupy-cuda13x[ctk]==14.2.0"}},
        {"cupy", "CuPy", "14.3.0", {12}, "pip", "", {"cupy-cuda12x[ctk]==14.3.0"}},

        {"mlx", "MLX", "0.30.6", {12, 9}, "pip", "sm_75 sm_80 sm_90a sm_100a sm_120a compute_120",
         {"mlx[cuda12]==0.30.6"}, {"nvidia-cuda-runtime-cu12==12.9.79"}},

        {"julia", "CUDA.jl", "5.9.0", {13, 0}, "julia"},
        {"julia", "CUDA.jl", "5.9.0", {12, 9}, "julia"},

        {"native", "the toolkit", "13.0.1", {13, 0}, "nvcc"},
        {"native", "the toolkit", "12.9.1", {12, 9}, "nvcc"},
        {"native", "the toolkit", "11.8.0", {11, 8}, "nvcc"},
    };
    // clang-format on
    return releases;
}

}  // namespace imgcheck
