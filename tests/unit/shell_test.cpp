#include "shell/shell.hpp"
#include "shell/script_text.hpp"
#include "support/shell.hpp"
#include "unit/script_maker.hpp"
#include "unit/trees.hpp"

using namespace imgcheck;
using namespace imgcheck::fixtures;

namespace {

/// A world in which nothing is known of any program. It remembers what `report` is given.
class Reporter final : public ShellContext {
public:
    using ShellContext::ShellContext;

    CallOutcome run_program(ProgramCall call) override {
        if (call.arguments.front() == "report") reported.assign(call.arguments.begin() + 1, call.arguments.end());
        return {{std::nullopt}, std::string(unknown_text)};
    }
    bool emulate(Shell& /*shell*/, const Strings& /*command*/) override { return false; }

    Strings reported;
};

Strings predicted_report(const std::string& script, bool is_bash) {
    const FileTree tree;
    Reporter world(tree);
    Shell shell(world, {}, {.is_dash = !is_bash});
    shell.run_text("N=A\n" + script);
    CHECK(world.skips == 0);
    return world.reported;
}

/// What each script reports when a real shell runs it.
std::vector<Strings> real_reports(const Strings& scripts, bool is_bash) {
    std::string all = "report() { printf '%s|' \"$@\"; }; ask() { return $1; }; N=A\n";
    for (const std::string& script : scripts) all += "(eval " + shell_quote(script) + "); echo\n";
    const std::string output = run_process({{is_bash ? "bash" : "dash"}, Environment(), all}).output;
    std::vector<Strings> reports;
    for (std::string_view line : lines(output)) reports.push_back(split(line.substr(0, line.rfind('|')), "|"));
    REQUIRE(reports.size() == scripts.size());
    return reports;
}

Strings seeded_scripts(bool is_bash, bool asks) {
    Strings scripts;
    for (unsigned seed = 0; seed < 300; ++seed) scripts.push_back(ScriptMaker(seed, is_bash, asks).script());
    return scripts;
}

}  // namespace

TEST_CASE("seeded scripts leave the values that dash and bash leave, also once printed") {
    for (const bool is_bash : {false, true}) {
        const Strings scripts = seeded_scripts(is_bash, false);
        const std::vector<Strings> real = real_reports(scripts, is_bash);
        for (std::size_t i = 0; i < scripts.size(); ++i) {
            CAPTURE(scripts[i]);
            CHECK(join(predicted_report(scripts[i], is_bash), "|") == join(real[i], "|"));
            CHECK(join(predicted_report(print_shell(parse_shell(scripts[i])), is_bash), "|") == join(real[i], "|"));
        }
    }
}

TEST_CASE("with unknown conditions and hidden words, whatever is called certain is what the shells give") {
    for (const bool is_bash : {false, true}) {
        const Strings scripts = seeded_scripts(is_bash, true);
        const std::vector<Strings> real = real_reports(scripts, is_bash);
        std::size_t certain = 0;
        for (std::size_t i = 0; i < scripts.size(); ++i) {
            CAPTURE(scripts[i]);
            const Strings values = predicted_report(reduce_shell_script(scripts[i], {}), is_bash);
            REQUIRE(values.size() == real[i].size());
            for (std::size_t at = 0; at < values.size(); ++at) {
                if (!is_known(values[at])) continue;
                ++certain;
                CHECK(values[at] == real[i][at]);
            }
        }
        CHECK(certain > scripts.size() * 3 / 2);
    }
}

TEST_CASE("the rarer forms are read as bash reads them") {
    const Strings scripts{
        "cat <<EOF >/dev/null; A=1\nA=2 )\nEOF\nreport $A",
        "cat <<-'E O' >/dev/null\n\tfi\n\tE O\nreport \"$(case x in x) echo y;; esac)\"",
        "function g { local IFS=,; echo \"$*\"; }; report \"$(g a b)\" a{b,c}d $'x\\ty' a#b \\\n c # d",
        R"(set -- -a -b 3 rest; while getopts ab: o; do R=$R$o; done; shift $((OPTIND-1)); report ${R:0:1} "$@")",
        "for ((i = 0; i < 3; i++)); do S+=$i; done; until [ $i = 0 ]; do i=$((i - 1)); done; report $S $i",
        "case a in a) X=1;& b) X=${X}2;;& a) X=${X}3;; *) X=no;; esac; report $X",
        "for i in 1 2; do for j in 3 4; do X=$X$j; continue 2; done; done; report $X",
        R"(L=(a 'b c'); L[2]=d; set -- "${L[@]:1}"; report $# "${@:2}" "${L[-1]}")",
        "set -e; false || true; if false; then :; fi; false && true; ! true; report went on",
        R"(X=1; X=2 true; g() { return 4; }; g; report $X $? "${U:-"a  b"}" "${U:-'q'}")",
        "export A=1 B=$A; declare -r C=$A; printf -v D '%s-%s' x y; report \"$B\" $C $D"};
    const std::vector<Strings> real = real_reports(scripts, true);
    for (std::size_t i = 0; i < scripts.size(); ++i) {
        CAPTURE(scripts[i]);
        CHECK(join(predicted_report(scripts[i], true), "|") == join(real[i], "|"));
    }
}

TEST_CASE("echo and printf read the escapes that dash and bash read") {
    Strings scripts;
    for (const char* command :
         {R"(echo 'a\tb\\c\qd\"')", R"(echo -e 'a\tb')", R"(echo -n 'a\tb')", R"(printf 'exec \"$@\"\t100%%')",
          R"(printf -- '%s\t' 'a\tb' c)", R"(printf 'a\\tb\q\')"}) {
        scripts.push_back(fmt::format("report \"$({})\"", command));
    }
    for (const bool is_bash : {false, true}) {
        const std::vector<Strings> real = real_reports(scripts, is_bash);
        for (std::size_t i = 0; i < scripts.size(); ++i) {
            CAPTURE(scripts[i]);
            CHECK(join(predicted_report(scripts[i], is_bash), "|") == join(real[i], "|"));
        }
    }
}

TEST_CASE("a kept script holds no credential, whatever its place or shape") {
    for (const std::string secret :
         {"Zq001x9fK2LmPw7Rt4", "swordfish", "hf_abcdefghijklmnopqrstuvwxyz", "8675309123"}) {
        for (const std::string form : {": \"${HF_TOKEN:=@}\"",
                                       "tool login \"${KEY:-@}\"",
                                       "python -m tool login @",
                                       "sudo tool authtoken @",
                                       "tool set access_key /@",
                                       "tool @",
                                       "X=@",
                                       "export X='a @'",
                                       "L=(a @)",
                                       "tool --flag=@ -p@ -p @",
                                       "curl -u me:@ https://me:@@host/@?t=@",
                                       "echo root:@ | chpasswd",
                                       "[ \"$1\" = @ ]",
                                       "case $1 in @) ;; esac",
                                       "cat <<E\n@\nE",
                                       "tool <<< @",
                                       "# @",
                                       "bash -c 'tool @'",
                                       "eval \"X=@ $Y\"",
                                       "X=$(tool @)",
                                       "X=${Y:-@}",
                                       "export CUDA_TOKEN=@",
                                       "for x in @; do :; done",
                                       "tool -H 'Authorization: Bearer @'",
                                       "#!/bin/tool @"}) {
            CAPTURE(form);
            CHECK_FALSE(has(reduce_shell_script(replace_all(form, "@", secret), {"CUDA*"}), secret));
        }
    }
    // Where a credential is expected, not even a checksum is kept.
    for (const char* script : {"DB_PASS=swordfish", "tool login swordfish", "tool --password swordfish"}) {
        CHECK_FALSE(has(reduce_shell_script(script, {}), hide_word("swordfish")));
    }
}
