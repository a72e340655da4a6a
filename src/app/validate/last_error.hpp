#pragma once

#include "support/environment.hpp"

namespace imgcheck {

/// What a program said as it died.
struct LastError {
    /// The error itself, on one line. Empty if it said nothing.
    std::string quote;
    /// The class of a Python exception, without its module.
    std::string exception;
    /// The exceptions that led to it.
    std::string causes;
    /// The files and source lines at the end of its traceback.
    Strings files;
    std::string code;

    /// Lines in which one process only passes on that another has died are passed over.
    static LastError in(std::string_view output);
};

/// The text with `***` for each value that may be a credential, among these variables and this command's words.
std::string without_secrets(std::string text, const Environment& environment, const Strings& command);

}  // namespace imgcheck
