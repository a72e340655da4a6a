// ldconfig, update-alternatives, and the programs that add users.
#include <elf.h>

#include "loader/system.hpp"
#include "preview/programs.hpp"
#include "start/users.hpp"
#include "support/path.hpp"

namespace imgcheck {
namespace {

/// In the format that `LdCache` reads.
std::string cache_file(const std::map<std::string, std::string>& paths, std::uint16_t machine) {
    std::string table = "glibc-ld.so.cache1.1";
    std::string strings;
    const auto put = [&](std::size_t number) {
        for (unsigned shift = 0; shift < 32; shift += 8) table += static_cast<char>(number >> shift);
    };
    put(paths.size());
    table.resize(48);
    for (const auto& [name, path] : paths) {
        put(std::map<std::uint16_t, std::size_t>{{EM_X86_64, 0x303}, {EM_AARCH64, 0xa03}, {EM_PPC64, 0x503}}.at(
            machine));
        for (const std::string& text : {name, path}) {
            put(48 + 24 * paths.size() + strings.size());
            strings += text + '\0';
        }
        table.append(12, '\0');
    }
    return table + strings;
}

/// For a name in /etc/passwd or /etc/group, as those files are kept.
std::optional<std::uint64_t> number_in(std::string_view database, std::string_view name) {
    return parse_number(before(after("\n" + std::string(database), fmt::format("\n{}:", name)), ":"));
}

std::uint64_t free_number(std::string_view database, bool is_system) {
    std::uint64_t number = is_system ? 999 : 1000;
    const auto is_taken = [&](std::string_view line) { return parse_number(before(after(line, ":"), ":")) == number; };
    while (std::ranges::any_of(lines(database), is_taken)) number = is_system ? number - 1 : number + 1;
    return number;
}

std::uint64_t add_group(BuildStep& step, const std::string& name, std::optional<std::uint64_t> wanted, bool is_system) {
    const std::string groups(step.files.tree.text("/etc/group"));
    if (const std::optional<std::uint64_t> known = number_in(groups, name)) return *known;
    const std::uint64_t number = wanted.value_or(free_number(groups, is_system));
    step.files.write_kept("/etc/group", groups + reduce_groups(fmt::format("{}:x:{}:\n", name, number)));
    return number;
}

void join_groups(BuildStep& step, const std::string& user, const Strings& names) {
    std::string groups;
    for (const std::string_view line : lines(step.files.tree.text("/etc/group"))) {
        groups.append(line);
        if (contains(names, before(line, ":"))) groups += (line.ends_with(':') ? "" : ",") + user;
        groups += '\n';
    }
    step.files.write_kept("/etc/group", groups);
}

void note_accounts(BuildStep& step, const StepCall& call) {
    Strings paths{"/etc/passwd", "/etc/group"};
    const CommandWords line(call.arguments, "-d --home");
    if (line.has("-m --move-home")) paths.push_back(call.path(line.last("-d --home", "/home")));
    step.note(fmt::format("what `{}` does", call.name), Unknown::Effect::changes, std::move(paths));
    if (call.name == "usermod") step.note_modes("", {"/home"});
}

/// `useradd` and `groupadd` refuse a name or a number that is taken.
void require_new(const BuildStep& step, const StepCall& call, const CommandWords& line) {
    const bool is_user = call.name == "useradd";
    const std::string database = is_user ? "/etc/passwd" : "/etc/group";
    if (!call.name.ends_with("add") || step.may_supply(database) || (!is_user && line.has("-f --force"))) return;
    const std::string number = line.last(is_user ? "-u --uid" : "-g --gid");
    for (const Strings& row : account_rows(step.files.tree, database)) {
        const std::string& name = row[0];
        if (name == line.operands.front()) fail("{}: {} has {} already", call.name, database, name);
        // Which of the last numbers below 1000 a system account got is a guess.
        if (row[1] == number && !matches("9??", number) && !line.has("-o --non-unique")) {
            fail("{}: the number {} belongs to {}", call.name, number, name);
        }
    }
}

void add_user(BuildStep& step, const StepCall& call) {
    const CommandWords line(call.arguments,
                            "-u --uid -g --gid -G --groups -d -h --home --home-dir -s --shell -c --comment "
                            "--gecos --ingroup -p --password -k -K");
    if (line.operands.empty()) give_up("what `{}` does", call.name);
    const std::string& name = line.operands.front();
    if (call.name == "usermod" && !line.other_than("-a --append -G --groups -s --shell").empty()) {
        return note_accounts(step, call);
    }
    if (call.name == "usermod" || line.operands.size() > 1) {
        return join_groups(step, name, words(line.last("-G --groups", line.operands.back()), ","));
    }
    require_new(step, call, line);
    const bool is_system = line.has("-r -S --system");
    const std::string users(step.files.tree.text("/etc/passwd"));
    const std::uint64_t user = parse_number(line.last("-u --uid")).value_or(free_number(users, is_system));
    const std::string primary = line.last(call.name == "useradd" ? "-g --gid" : "--gid --ingroup -G", name);
    const bool has_no_group = line.has("-N --no-user-group") && primary == name;
    const std::uint64_t group = parse_number(primary)
                                    ? *parse_number(primary)
                                    : add_group(step, has_no_group ? "users" : primary, user, is_system);
    const std::string home = line.last("-d -h --home --home-dir", "/home/" + name);
    step.files.write_kept("/etc/passwd",
                          users + reduce_users(fmt::format("{}:x:{}:{}::{}:/bin/sh\n", name, user, group, home)));
    join_groups(step, name, words(line.last("-G --groups"), ","));
    if (call.name == "useradd" ? line.has("-m --create-home") : !line.has("-H --no-create-home")) {
        step.files.make_directory(dir_name(home), {});
        const bool is_private = has(step.files.tree.text("/etc/os-release"), "ubuntu");
        step.files.make_directory(
            home, {is_private ? 0750U : 0755U, static_cast<std::uint32_t>(user), static_cast<std::uint32_t>(group)});
    }
}

/// The last choice wins, whatever its priority.
void update_alternatives(BuildStep& step, const Strings& line) {
    for (std::size_t i = 0; i + 2 < line.size(); ++i) {
        if (!is_one_of(line[i], {"--install", "--slave", "--set"})) continue;
        const bool is_choice = line[i] == "--set";
        if (!is_choice && i + 3 >= line.size()) break;
        const std::string link = "/etc/alternatives/" + line[i + (is_choice ? 1 : 2)];
        step.files.link(link, line[i + (is_choice ? 2 : 3)]);
        if (!is_choice) step.files.link(fold_path(line[i + 1]), link);
    }
}

}  // namespace

void run_ldconfig(BuildStep& step, const Strings& directories) {
    const std::uint16_t machine = machine_of_architecture(step.architecture);
    System system{step.files.tree};
    system.run_ldconfig(machine, directories);
    Strings searched = directories;
    append(searched, configured_directories(system.tree));
    append(searched, default_directories(system.tree, machine));
    std::map<std::string, std::string> paths;
    for (const std::string& directory : searched) {
        for (const std::string& file : system.tree.glob(directory + "/*.so*")) {
            const std::string path = system.cache.find(base_name(file), machine);
            if (!path.empty()) paths[base_name(file)] = path;
        }
    }
    step.files.tree = std::move(system.tree);
    step.files.write_kept("/etc/ld.so.cache", cache_file(paths, machine));
}

bool run_system_program(BuildStep& step, const StepCall& call) {
    if (call.name == "ldconfig") {
        const CommandWords line(call.arguments, "");
        if (!line.other_than("-v -p").empty()) give_up("what `ldconfig` does with {}", line.other_than("-v -p"));
        Strings directories = line.operands;
        for (std::string& directory : directories) directory = call.path(directory);
        if (!line.has("-p")) run_ldconfig(step, directories);
    } else if (is_one_of(call.name, {"update-alternatives", "alternatives"})) {
        update_alternatives(step, call.arguments);
    } else if (call.name == "dpkg-reconfigure") {
        // Dockerfiles reconfigure dash only to put bash in its place.
        step.files.link("/bin/sh", "bash");
    } else if (is_one_of(call.name, {"userdel", "deluser", "groupdel", "delgroup", "groupmod", "gpasswd", "chsh"})) {
        note_accounts(step, call);
    } else if (is_one_of(call.name, {"useradd", "adduser", "usermod"})) {
        add_user(step, call);
    } else if (is_one_of(call.name, {"groupadd", "addgroup"})) {
        const CommandWords line(call.arguments, "-g --gid");
        if (line.operands.size() != 1) give_up("what `{}` does", call.name);
        require_new(step, call, line);
        add_group(step, line.operands.front(), parse_number(line.last("-g --gid")), line.has("-r -S --system"));
    } else {
        return false;
    }
    return true;
}

}  // namespace imgcheck
