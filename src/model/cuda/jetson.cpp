#include "cuda/jetson.hpp"

#include "support/lists.hpp"

namespace imgcheck {

bool is_jetson_library(std::string_view name) {
    // The families in the lists for Orin and Thor. NVIDIA's toolkit and TensorRT have no library that fits one.
    static const Strings families = words(
        "libnvargus* libnvbuf* libnvcam* libnvcapture.so* libnvcolorutil.so* libnvcucompat.so* libnvcudla.so* "
        "libnvcuextend.so* libnvcuvidv4l2.so* libnvdc.so* libnvddk_* libnvdecode2eglimage.so* libnvdla_* "
        "libnvdsbufferpool.so* libnveglstreamproducer.so* libnvexif.so* libnvfusacap* libnvid_mapper.so* libnvisp* "
        "libnvmedia* libnvmm* libnvofsdk.so* libnvomx* libnvos.so* libnvosd.so* libnvparser.so* libnvphs* libnvpva* "
        "libnvrm_* libnvscf.so* libnvsci* libnvsipl* libnvsocsys.so* libnvtegrahv.so* libnvtvmr* libnvv4l* "
        "libnvvic.so* "
        "libnvvideo.so* libtegra* libjetsonpower.so* libgstnvcustomhelper.so* libgstnvdsseimeta.so*");
    return matches_any(families, name);
}

Strings jetson_libraries_needed(const Catalog& catalog) {
    Strings names;
    for (const auto& [path, elf] : catalog.elf_files) {
        for (const std::string& name : elf->needed) {
            if (is_jetson_library(name) && !has(name, "/")) add_unique(names, name);
        }
    }
    return names;
}

}  // namespace imgcheck
