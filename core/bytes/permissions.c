#include "core/bytes/permissions.h"

#include <endian.h>
#include <errno.h>
#include <linux/limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ACCESS_ACL "system.posix_acl_access"
#define DEFAULT_ACL "system.posix_acl_default"
#define NFS4_ACL "system.nfs4_acl"

typedef struct inheritance {
    int fd;
    const char *old_path;
    bool keeps_group;
    mode_t mode;
    char *value; /* room for any attribute */
} inheritance;

/* If the new file has another group, users move between "group" and "others". So that no one gains,
 * both get only the rights that all groups and the others had in common. Returns those. */
static mode_t narrow_acl(char *acl, ssize_t size) {
    struct posix_acl_xattr_entry *entries = (void *)(acl + sizeof(struct posix_acl_xattr_header));
    int64_t count = size / (ssize_t)sizeof *entries;
    uint16_t common = htole16(S_IRWXO);
    for (int64_t i = 0; i < count; i++) {
        if (le16toh(entries[i].e_tag) & (ACL_GROUP_OBJ | ACL_GROUP | ACL_MASK | ACL_OTHER)) {
            common &= entries[i].e_perm;
        }
    }
    for (int64_t i = 0; i < count; i++) {
        if (le16toh(entries[i].e_tag) & (ACL_GROUP_OBJ | ACL_OTHER)) {
            entries[i].e_perm = common;
        }
    }
    return le16toh(common);
}

static bool lacks_attribute(void) {
    return errno == ENODATA || errno == EOPNOTSUPP;
}

/* The directory's default ACL has given the new file one, even if the old file has none. */
static bool copy_access_acl(inheritance *self) {
    ssize_t size = getxattr(self->old_path, ACCESS_ACL, self->value, XATTR_SIZE_MAX);
    if (size < 0 && !lacks_attribute()) {
        return false;
    }
    if (size < 0) {
        mode_t common = self->mode & self->mode >> 3 & S_IRWXO;
        if (!self->keeps_group) {
            self->mode = (self->mode & ~(mode_t)(S_IRWXG | S_IRWXO)) | common << 3 | common;
        }
        return fremovexattr(self->fd, ACCESS_ACL) == 0 || lacks_attribute();
    }
    if (!self->keeps_group) {
        self->mode = (self->mode & ~(mode_t)S_IRWXO) | narrow_acl(self->value, size);
    }
    return fsetxattr(self->fd, ACCESS_ACL, self->value, (size_t)size, 0) == 0;
}

/* True if the attribute was copied, or if the old file lacks it. */
static bool copy_attribute(const inheritance *self, const char *name) {
    ssize_t size = getxattr(self->old_path, name, self->value, XATTR_SIZE_MAX);
    return size < 0 ? lacks_attribute()
                    : fsetxattr(self->fd, name, self->value, (size_t)size, 0) == 0;
}

static void copy_labels(const inheritance *self, char *names) {
    ssize_t size = listxattr(self->old_path, names, XATTR_LIST_MAX);
    for (const char *name = names; name < names + max_i64(size, 0); name += strlen(name) + 1) {
        if (strncmp(name, "user.", strlen("user.")) == 0 || same_text(name, "security.selinux")) {
            copy_attribute(self, name);
        }
    }
}

tnio_status inherit_permissions(int fd, const char *old_path, const struct stat *old,
                                tnio_error **err) {
    SCOPED_ARRAY(char, room);
    room = malloc(XATTR_SIZE_MAX + XATTR_LIST_MAX);
    TRY_MEMORY(room, err);
    inheritance self = {
        .fd = fd, .old_path = old_path, .mode = old->st_mode & 07777, .value = room};
    copy_labels(&self, room + XATTR_SIZE_MAX);
    /* Only root may keep the owner, and some file systems have no modes, so these may fail. */
    self.keeps_group =
        fchown(fd, old->st_uid, old->st_gid) == 0 || fchown(fd, (uid_t)-1, old->st_gid) == 0;
    if (S_ISDIR(old->st_mode)) {
        fremovexattr(fd, DEFAULT_ACL);
        copy_attribute(&self, DEFAULT_ACL);
    }
    fchmod(fd, copy_access_acl(&self) ? self.mode : self.mode & S_IRWXU);
    /* An NFSv4 ACL is copied last, since a change of mode rewrites it. */
    if (self.keeps_group && !copy_attribute(&self, NFS4_ACL)) {
        fchmod(fd, self.mode & S_IRWXU);
    }
    return TNIO_OK;
}
