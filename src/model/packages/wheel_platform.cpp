#include "packages/wheel_platform.hpp"

#include <map>

#include "packages/python_version.hpp"
#include "support/error.hpp"
#include "support/lists.hpp"
#include "support/prose.hpp"

namespace imgcheck {
namespace {

constexpr int any_system = 999;

std::optional<int> rank_of_system(const WheelPlatform& platform, const std::string& tag) {
    static const std::map<std::string, std::string> old_names{
        {"manylinux1", "manylinux_2_5"}, {"manylinux2010", "manylinux_2_12"}, {"manylinux2014", "manylinux_2_17"}};
    if (tag == "any") return any_system;
    if (!tag.ends_with("_" + platform.machine)) return std::nullopt;
    std::string system = tag.substr(0, tag.size() - platform.machine.size() - 1);
    if (old_names.contains(system)) system = old_names.at(system);
    if (system == "linux") return any_system - 1;
    const Version libc = Version::parse(replace_all(after(system, "_"), "_", "."));
    const bool fits =
        platform.glibc ? system.starts_with("manylinux_") && libc <= platform.glibc : system.starts_with("musllinux_");
    return fits && libc.minor() < 500 ? std::optional(500 - libc.minor()) : std::nullopt;
}

std::optional<int> rank_of_python(const WheelPlatform& platform, const std::string& python, const std::string& abi) {
    const std::string own = fmt::format("cp3{}", platform.python.minor());
    const int age =
        platform.python.minor() - Version::parse(python.substr(std::min<std::size_t>(3, python.size()))).major();
    if (python == own && (abi == own + (platform.is_free_threaded ? "t" : "") || abi == own + "m")) return 0;
    if (python == own && abi == "none") return 2;
    if (abi == (platform.is_free_threaded ? "abi3t" : "abi3") && python.starts_with("cp3") && age >= 0) {
        return age == 0 ? 1 : 2 + age;
    }
    if (abi != "none" || !python.starts_with("py3") || age < 0) return std::nullopt;
    return python == "py3" ? 101 : 100 + 2 * age;
}

class MarkerReader {
public:
    MarkerReader(const WheelPlatform& platform, std::string_view text, const Strings& extras)
        : platform_(platform), whole_(text), rest_(text), extras_(extras) {}

    bool read() {
        const bool holds = either(0);
        if (!trim(rest_).empty()) refuse();
        return holds;
    }

private:
    [[noreturn]] void refuse() const { fail("the marker `{}` is malformed", shortened(whole_, 80)); }

    bool take(std::string_view token) {
        rest_ = trim(rest_);
        if (!rest_.starts_with(token)) return false;
        rest_.remove_prefix(token.size());
        return true;
    }

    bool either(int depth) {
        if (depth > 100) refuse();
        bool holds = false;
        do {
            bool all = true;
            do {
                all = term(depth) && all;
            } while (take("and"));
            holds = holds || all;
        } while (take("or"));
        return holds;
    }

    bool term(int depth) {
        if (take("(")) {
            const bool holds = either(depth + 1);
            if (!take(")")) refuse();
            return holds;
        }
        is_about_extras_ = false;
        const std::string left = operand();
        const std::string sign = comparison();
        const std::string right = operand();
        if (is_about_extras_) {
            const auto is_it = [&](const std::string& extra) {
                return project_name(extra) == project_name(left + right);
            };
            return std::ranges::any_of(extras_, is_it) == is_one_of(sign, {"==", "in"});
        }
        if (sign == "in" || sign == "not") return has(right, left) == (sign == "in");
        if (PythonVersion::parse(left) && PythonVersion::parse(before(right, ".*"))) {
            return specifier_accepts(sign + right, left);
        }
        if (left == right) return has(sign, "=") && sign != "!=";
        return sign == "!=" || sign.starts_with(left < right ? '<' : '>');
    }

    std::string comparison() {
        for (const std::string sign : {"===", "==", "!=", "~=", "<=", ">=", "<", ">", "in", "not"}) {
            if (take(sign) && (sign != "not" || take("in"))) return sign;
        }
        refuse();
    }

    std::string operand() {
        for (const char* quote : {"\"", "'"}) {
            if (!take(quote)) continue;
            if (!has(rest_, quote)) refuse();
            std::string text(before(rest_, quote));
            rest_ = after(rest_, quote);
            return text;
        }
        const std::string_view name = rest_.substr(0, rest_.find_first_not_of("abcdefghijklmnopqrstuvwxyz_."));
        rest_.remove_prefix(name.size());
        return value_of(replace_all(name, ".", "_"));
    }

    std::string value_of(const std::string& name) {
        static const std::map<std::string, std::string> fixed{{"os_name", "posix"},
                                                              {"sys_platform", "linux"},
                                                              {"platform_system", "Linux"},
                                                              {"platform_release", ""},
                                                              {"platform_version", ""},
                                                              {"implementation_name", "cpython"},
                                                              {"python_implementation", "CPython"},
                                                              {"platform_python_implementation", "CPython"}};
        if (fixed.contains(name)) return fixed.at(name);
        if (name == "platform_machine") return platform_.machine;
        if (name == "python_version") return platform_.python.first(2).text();
        if (name == "python_full_version" || name == "implementation_version") return platform_.full_python();
        if (!is_one_of(name, {"extra", "extras", "dependency_groups"})) refuse();
        is_about_extras_ = true;
        return {};
    }

    const WheelPlatform& platform_;
    std::string_view whole_;
    std::string_view rest_;
    const Strings& extras_;
    bool is_about_extras_ = false;
};

}  // namespace

std::string WheelPlatform::full_python() const { return python.size() > 2 ? python.text() : python.text() + ".99"; }

std::string WheelPlatform::text() const {
    return fmt::format("CPython {}{} on {} with {}", python.first(2).text(), is_free_threaded ? "t" : "", machine,
                       glibc ? "glibc " + glibc.text() : "musl");
}

std::optional<int> WheelPlatform::rank_of(std::string_view wheel) const {
    const Strings parts = split(wheel.substr(0, wheel.rfind('.')), "-");
    if (parts.size() < 5) return std::nullopt;
    std::optional<int> best;
    for (const std::string& interpreter : words(parts[parts.size() - 3], ".")) {
        for (const std::string& abi : words(parts[parts.size() - 2], ".")) {
            for (const std::string& system : words(parts.back(), ".")) {
                const std::optional<int> major = rank_of_python(*this, interpreter, abi);
                const std::optional<int> minor = rank_of_system(*this, system);
                if (!major || !minor || (minor == any_system && abi != "none")) continue;
                const int rank = ((minor == any_system ? 1000 : 0) + *major) * 1000 + *minor;
                best = std::min(best.value_or(rank), rank);
            }
        }
    }
    return best;
}

bool WheelPlatform::holds(std::string_view marker, const Strings& extras) const {
    return trim(marker).empty() || MarkerReader(*this, marker, extras).read();
}

}  // namespace imgcheck
