#pragma once

#include "frameworks/descriptions.hpp"
#include "frameworks/python_command.hpp"

namespace imgcheck {

/// A workload that the user describes.
struct DeclaredWorkload {
    std::string name;
    std::string program;
    /// Libraries that it opens at run time.
    Strings opens;
};

/// An image and one way of starting it.
struct StartedImage {
    const Image& image;
    const FileTree& tree;
    const Inventory& inventory;
    const Start& start;
    const std::vector<PythonCommand>& python_commands;
    const Descriptions& descriptions;
};

/// The command, and every program that uses the GPU: those that the image is there to run first.
std::vector<Program> find_programs(const StartedImage& started, const std::vector<DeclaredWorkload>& declared);

std::vector<Program> find_native_programs(const StartedImage& started, bool has_python_framework);
Program native_program(const StartedImage& started, const std::string& path, const Environment& environment);
/// Adds the CUDA back ends that the program opens as plugins. False if the program has none.
bool add_ggml_backends(const StartedImage& started, Program& program);
/// Likewise for what FFmpeg opens when it is run with these arguments.
bool add_ffmpeg_codecs(const Strings& arguments, Program& program);
std::vector<Program> find_julia(const StartedImage& started);

}  // namespace imgcheck
