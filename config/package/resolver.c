/* Linked into the static binary only. Left to /etc/nsswitch.conf, a static glibc loads the host's
 * NSS modules, and with them a second libc of another release, which can crash it. These two
 * sources are built in. */
#include <nss.h>

__attribute__((constructor)) static void use_built_in_sources(void) {
    __nss_configure_lookup("hosts", "files dns");
}
