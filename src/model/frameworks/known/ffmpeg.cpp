// FFmpeg links nothing of NVIDIA's. It opens the driver's video libraries once its command line names one of their
// codecs.
#include "frameworks/programs.hpp"
#include "frameworks/site_packages.hpp"

namespace imgcheck {

bool add_ffmpeg_codecs(const Strings& arguments, Program& program) {
    if (!base_name(arguments.front()).starts_with("ffmpeg")) return false;
    Strings libraries;
    for (std::size_t i = 1; i < arguments.size(); ++i) {
        const std::string& word = arguments[i];
        if (!is_variable_name(word)) continue;
        if (word.ends_with("_nvenc")) add_unique(libraries, "libnvidia-encode.so.1");
        if (word.ends_with("_cuvid") ||
            (arguments[i - 1] == "-hwaccel" && is_one_of(word, {"cuda", "nvdec", "cuvid"}))) {
            add_unique(libraries, "libnvcuvid.so.1");
        }
    }
    if (libraries.empty()) return false;
    program.open({cuda_driver}, Weight::gpu);
    for (const std::string& library : libraries) program.open({library}, Weight::gpu);
    return true;
}

}  // namespace imgcheck
