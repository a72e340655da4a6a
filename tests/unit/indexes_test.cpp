#include <doctest/doctest.h>

#include "engine/process.hpp"
#include "indexes/debian_index.hpp"
#include "packages/installer_text.hpp"
#include "packages/python_version.hpp"

using namespace imgcheck;

TEST_CASE("specifiers accept the versions that pip's own library accepts") {
    const Strings versions =
        words("0.9 1 1.0.0 1.0a1 1.0.RC2 1.0-1 1.0.post2.dev1 1.0.dev0 1.0+cu121 1.0.1 1.10 v2 1!0.1");
    const Strings specifiers =
        words("==1.0 ==1.0.* !=1.0 ==1.0+cu121 ~=1.0 ~=1.0.0 <1.0 <=1.0 >1.0 >=1.0rc1 <1.0rc2,>0.9");
    const char* script = R"(import glob, sys
sys.path += glob.glob('/usr/share/python-wheels/pip-*')
from pip._vendor.packaging.specifiers import SpecifierSet
for s in sys.argv[1].split():
    print(s, *(v for v in sys.argv[2].split() if SpecifierSet(s).contains(v, True))))";
    const ProcessResult pip = run_process({{"python3", "-c", script, join(specifiers, " "), join(versions, " ")}});
    std::string own;
    for (const std::string& specifier : specifiers) {
        own += specifier;
        for (const std::string& version : versions) own += specifier_accepts(specifier, version) ? " " + version : "";
        own += "\n";
    }
    CHECK(own == pip.output);
}

TEST_CASE("Debian's versions are ordered as dpkg orders them") {
    const Strings ascending = words("1.0~rc1 1.0 1.0-1~deb12u1 1.0-1 1.0-1+b1 1.0-10 1.0a 1.0+dfsg 1.0.1 1.010 1:0.1");
    for (std::size_t i = 1; i < ascending.size(); ++i) {
        CHECK(run_process({{"dpkg", "--compare-versions", ascending[i - 1], "lt", ascending[i]}}).succeeded());
        CHECK(std::is_lt(compare_debian_versions(ascending[i - 1], ascending[i])));
        CHECK(std::is_gt(compare_debian_versions(ascending[i], ascending[i - 1])));
    }
}

TEST_CASE("apt's sources are kept without what may be a credential") {
    CHECK(reduce_apt_sources(
              "Types: deb\nURIs: http://me:hunter22@example.com/debian\nSuites: a b\nComponents: main\n") ==
          "deb http://example.com/debian a main\ndeb http://example.com/debian b main\n");
    CHECK(reduce_apt_sources("deb [signed-by=/k] https://example.com/A1b2C3d4E5f6G7h8/deb /\ndeb-src x y z\n") ==
          "deb withheld: /\n");
}
