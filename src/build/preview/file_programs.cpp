// ln, cp, rm, chmod and their kin.
#include "preview/programs.hpp"
#include "start/users.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

class FileProgram {
public:
    FileProgram(BuildStep& step, const StepCall& call)
        : step_(step),
          files_(step.files),
          call_(call),
          line_(call.arguments,
                call.name == "install" ? "-t --target-directory -m --mode -o -g" : "-t --target-directory -m --mode") {}

    bool run() {
        const std::string& name = call_.name;
        if (!line_.has("-v --verbose")) step_.result.output = name == "tee" && !line_.has("-q") ? call_.input : "";
        if (name == "rm" || name == "unlink") {
            files_.remove(paths(0));
        } else if (name == "mkdir" || (name == "install" && line_.has("-d"))) {
            for (const std::string& path : paths(0)) make_directory(path);
        } else if (name == "touch") {
            for (const std::string& path : paths(0)) {
                if (!files_.tree.exists(path)) files_.write(path, "", call_.access(0644));
            }
        } else if (name == "tee") {
            for (const std::string& path : paths(0)) write_input(path);
        } else if (is_one_of(name, {"ln", "cp", "mv", "install"})) {
            transfer_all();
        } else if (is_one_of(name, {"chmod", "chown", "chgrp"})) {
            return change_access();
        } else if (name == "mktemp" && line_.operands.empty() && line_.other_than("-d").empty()) {
            make_temporary();
        } else {
            return false;
        }
        return true;
    }

private:
    Strings paths(std::size_t first) const {
        Strings all = words_after(line_.operands, first);
        for (std::string& path : all) path = call_.path(path);
        return all;
    }

    void make_directory(const std::string& path) {
        std::string above = path;
        while (!files_.tree.exists(above)) above = dir_name(above);
        if (above != path && !is_permitted(*files_.tree.find(above).node, call_.user, Permission::write) &&
            !step_.may_supply(path)) {
            fail("{} may not make {}", call_.user.name, path);
        }
        files_.make_directory(path, installed_access());
    }

    void make_temporary() {
        std::string path = fmt::format("/tmp/tmp.{}", step_.line);
        while (files_.tree.exists(path)) path += 'x';
        line_.has("-d") ? files_.make_directory(path, call_.access(0700)) : files_.write(path, "", call_.access(0600));
        step_.result.output = path + "\n";
    }

    Access installed_access() const {
        Access access = call_.access(changed_mode(0755, line_.last("-m --mode", "755"), true));
        if (const auto owner = line_.has("-o") ? find_account(files_.tree, line_.last("-o")) : std::nullopt) {
            access.user = owner->identity.user;
        }
        return access;
    }

    void write_input(const std::string& path) {
        if (is_within(path, "/dev")) return;
        const bool appends = line_.has("-a --append") && files_.tree.is_file(path);
        if (call_.input && appends) return files_.append(path, *call_.input);
        if (call_.input) return files_.write(path, *call_.input, call_.access(0644));
        if (!appends) files_.tree.put(path, {.kind = EntryKind::file, .access = call_.access(0644), .size = 1});
        step_.note("what is written to " + path, Unknown::Effect::changes, {path});
    }

    void transfer_all() {
        Strings sources = line_.operands;
        std::string destination = line_.last("-t --target-directory", ".");
        if (!line_.has("-t --target-directory") && sources.size() > 1) {
            destination = sources.back();
            sources.pop_back();
        }
        const std::string target = call_.path(destination);
        const Node* itself = files_.tree.entry(target);
        const bool is_replaced =
            line_.has("-T --no-target-directory") ||
            (call_.name == "ln" && line_.has("-n --no-dereference") && itself && itself->is_symlink());
        for (const std::string& source : sources) {
            const bool goes_inside = files_.tree.is_directory(target) && !is_replaced && !source.ends_with("/.");
            const std::string path = goes_inside ? join_path(target, base_name(call_.path(source))) : target;
            if (call_.name == "ln" && files_.tree.entry(path) && !line_.has("-f --force")) fail("ln: {} exists", path);
            if (call_.name == "ln" && line_.has("-s --symbolic")) {
                // The pattern stands for what an unknown step may have made.
                if (has(source, "*") && carry_unknowns(call_.path(source), path)) continue;
                files_.link(path, line_.has("-r --relative") ? call_.path(source) : source);
            } else {
                transfer(call_.path(source), path);
            }
        }
    }

    bool carry_unknowns(const std::string& source, const std::string& path) {
        const bool is_pattern = has(source, "*");
        return step_.carry(step_.unknowns, is_pattern ? dir_name(before(source, "*")) : source,
                           has(path, "*") ? dir_name(path) : path);
    }

    void transfer(const std::string& source, const std::string& path) {
        const bool keeps_links =
            call_.name == "mv" || (line_.has("-a -r -R -P -d --archive --recursive") && !line_.has("-L"));
        const Node* node = keeps_links ? files_.tree.entry(source) : files_.tree.find(source).node;
        const auto may_change_it = [&](const Unknown& unknown) {
            return unknown.effect != Unknown::Effect::none &&
                   std::ranges::any_of(unknown.paths, [&](const std::string& one) { return is_within(one, source); });
        };
        if ((!node || std::ranges::any_of(step_.unknowns, may_change_it)) && !carry_unknowns(source, path)) {
            step_.note(fmt::format("what `{}` puts at {}", call_.name, path), Unknown::Effect::changes,
                       {has(path, "*") ? dir_name(path) : path});
        }
        if (!node || source == path) return;
        std::vector<LayerEntry> entries;
        StageFiles::list(*node, path, entries);
        for (LayerEntry& entry : entries) {
            if (call_.name == "cp" && !line_.has("-a -p --archive --preserve")) {
                entry.access = call_.access(entry.access.mode);
            }
            if (call_.name == "install") entry.access = installed_access();
        }
        files_.add(std::move(entries));
        if (call_.name == "mv") files_.remove({source});
    }

    bool change_access() {
        if (line_.operands.empty() || !line_.other_than("-R --recursive -v -f -h -c").empty()) return false;
        const std::string& how = line_.operands.front();
        const bool is_group_alone = call_.name == "chgrp" || how.starts_with(':');
        const std::optional<Account> account = find_account(
            files_.tree, is_group_alone ? "0:" + std::string(trim(how, ":")) : std::string(trim(how, ":")));
        if (call_.name != "chmod" && !account) return false;
        for (const std::string& path : paths(1)) {
            const Lookup file = files_.tree.find(path);
            if (!file && step_.is_surely_absent(path)) fail("{}: there is no {}", call_.name, path);
            if (!file) continue;
            std::vector<LayerEntry> entries;
            StageFiles::list(*file.node, file.real_path, entries);
            if (!line_.has("-R --recursive")) entries.resize(1);
            for (LayerEntry& entry : entries) {
                Access& access = entry.access;
                if (call_.name == "chmod") {
                    access.mode = changed_mode(access.mode, how, entry.kind == EntryKind::directory);
                }
                if (call_.name == "chown" && !is_group_alone) access.user = account->identity.user;
                if (call_.name != "chmod" && (is_group_alone || has(how, ":"))) {
                    access.group = account->identity.groups.front();
                }
            }
            files_.add(std::move(entries));
        }
        return true;
    }

    BuildStep& step_;
    StageFiles& files_;
    const StepCall& call_;
    CommandWords line_;
};

}  // namespace

std::uint32_t changed_mode(std::uint32_t old, const std::string& mode, bool is_directory) {
    if (matches_any({"[0-7][0-7][0-7]", "[0-7][0-7][0-7][0-7]"}, mode)) {
        return static_cast<std::uint32_t>(std::stoul(mode, nullptr, 8));
    }
    for (const std::string& clause : words(mode, ",")) {
        const std::size_t sign = clause.find_first_of("+-=");
        if (sign == std::string::npos) give_up("the mode `{}`", mode);
        const auto bits = [](const std::string& letters, const std::map<char, std::uint32_t>& values) {
            std::uint32_t all = 0;
            for (const char letter : letters) all |= values.contains(letter) ? values.at(letter) : 0;
            return all;
        };
        const std::uint32_t who =
            bits(sign == 0 ? "a" : clause.substr(0, sign), {{'u', 0700}, {'g', 070}, {'o', 07}, {'a', 0777}});
        const std::uint32_t what = who & bits(clause.substr(sign), {{'r', 0444},
                                                                    {'w', 0222},
                                                                    {'x', 0111},
                                                                    {'X', is_directory || (old & 0111U) ? 0111 : 0},
                                                                    {'u', (old >> 6U & 7U) * 0111}});
        if (clause[sign] == '=') old &= ~who;
        old = clause[sign] == '-' ? old & ~what : old | what;
    }
    return old;
}

bool run_file_program(BuildStep& step, const StepCall& call) {
    if (FileProgram(step, call).run()) return true;
    step.result = {};
    return false;
}

}  // namespace imgcheck
