#pragma once

#include "source/image.hpp"
#include "tree/permissions.hpp"

namespace imgcheck {

struct Account {
    Identity identity;
    std::string home = "/";
    /// Whether /etc/passwd has it.
    bool is_listed = false;
};

/// For `USER` or `USER:GROUP`, each a name or a number, as an engine reads it. Nothing if a name is not in the image.
std::optional<Account> find_account(const FileTree& tree, std::string_view user);
/// The user that the container starts as, with the groups that its deployment adds.
std::optional<Account> starting_account(const Image& image, const FileTree& tree);

/// /etc/passwd as `name:user:group:home`, and /etc/group as `name:group:members`.
std::string reduce_users(std::string_view bytes);
std::string reduce_groups(std::string_view bytes);

/// The rows of "/etc/passwd" or "/etc/group", as they are kept. Each starts with a name and its number.
std::vector<Strings> account_rows(const FileTree& tree, const std::string& database);

}  // namespace imgcheck
