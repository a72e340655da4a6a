#include <fnmatch.h>

#include "support/base64.hpp"
#include "support/prose.hpp"
#include "support/secrets.hpp"
#include "support/settings_table.hpp"
#include "support/shell.hpp"
#include "support/version.hpp"
#include "unit/fixtures.hpp"

using namespace imgcheck;

TEST_CASE("versions compare by number, and missing parts are zero") {
    CHECK(Version::parse("9.10.2") > Version::parse("9.9"));
    CHECK(Version::parse("12") == Version{12, 0});
    CHECK(Version::parse("2.5.1+cu124").text() == "2.5.1");
    CHECK(Version::parse("535.104.05").text() == "535.104.05");
    CHECK_FALSE(Version::parse("None"));
    CHECK(natural_less("libx.so.9", "libx.so.10"));
}

TEST_CASE("patterns match as fnmatch says") {
    Strings texts{""};
    for (std::size_t i = 0; texts[i].size() < 4; ++i) {
        for (const char c : std::string_view("ab*?[]\\")) texts.push_back(texts[i] + c);
    }
    Strings disagreements;
    for (const std::string& pattern : texts) {
        for (const char* text : {"", "a", "b", "ab", "ba", "aab", "abab", "]", "a]", "[", "*", "a*", "\\"}) {
            if (matches(pattern, text) != (fnmatch(pattern.c_str(), text, 0) == 0)) disagreements.push_back(pattern);
        }
    }
    CHECK(join(disagreements, " ") == "");
}

TEST_CASE("untrusted text cannot drive a terminal") {
    CHECK_FALSE(has(printable("a\x1b[2Jb\n"), "\x1b"));
    CHECK_FALSE(has(printable("a\xc2\x9b\xff"), "\x9b"));
    CHECK(printable("größe → 大") == "größe → 大");
}

TEST_CASE("credentials are masked in a name, and a digest or a path is not") {
    CHECK(without_credentials("me:p@ss@host/a@sha256:00") == "***@host/a@sha256:00");
    CHECK(without_credentials("https://host/a?key=b") == "https://host/a?***");
    for (const char* name : {"host:5000/a@sha256:00", "oci:/job@2/a:b"}) CHECK(without_credentials(name) == name);
}

TEST_CASE("a quoted word reaches a real shell unchanged") {
    const std::string word = "a b'c\"$(d)`e`\\\n*";
    CHECK(run_process({{"sh", "-c", "printf %s " + shell_quote(word)}}).output == word);
}

TEST_CASE("base64 goes there and back") {
    for (const char* text : {"", "a", "ab", "abc", "user:pa:ss"}) CHECK(base64_decode(base64_encode(text)) == text);
}

TEST_CASE("a file is replaced whole or not at all") {
    const TemporaryDirectory folder;
    const std::string path = folder.path() + "/file";
    write_file(path, "old");
    AtomicFile(path).write("abandoned");
    CHECK(read_file(path) == "old");
    CHECK(run_process({{"ls", "-A", folder.path()}}).output == "file\n");
}

TEST_CASE("settings name the key that is wrong") {
    CHECK_THROWS_WITH(SettingsTable::parse("drivr = 1", "f", {"driver"}),
                      "f: unknown key `drivr`; did you mean `driver`?");
    CHECK_THROWS_WITH(SettingsTable::parse("driver = 535.104", "f", {"driver"}).text("driver"),
                      "f: `driver` must be a string in quotes");
    CHECK_THROWS_AS(SettingsTable::parse("version = 2", "f", {"version"}).check_version(1), Error);
}

TEST_CASE("a child that hangs is stopped, and one that crashes is named") {
    CHECK(run_process({.arguments = {"sleep", "60"}, .time_limit = std::chrono::seconds(1)}).timed_out);
    CHECK(run_process({{"sh", "-c", "kill -USR1 $$"}}).failure() == "it was killed by SIGUSR1");
    CHECK_THROWS_AS(run_process({{"no-such-program"}}), Error);
    CHECK(run_process({{"printf", "[%s]", "", "a \"b\""}}).output == "[][a \"b\"]");
}
