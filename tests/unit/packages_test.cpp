#include "packages/catalog.hpp"
#include "packages/distribution.hpp"
#include "python/python.hpp"
#include "unit/trees.hpp"

using namespace imgcheck;
using namespace imgcheck::fixtures;

TEST_CASE("each package manager says who owns a file") {
    const FileTree tree = tree_of(
        {{file("/s/A_b-1.dist-info/METADATA",
               "Name: A_b\nVersion: 1\nRequires-Dist: nvidia-cudnn-cu12<10,>=9.8; extra == 'x'\n"),
          file("/s/A_b-1.dist-info/RECORD", "a/x.so,sha256=0,99\n"), file("/s/a/x.so"), link_to("/lib", "usr/lib"),
          file("/c/conda-meta/c-1-0.json", R"({"name": "c", "version": "1", "build": "0", "files": ["lib/c.so"]})"),
          file("/c/lib/c.so"), file("/var/lib/dpkg/status", "Package: d\nStatus: install ok installed\nVersion: 2\n"),
          file("/var/lib/dpkg/info/d:amd64.list", "/.\n/lib/d.so\n"), file("/usr/lib/d.so"),
          file("/lib/apk/db/installed", "P:e\nV:3\nF:usr/lib\nR:e.so\n"), file("/usr/lib/e.so")}});
    const Distributions packages(tree, {"/s/A_b-1.dist-info", "/c/conda-meta"});
    for (const auto& [path, title] : std::map<std::string, std::string>{
             {"/s/a/x.so", "a-b 1"}, {"/c/lib/c.so", "c 1"}, {"/lib/d.so", "d 2"}, {"/lib/e.so", "e 3"}}) {
        const Distribution* owner = packages.owner(tree.find(path));
        CHECK((owner ? owner->title() : "none") == title);
    }
    CHECK(packages.all().front().lowest_accepted("nvidia-cudnn*") == Version{9, 8});
}

TEST_CASE("a directory's ELF files are told from those of its namesakes") {
    std::vector<LayerEntry> entries;
    for (const char* path : {"/a-1/x", "/a/x", "/a/y/z", "/a.b/x", "/ab/x", "/0"}) {
        entries.push_back({.path = path, .body = std::make_shared<FileBody>(FileBody{.elf = ElfFacts()})});
    }
    const FileTree tree = tree_of({entries});
    const Catalog catalog(tree);
    for (const auto& [folder, count] :
         std::map<std::string, std::size_t>{{"/", 6}, {"/a", 2}, {"/a-1", 1}, {"/a.b", 1}, {"/b", 0}}) {
        CHECK(catalog.elf_files_in(folder).size() == count);
    }
}

TEST_CASE("values are read from each style of version file") {
    CHECK(assigned_value("cuda: Optional[str] = '12.8'\n", "cuda") == "12.8");
    CHECK(assigned_value("build_info = D([('cuda_version', '11.8'), ('is_cuda_build', True)])", "is_cuda_build") ==
          "True");
    CHECK(assigned_value("#define TF_CUDART_VERSION \"11.0\"\n", "TF_CUDART_VERSION") == "11.0");
    CHECK(assigned_value("cuda_version = '1'\n", "cuda") == "");
}
