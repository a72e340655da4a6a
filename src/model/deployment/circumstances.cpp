#include "deployment/circumstances.hpp"

#include "support/error.hpp"

namespace imgcheck {

Unknowns Circumstances::unknowns() const {
    Unknowns all;
    for (const std::string& what : skipped) all.push_back({what});
    for (const auto& [name, variable] : unknown_variables) {
        all.push_back({.what = fmt::format("the value that {} gives {}", variable.source, name),
                       .effect = Unknown::Effect::adds,
                       .variables = {name},
                       .is_routine = true,
                       .unless = fmt::format("{} gives {} a value that mends it", variable.source, name),
                       .settled_by = fmt::format("give its value with `--env {}=…`", name)});
    }
    // Nobody mends a load by a preload from there.
    Strings spared = final_variables;
    spared.emplace_back("LD_PRELOAD");
    for (const auto& [source, prefix] : unread_variables) {
        all.push_back({.what = fmt::format("the variables that {} sets", source),
                       .effect = Unknown::Effect::adds,
                       .variables = {prefix + "*"},
                       .spared_variables = spared,
                       .is_routine = true,
                       .unless = source + " sets a variable that mends it",
                       .settled_by = "give that file too, even with its values blanked"});
    }
    return all;
}

}  // namespace imgcheck
