#include "start/users.hpp"

#include "shell/marks.hpp"
#include "support/lists.hpp"

namespace imgcheck {
namespace {

std::vector<Strings> table_rows(std::string_view text, std::size_t columns) {
    std::vector<Strings> rows;
    for (const std::string_view line : lines(text)) {
        if (Strings fields = split(line, ":"); fields.size() == columns) rows.push_back(std::move(fields));
    }
    return rows;
}

std::uint32_t id_in(std::string_view text) { return static_cast<std::uint32_t>(parse_number(text).value_or(0)); }

}  // namespace

std::vector<Strings> account_rows(const FileTree& tree, const std::string& database) {
    return table_rows(tree.text(database), database == "/etc/passwd" ? 4 : 3);
}

std::optional<Account> find_account(const FileTree& tree, std::string_view user) {
    const std::string_view group = after(user, ":");
    const std::string_view name = before(user, ":").empty() ? "0" : before(user, ":");
    const std::vector<Strings> users = account_rows(tree, "/etc/passwd");
    const std::vector<Strings> groups = account_rows(tree, "/etc/group");
    const Strings* row =
        find_first(users, [&](const Strings& one) { return may_spell(name, one[0]) || one[1] == name; });
    if (!row && !parse_number(name) && name != "root") return std::nullopt;
    Account account{{std::string(name), id_in(name)}};
    if (account.identity.user == 0) account = {{}, "/root"};
    if (row) account = {{(*row)[0], id_in((*row)[1]), {id_in((*row)[2])}}, (*row)[3], true};
    if (!group.empty()) {
        // A group that is named replaces all of the user's own.
        const Strings* named = find_first(groups, [&](const Strings& one) { return may_spell(group, one[0]); });
        if (!named && !parse_number(group) && group != "root") return std::nullopt;
        account.identity.groups = {id_in(named ? (*named)[1] : group)};
        return account;
    }
    for (const Strings& one : groups) {
        if (row && contains(split(one[2], ","), (*row)[0])) add_unique(account.identity.groups, id_in(one[1]));
    }
    return account;
}

std::optional<Account> starting_account(const Image& image, const FileTree& tree) {
    std::optional<Account> account = find_account(tree, image.user);
    if (!account) return account;
    std::vector<std::uint32_t>& groups = account->identity.groups;
    if (image.image_groups == ImageGroups::never) groups.resize(1);
    if (const auto alone = find_account(tree, before(image.user, ":"));
        alone && image.image_groups == ImageGroups::always) {
        groups.insert(groups.end(), alone->identity.groups.begin() + 1, alone->identity.groups.end());
    }
    for (const std::string& group : image.added_groups) {
        const std::optional<Account> member = find_account(tree, "0:" + group);
        if (member) groups.push_back(member->identity.groups.front());
        // A variable may name it.
        if (!is_known(group)) account->identity.groups.push_back(any_group);
    }
    return account;
}

std::string reduce_users(std::string_view bytes) {
    std::string out;
    for (const Strings& row : table_rows(bytes, 7)) out += join({row[0], row[2], row[3], row[5]}, ":") + "\n";
    return out;
}

std::string reduce_groups(std::string_view bytes) {
    std::string out;
    for (const Strings& row : table_rows(bytes, 4)) {
        if (parse_number(row[2])) out += join({row[0], row[2], row[3]}, ":") + "\n";
    }
    return out;
}

}  // namespace imgcheck
