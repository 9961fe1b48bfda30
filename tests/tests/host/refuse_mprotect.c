/* Preloaded into a JVM: refuses to make a page of libjvm writable, as a security module may. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

int mprotect(void *address, size_t length, int protection) {
    Dl_info owner;
    if ((protection & PROT_WRITE) && dladdr(address, &owner) && strstr(owner.dli_fname, "libjvm.so")) {
        fputs("mprotect refused\n", stderr);
        errno = EACCES;
        return -1;
    }
    return syscall(SYS_mprotect, address, length, protection);
}
