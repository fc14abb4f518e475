#include "os/process_root.h"

#include "base/text.h"
#include "os/mappings.h"
#include "os/posix/posix.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_LINKS = 40 /* as in Linux */
};

struct walk {
    uint32_t pid;
    struct buffer *way;
    size_t start_size; /* of the part of the way that ".." cannot take back */
    bool starts_at_root;
    struct buffer rest; /* of the path */
    size_t at;          /* in it */
};

static void start_walk(struct walk *walk, bool at_root)
{
    walk->way->size = 0;
    buffer_format(walk->way, "/proc/%u/%s", walk->pid, at_root ? "root" : "cwd");
    walk->start_size = walk->way->size;
    walk->starts_at_root = at_root;
}

static void go_up(struct walk *walk)
{
    struct buffer *way = walk->way;
    if (way->size > walk->start_size) {
        const char *text = buffer_string(way);
        way->size = way->failed ? 0 : (size_t)(strrchr(text, '/') - text);
    } else if (!walk->starts_at_root) {
        buffer_text(way, "/..");
        walk->start_size = way->size;
    }
}

/* If the way ends at a link, puts the link's content before the rest. */
static bool follow_link(struct walk *walk)
{
    char content[PATH_MAX];
    ssize_t size = readlink(buffer_string(walk->way), content, sizeof content);
    if (size <= 0)
        return false;
    struct buffer rest = {0};
    buffer_format(&rest, "%.*s/%s", (int)size, content, buffer_string(&walk->rest) + walk->at);
    buffer_deinit(&walk->rest);
    walk->rest = rest;
    walk->at = 0;
    if (content[0] == '/')
        start_walk(walk, true);
    else
        go_up(walk);
    return true;
}

bool process_root_resolve(uint32_t pid, const char *path, struct buffer *way)
{
    struct walk walk = {.pid = pid, .way = way};
    buffer_text(&walk.rest, path);
    start_walk(&walk, path[0] == '/');
    int links = 0;
    while (walk.at < walk.rest.size && links <= MAX_LINKS && !walk.rest.failed) {
        const char *text = buffer_string(&walk.rest) + walk.at;
        struct bytes part = {(const uint8_t *)text, strcspn(text, "/")};
        walk.at += part.size + (text[part.size] == '/');
        if (bytes_equal(part, "..")) {
            go_up(&walk);
        } else if (part.size > 0 && !bytes_equal(part, ".")) {
            buffer_format(way, "/%.*s", (int)part.size, text);
            links += follow_link(&walk);
        }
    }
    if (links > MAX_LINKS)
        way->size = 0;
    bool ok = !walk.rest.failed && !way->failed;
    buffer_deinit(&walk.rest);
    return ok;
}

bool process_root_resolve_mapped(uint32_t pid, const char *path, struct buffer *way)
{
    char link[32];
    char root[PATH_MAX];
    snprintf(link, sizeof link, "/proc/%u/root", pid);
    ssize_t size = readlink(link, root, sizeof root);
    bool is_below = size > 1 && strncmp(path, root, (size_t)size) == 0 && path[size] == '/';
    return process_root_resolve(pid, is_below ? path + size : path, way);
}

/* False also if theirs is closed to us. */
static bool differs(const char *theirs, const char *ours)
{
    struct file_status a;
    struct file_status b;
    return path_get_status(theirs, &a) &&
           (!path_get_status(ours, &b) || a.identity.inode != b.identity.inode ||
            a.identity.device != b.identity.device);
}

bool process_shares_our_mounts(uint32_t pid)
{
    char path[40];
    snprintf(path, sizeof path, "/proc/%u/ns/mnt", pid);
    return !differs(path, "/proc/self/ns/mnt");
}

bool process_has_own_files(uint32_t pid)
{
    struct buffer way = {0};
    struct mappings mappings = {0};
    bool has_own = process_root_resolve(pid, "/", &way) && differs(buffer_string(&way), "/");
    if (!has_own && !process_shares_our_mounts(pid) && mappings_read(&mappings, pid))
        for (const struct mapping *mapping = mappings.list.items;
             !has_own && mapping < vector_end(&mappings.list); mapping++)
            has_own = mapping->file_offset == 0 && process_root_resolve(pid, mapping->path, &way) &&
                      differs(buffer_string(&way), mapping->path);
    mappings_deinit(&mappings);
    buffer_deinit(&way);
    return has_own;
}
