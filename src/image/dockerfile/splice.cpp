#include "dockerfile/splice.hpp"

#include "support/error.hpp"

namespace imgcheck {
namespace {

std::string whole_lines(const Dockerfile& file, const Strings& new_lines) {
    std::string text;
    for (const std::string& line : new_lines) text.append(line).append(file.newline());
    return text;
}

std::string comments_in(const Dockerfile& file, std::string_view text) {
    Strings comments;
    for (const std::string_view line : lines(after(text, "\n"))) {
        if (trim(line).starts_with('#')) comments.emplace_back(line);
    }
    return whole_lines(file, comments);
}

}  // namespace

std::string splice(const Dockerfile& file, const Instruction& instruction, std::size_t begin, std::size_t end,
                   std::string_view text) {
    const std::vector<std::size_t>& offsets = instruction.offsets;
    // Text that is only added goes straight after the byte before it, and so stays on that byte's line.
    const std::size_t from = begin < end ? offsets.at(begin) : offsets.at(begin - 1) + 1;
    const std::size_t to = begin < end ? offsets.at(end - 1) + 1 : from;
    const bool empties_last_line = text.empty() && end == offsets.size() && begin > 0;
    const std::size_t start = empties_last_line ? offsets[begin - 1] + 1 : from;
    std::string source = file.source;
    const std::string comments = comments_in(file, std::string_view(source).substr(start, to - start));
    source.replace(start, to - start, text);
    return source.insert(instruction.begin, comments);
}

std::string insert_after(const Dockerfile& file, const Instruction& instruction, const Strings& new_lines) {
    std::string head = file.source.substr(0, instruction.end);
    if (instruction.is_open_ended) {
        head.erase(
            head.find(file.escape, instruction.offsets.empty() ? instruction.begin : instruction.offsets.back() + 1),
            1);
    }
    if (!head.ends_with('\n')) head += file.newline();
    return head + whole_lines(file, new_lines) + file.source.substr(instruction.end);
}

std::string replace_instruction(const Dockerfile& file, const Instruction& instruction, const Strings& new_lines) {
    const std::string_view old = file.text_of(instruction);
    return std::string(file.source)
        .replace(instruction.begin, old.size(), comments_in(file, old) + whole_lines(file, new_lines));
}

}  // namespace imgcheck
