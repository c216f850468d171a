#include "io/permissions.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

#ifdef __linux__
#include <linux/limits.h>
#include <sys/xattr.h>

static const char posix_acl[] = "system.posix_acl_access";

typedef struct attributes {
    char names[XATTR_LIST_MAX], value[XATTR_SIZE_MAX];
} attributes;

/* These vouch for the old file's bytes, and the kernel drops or renews them on any write. */
static bool is_about_content(const char *name) {
    return strcmp(name, "security.capability") == 0 || strcmp(name, "security.ima") == 0 ||
           strcmp(name, "security.evm") == 0;
}

static int copy_attribute(int to, int from, const char *name, char value[XATTR_SIZE_MAX]) {
    ssize_t size = fgetxattr(from, name, value, XATTR_SIZE_MAX);
    if (size >= 0 && fsetxattr(to, name, value, (size_t)size, 0) == 0) return 0;
    /* With an ACL, the mode's group bits are its mask. Alone they would open the file to its group.
     */
    if (strcmp(name, posix_acl) == 0) return errno == ENOTSUP ? EPERM : errno;
    /* Others, such as an SELinux label, may not be this process's to set. */
    bool is_denied = errno == EPERM || errno == EACCES || errno == ENOTSUP || errno == ENODATA;
    return is_denied ? 0 : errno;
}

static int copy_attributes(int to, int from, bool *has_acl) {
    (void)fremovexattr(to, posix_acl); /* The folder's default ACL, which `from` may not have. */
    attributes *room = bt_alloc(sizeof *room);
    if (!room) return ENOMEM;
    ssize_t size = flistxattr(from, room->names, sizeof room->names);
    int failure = size < 0 ? errno : 0;
    /* A mount that has no attributes fails for the new file too, and not always with ENOTSUP. */
    if (failure && flistxattr(to, NULL, 0) < 0) failure = 0;
    for (ssize_t at = 0; at < size && !failure; at += (ssize_t)strlen(room->names + at) + 1) {
        const char *name = room->names + at;
        *has_acl |= strcmp(name, posix_acl) == 0;
        if (!is_about_content(name)) failure = copy_attribute(to, from, name, room->value);
    }
    bt_free(room);
    return failure;
}
#else
#include <copyfile.h>

/* On macOS an ACL leaves the meaning of the mode alone. */
static int copy_attributes(int to, int from, bool *has_acl) {
    (void)has_acl;
    return fcopyfile(from, to, NULL, COPYFILE_ACL | COPYFILE_XATTR) < 0 ? errno : 0;
}
#endif

int bt_copy_permissions(int to, int from) {
    struct stat model, made;
    if (fstat(from, &model) < 0 || fstat(to, &made) < 0) return errno;
    /* Only root may give a file away, but its owner may still keep the group. */
    if ((made.st_uid != model.st_uid || made.st_gid != model.st_gid) &&
        fchown(to, model.st_uid, model.st_gid) < 0 && fchown(to, (uid_t)-1, model.st_gid) < 0 &&
        errno == EIO) {
        return EIO;
    }
    bool has_acl = false;
    int failure = copy_attributes(to, from, &has_acl);
    if (failure) return failure;
    if (fstat(to, &made) < 0) return errno;
    mode_t mode = model.st_mode & 0777;
    /* A group that the file did not belong to gets what everyone else has, and no more. */
    if (made.st_gid != model.st_gid && !has_acl) mode &= 0707 | (mode & 07) << 3;
    if ((made.st_mode & 0777) == mode || fchmod(to, mode) == 0) return 0;
    return errno == EPERM ? ENOTSUP : errno; /* FAT, for one, has no modes. */
}
