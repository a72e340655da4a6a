include(GNUInstallDirs)

# The manual page and the completions come from the executable itself.
set(shared_files ${PROJECT_BINARY_DIR}/share)
set(generated_kinds man bash zsh fish)
set(generated_paths man/man1/imgcheck.1 bash-completion/completions/imgcheck zsh/vendor-completions/_imgcheck
                    fish/vendor_completions.d/imgcheck.fish)
foreach(kind path IN ZIP_LISTS generated_kinds generated_paths)
  cmake_path(GET path PARENT_PATH folder)
  file(MAKE_DIRECTORY ${shared_files}/${folder})
  add_custom_command(TARGET imgcheck POST_BUILD COMMAND imgcheck generate ${kind} > ${shared_files}/${path})
endforeach()

if(SKBUILD)
  set(CMAKE_INSTALL_BINDIR ${SKBUILD_SCRIPTS_DIR})
  set(CMAKE_INSTALL_DOCDIR ${SKBUILD_DATA_DIR}/share/doc/imgcheck)
  set(CMAKE_INSTALL_DATADIR ${SKBUILD_DATA_DIR}/share)
endif()
install(TARGETS imgcheck)
install(DIRECTORY ${shared_files}/ TYPE DATA)
install(FILES LICENSE CONTRIBUTING.md NOTICES.md README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

# The full licence texts of what is linked in, as Debian or conda-forge ships them.
file(GLOB boost_packages RELATIVE /usr/share/doc /usr/share/doc/libboost1.*-dev)
foreach(package ${boost_packages} libarchive-dev libbz2-dev libc6 libcli11-dev libfmt-dev liblz4-dev liblzma-dev
                libsquashfuse-dev libssl-dev libtomlplusplus-dev libyaml-dev libzstd-dev zlib1g-dev)
  install(FILES /usr/share/doc/${package}/copyright DESTINATION ${CMAKE_INSTALL_DOCDIR}/licenses RENAME ${package} OPTIONAL)
endforeach()
get_property(pinned_libraries GLOBAL PROPERTY pinned_libraries)
foreach(name IN LISTS pinned_libraries)
  install(DIRECTORY ${IMGCHECK_DEPENDENCIES}/${name}/licenses/ DESTINATION ${CMAKE_INSTALL_DOCDIR}/licenses/${name} OPTIONAL)
endforeach()
install(FILES ${ISAL_PREFIX}/LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR}/licenses RENAME isa-l OPTIONAL)
install(FILES /usr/share/common-licenses/Apache-2.0 /usr/share/common-licenses/LGPL-2.1
              /usr/share/common-licenses/GPL-3
        DESTINATION ${CMAKE_INSTALL_DOCDIR}/licenses OPTIONAL)

set(CPACK_GENERATOR TGZ)
find_program(DPKG dpkg)
if(DPKG)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_FILE_NAME imgcheck-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The imgcheck project")
set(CPACK_PACKAGE_DESCRIPTION "Predicts which libraries each GPU program in an image will load, and repairs what it can.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
include(CPack)
