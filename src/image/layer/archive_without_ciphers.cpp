// libarchive's zip reader names these two tables of functions, and calls them only once it has a passphrase, which
// imgcheck never gives it. Defined here, they keep libarchive's own out of the executable. Debian builds those on
// Nettle, which is under the LGPL.
#include <array>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" const std::array<void (*)(), 16> __archive_cryptor{};
extern "C" const std::array<void (*)(), 16> __archive_hmac{};
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
