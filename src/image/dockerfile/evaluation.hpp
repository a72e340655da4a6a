#pragma once

#include "dockerfile/build.hpp"

namespace imgcheck {

/// Starts a value that is not known, such as one of a base image that was not read. It cannot be written into a file.
constexpr const char* unknown_value = "\x01";

/// One pair of an ENV instruction, evaluated.
struct Binding {
    std::size_t instruction = 0;
    Assignment assignment;
    std::string value;
};

/// The variables and the user at each instruction of a build's target.
class Evaluation {
public:
    /// `base` has the variables of the base image.
    Evaluation(const Build& build, VariableLookup base);

    /// The ENV pairs in order.
    const std::vector<Binding>& bindings() const { return bindings_; }
    /// The values that those leave.
    const Variables& environment() const { return environment_; }
    /// The value in the finished image, which may be the base's.
    std::optional<std::string> in_image(const std::string& name) const;

    /// The names that an ENV or an ARG gives a value, sorted.
    Strings names() const;
    /// What the instruction at `position` sees, build arguments included.
    std::optional<std::string> seen_at(std::size_t position, const std::string& name) const;
    /// The same as a function, which lives no longer than this object.
    VariableLookup scope_at(std::size_t position) const;
    /// Whom that instruction runs as. Nothing while it is the base image's user.
    std::optional<std::string> user_at(std::size_t position) const;

private:
    /// By the position of the instruction that gave them.
    using Values = std::map<std::size_t, std::optional<std::string>>;

    void declare(const Build& build, std::size_t position, const Assignment& pair);

    VariableLookup base_;
    std::vector<Binding> bindings_;
    Variables environment_;
    std::map<std::string, Values> seen_;
    Values users_;
};

}  // namespace imgcheck
