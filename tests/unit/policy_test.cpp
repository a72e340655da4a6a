#include "scan/policy.hpp"

#include "rules/grade.hpp"
#include "unit/fixtures.hpp"

using namespace imgcheck;

TEST_CASE("an ignore can be limited to a package") {
    const auto is_ignored = [](const std::string& pattern, const std::string& package) {
        const Policy policy = Policy::parse(
            fmt::format("[[ignore]]\nrule = 'missing-library'\nreason = 'unused'\npackage = '{}'", pattern), "policy");
        return grade({.rule = "missing-library", .package = package}, policy.settings_for("app:1").overrides)
            .ignored_because.has_value();
    };
    CHECK(is_ignored("flash-attn", "Flash_Attn"));
    CHECK(is_ignored("opencv*", "opencv-python"));
    CHECK(!is_ignored("torch", "torchaudio"));
    CHECK(!is_ignored("*", ""));
}
