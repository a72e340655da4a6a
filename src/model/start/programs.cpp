#include "start/programs.hpp"

#include "support/lists.hpp"

namespace imgcheck {

bool is_question(std::string_view name) {
    static const Strings names = words(
        "grep egrep fgrep cmp diff ls stat pgrep pidof ping nc ncat getent mountpoint lspci lsmod ldd expr tty which "
        "id "
        "whoami test [ [[ false dpkg-query");
    return contains(names, name) || is_runtime_program(name);
}

bool changes_operands(std::string_view name) {
    static const Strings names = words(
        "cp mv ln rm rmdir mkdir touch chmod chown chgrp install tee rsync setfacl dos2unix "
        "patchelf strip mkfifo mount setcap");
    return contains(names, name);
}

bool is_utility(std::string_view name) {
    static const Strings names = words(
        "echo printf true cat head tail sed awk gawk mawk cut tr sort uniq wc seq date sleep dirname basename readlink "
        "realpath pwd uname hostname nproc printenv mktemp file du df free ps kill pkill killall less more tput stty "
        "clear "
        "md5sum sha1sum sha256sum sha512sum base64 od xxd hexdump strings readelf objdump nm jq envsubst getopt "
        "getconf "
        "groups locale locale-check locale-gen dircolors lesspipe ldconfig sync logger useradd usermod userdel "
        "groupadd "
        "groupmod adduser addgroup passwd chpasswd service systemctl ssh ssh-agent ssh-add ssh-keygen openssl ip "
        "sysctl "
        "man whereis link unlink update-ca-certificates find xargs apt apt-get dpkg dnf yum microdnf apk rpm "
        "update-alternatives");
    return contains(names, name) || is_question(name) || changes_operands(name) || makes_files(name);
}

}  // namespace imgcheck
