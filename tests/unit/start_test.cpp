#include "start/start.hpp"
#include "frameworks/descriptions.hpp"
#include "support/lists.hpp"
#include "unit/trees.hpp"

using namespace imgcheck;
using namespace imgcheck::fixtures;

namespace {

using Entries = std::vector<LayerEntry>;

LayerEntry program_at(const std::string& path, const Strings& calls = {}) {
    ElfFacts elf{.machine = 62, .type = 2, .has_dynamic_section = true, .interpreter = "/lib/ld.so"};
    for (const std::string& name : calls) {
        elf.imports.push_back({static_cast<std::uint32_t>(elf.import_names.size())});
        elf.import_names += name + '\0';
    }
    return {.path = path, .body = std::make_shared<FileBody>(FileBody{.elf = std::move(elf)})};
}

Start start_of(Image image, const Entries& more = {}) {
    Entries entries{directory("/opt/lib"),
                    file("/etc/passwd", "root:x:0:0::/root:/bin/sh\napp:x:1000:100::/home/app:/bin/sh\n")};
    for (const char* name : {"sh", "bash", "python", "env", "mkdir", "ls", "chmod", "grep", "gosu", "sleep", "tool"}) {
        entries.push_back(program_at(std::string("/bin/") + name));
    }
    entries.push_back(program_at("/app/server"));
    append(entries, more);
    image.architecture = "amd64";
    return find_starts(image, tree_of({entries}), Environment({"PATH=/bin", "LD_LIBRARY_PATH=/base"}), {},
                       Descriptions::built_in().launchers())
        .front();
}

/// With `python` as the script's argument.
Start start_through(const std::string& script, Entries more = {}) {
    more.push_back(file("/app/entry.sh", "#!/bin/bash\n" + script + "\n"));
    return start_of({.command = {"/app/entry.sh", "python"}}, more);
}

Strings skipped_by(const Start& start) {
    Strings listed;
    for (const Unknown& unknown : start.unknowns) {
        if (!unknown.is_routine) listed.push_back(unknown.what);
    }
    return listed;
}

/// The main command, with a question mark if it is not certain.
std::string main_command(const Start& start) {
    if (start.invocations.empty()) return "nothing";
    return join(start.invocations.back().arguments, " ") + (start.invocations.back().is_certain ? "" : "?");
}

}  // namespace

TEST_CASE("entrypoint scripts give the path that a real shell gives") {
    for (
        const std::string script :
        {"export LD_LIBRARY_PATH=/x:$LD_LIBRARY_PATH", "D=/x; LD_LIBRARY_PATH=\"${D}/lib${NO:+:$NO}\"",
         "unset LD_LIBRARY_PATH", "if [ -d /absent ]; then LD_LIBRARY_PATH=/no; else LD_LIBRARY_PATH=/yes; fi",
         "LD_LIBRARY_PATH=/x true", "(export LD_LIBRARY_PATH=/x)", "[ ! -d /absent ] && LD_LIBRARY_PATH=/x",
         "(exit 1); LD_LIBRARY_PATH=/x", R"(add() { eval "export $1=$2:\$$1"; }; add LD_LIBRARY_PATH /x)",
         "unused() { LD_LIBRARY_PATH=$(tool); }",
         R"(for v in CC,gcc BUILD_X,1; do v=${v%,*}; eval old="\${$v:-}"; eval unset "$v"; eval export "'$v=$old'"; done)",
         "MODE=turbo; case $MODE in slow) LD_LIBRARY_PATH=/no;; turbo) LD_LIBRARY_PATH=/x;; esac",
         R"(log() { echo "$(date) $*" >&2; }; log hello; X=$(tool); [ "$X" ] && Y=1)",
         "LD_LIBRARY_PATH=$(tool); LD_LIBRARY_PATH=$(dirname /x/y)", "eval \"export $(echo A,b | tr , =)\""}) {
        CAPTURE(script);
        const Start start = start_through(script + "\nexec \"$@\"");
        const Environment environment({"PATH=/usr/bin", "LD_LIBRARY_PATH=/base"});
        const ProcessResult real =
            run_process({{"bash", "-c", script + "\nprintf %s \"$LD_LIBRARY_PATH\""}, environment});
        CHECK(start.environment.get("LD_LIBRARY_PATH") == real.output);
        CHECK(!start.is_unclear("LD_LIBRARY_PATH"));
        CHECK(skipped_by(start) == Strings());
        CHECK(main_command(start) == "/bin/python");
    }
}

TEST_CASE("what cannot be followed is doubt, and is never applied") {
    for (const std::string script :
         {"export LD_LIBRARY_PATH=$(python -c 'print(1)')", "eval \"$(tool env)\"", ". /mounted/env.sh",
          "export $(tool)", "if [ \"$(nvidia-smi | cut -c1)\" -lt 5 ]; then export LD_LIBRARY_PATH=/compat; fi",
          "grep -q x /proc/version && unset LD_LIBRARY_PATH", "tool > /app/env.sh; . /app/env.sh"}) {
        CAPTURE(script);
        const Start start = start_through(script + "\nexec \"$@\"", {file("/app/env.sh")});
        CHECK(start.is_unclear("LD_LIBRARY_PATH"));
        CHECK(start.environment.get("LD_LIBRARY_PATH") == "/base");
    }
}

TEST_CASE("a file of variables casts doubt only if it names one that matters") {
    const std::string script = "export $(grep -v '^#' /app/.env | xargs)\nexec \"$@\"";
    CHECK(!start_through(script, {file("/app/.env", "PORT=80\n")}).is_unclear("LD_LIBRARY_PATH"));
    CHECK(start_through(script, {file("/app/.env", "LD_LIBRARY_PATH=/x\n")}).is_unclear("LD_LIBRARY_PATH"));
}

TEST_CASE("a command that puts nothing into a directory leaves it known") {
    const std::string rest = "; [ -f /app/more.sh ] && . /app/more.sh; exec \"$@\"";
    CHECK(!start_through("mkdir -p /app; chmod -R a+r /app" + rest).is_unclear("LD_LIBRARY_PATH"));
    CHECK(start_through("cp /mounted/more.sh /app" + rest).is_unclear("LD_LIBRARY_PATH"));
    CHECK(main_command(start_through("/app/test", {file("/app/test", "#!/bin/sh\n/app/server")})) == "/app/server");
}

TEST_CASE("the main command is found, and is certain only if every way that does not fail runs it") {
    const std::map<std::string, std::string> cases{
        {R"(set -- /app/server "$@"; exec "$@")", "/app/server python"},
        {"mkdir -p /out && cd /app && ./server; ls", "/app/server"},
        {R"(if tool; then exec gosu app "$@"; fi; exec "$@")", "/bin/python"},
        {"tool || exit 1; /app/server || exit", "/app/server"},
        {"/app/server || true", "/app/server?"},
        {"if tool; then exec /app/server; fi", "/app/server?"},
        {"tool && exit 0; exec /app/server", "/app/server?"},
        {"if tool; then exit 0; fi; exec /app/server", "/app/server?"},
        {"/app/server & exec sleep infinity", "/app/server"},
        {"while true; do /app/server; sleep 1; done", "/app/server"},
        {"C='python -m pkg.serve'; if tool; then C=\"$C --fast\"; fi; exec $C", "/bin/python -m pkg.serve --fast"},
        {"exec python -u main.py web.api:app web.api:build", "/bin/python -u main.py web.api:app web.api:_"},
        {"exec bash -c \"cd /app && exec $1 main.py\"", "/bin/python main.py"},
        {R"(: "${MODEL:?}"; [ -z "$KEY" ] && exit 1; exec /app/server)", "/app/server"},
        {"X=$(/app/server); exec \"$@\"", "/bin/python"}};
    for (const auto& [script, expected] : cases) {
        CAPTURE(script);
        CHECK(main_command(start_through(script)) == expected);
    }
    CHECK(start_through("cd /app; exec ./server").invocations.back().directory == "/app");
    CHECK(main_command(start_of({.command = {"sh", "-c", "python -c 'import a; a.go(\"Zq1x9fK2\")'"}})) ==
          "/bin/python -c import a; a.go(\"Zq1x9fK2\")");
}

TEST_CASE("a start that does not end in a program is open-ended") {
    for (const char* script : {"exec bash", "exec sleep infinity", "ls", "exec $(tool)"}) {
        CAPTURE(script);
        CHECK(start_through(script).is_open_ended);
    }
    CHECK(start_of({}).is_open_ended);
    CHECK_FALSE(start_through("exec /app/server").is_open_ended);
}

TEST_CASE("any program may be a wrapper, unless it has another use for a program's name") {
    const Entries tools{program_at("/bin/pin", {"execvp", "fopen"}), program_at("/bin/digest", {"fopen"}),
                        program_at("/bin/big", {"open", "syscall"}), program_at("/bin/worker7"),
                        program_at("/bin/serve")};
    const std::map<std::string, std::string> cases{{"pin --cpus 0-3 /app/server -v", "/app/server -v"},
                                                   {"pin 3 env A=1 pin worker7", "/bin/worker7"},
                                                   {"digest /app/server", "/bin/digest /app/server"},
                                                   {"big serve", "/bin/big serve"},
                                                   {"big --helper /app/server", "/bin/big --helper /app/server"},
                                                   {"big -n 2 python x.py", "/bin/python x.py"},
                                                   {"tool; ls /app/server; chmod +x /app/server", "/bin/tool"}};
    for (const auto& [script, expected] : cases) {
        CAPTURE(script);
        CHECK(main_command(start_through(script, tools)) == expected);
    }
}

TEST_CASE("a script with an interpreter arrives behind it") {
    for (const char* first :
         {"#!/bin/python\n", "#!/bin/env python\n", "#!/bin/sh\n'''exec' /bin/python \"$0\" \"$@\"\n' '''\n"}) {
        CHECK(main_command(start_of({.command = {"web", "a:b"}}, {file("/bin/web", first)})) ==
              "/bin/python /bin/web a:b");
    }
}

TEST_CASE("parts are sourced from an array, with bash's patterns") {
    const Start start = start_through(
        "shopt -s nullglob extglob\nHERE=\"$(dirname \"$(readlink -f \"${BASH_SOURCE[0]}\")\")\"\n"
        "declare -a ALL=(\"$HERE\"/d/*@(.txt|.sh))\nfor one in \"${ALL[@]}\"; do case $one in *.sh) . \"$one\";; esac; "
        "done\n"
        "[[ $(id -u) == 0 ]] && exec gosu app \"$@\"",
        {file("/app/d/1.txt"), file("/app/d/2.sh", "V=x9y8z7w6; export LD_LIBRARY_PATH=/opt/$V/lib"),
         directory("/opt/x9y8z7w6")});
    CHECK(start.environment.get("LD_LIBRARY_PATH") == "/opt/x9y8z7w6/lib");
    CHECK(start.set_by.at("LD_LIBRARY_PATH") == "/app/d/2.sh");
    CHECK(start.invocations.back().user.user == 1000);
    CHECK(start.environment.get("HOME") == "/home/app");
}

TEST_CASE("conda activation reads env_vars and activate.d") {
    const Entries conda{
        file("/opt/conda/envs/ml/conda-meta/state", R"({"env_vars": {"CUDA_HOME": "/cuda"}})"),
        program_at("/opt/conda/envs/ml/bin/python"), program_at("/bin/conda"),
        file("/opt/conda/envs/ml/etc/conda/activate.d/a.sh", "export LD_LIBRARY_PATH=$CONDA_PREFIX/lib")};
    for (const char* script : {"source /opt/conda/etc/profile.d/conda.sh\nconda activate ml\nexec \"$@\"",
                               "eval \"$(conda shell.bash hook)\"; conda activate ml; python",
                               "exec conda run --no-capture-output -n ml \"$@\""}) {
        CAPTURE(script);
        const Start start = start_through(script, conda);
        CHECK(start.environment.get("LD_LIBRARY_PATH") == "/opt/conda/envs/ml/lib");
        CHECK(start.environment.get("CUDA_HOME") == "/cuda");
        CHECK(main_command(start) == "/opt/conda/envs/ml/bin/python");
        CHECK(!start.is_unclear("LD_LIBRARY_PATH"));
    }
}

TEST_CASE("a script past a limit is skipped, with its reason, and casts doubt") {
    const auto times = [](std::size_t count, const std::string& text) { return join(Strings(count, text), ""); };
    Entries links;
    for (int i = 0; i < 10; ++i) links.push_back(link_to(fmt::format("/l/{}", i), "."));
    const std::map<std::string, std::string> reasons{{times(70'000, "# x\n"), "256 KiB"},
                                                     {times(19'000, "( "), "nested"},
                                                     {"f() { f; }; f", "nested"},
                                                     {"if then fi fi", "syntax"},
                                                     {"for f in /l/*/*/*/*/*/*/*/*; do :; done", "work"}};
    for (const auto& [script, reason] : reasons) {
        const Start start = start_through(script + "\nexec \"$@\"", links);
        REQUIRE(skipped_by(start).size() == 1);
        CHECK_MESSAGE(matches("what /app/entry.sh does: *" + reason + "*", skipped_by(start).front()),
                      skipped_by(start).front());
        CHECK(start.is_unclear("LD_LIBRARY_PATH"));
    }
    CHECK(main_command(start_through(times(12'000, "echo\n") + times(20'000, "! ") + "true\nexec \"$@\"")) ==
          "/bin/python");
}
