#include "collectors/base/tree_watch.h"

#include "collectors/base/arena.h"
#include "collectors/base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/vfs.h>
#include <unistd.h>

/* Watching costs more than it saves in a tree that keeps changing, or is read once. */
#define STEADY_ROUNDS 2
#define WATCHES_MAX 2048
#define LINKS_MAX 8
#define LOOK_NS (5 * SECOND) /* a mount over a root, or the removal of an empty one, makes no event */
#define WAY_EVENTS (IN_DELETE_SELF | IN_MOVE_SELF | IN_ONLYDIR | IN_DONT_FOLLOW | IN_MASK_ADD)
#define NAME_EVENTS (IN_CREATE | IN_DELETE | IN_MOVE | IN_ATTRIB | IN_DELETE_SELF | IN_MOVE_SELF | IN_ONLYDIR)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int events = -1, steady_rounds;
static uint64_t changes;
static enum { WAYS_UNTRIED, WAYS_WATCHED, WAYS_REFUSED } ways; /* to the roots */
static _Atomic uint64_t shape;

/* The paths that have been followed since the last change. Most start alike. */
static struct arena arena;
static LIST(const char *) followed;

void tree_doubt(void)
{
	shape = 0;
}

uint64_t tree_shape(void)
{
	return shape;
}

/* sysfs, procfs and network file systems change without a word. */
static bool reports_changes(const char *folder)
{
	static const unsigned local[] = { EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, TMPFS_MAGIC,
					  OVERLAYFS_SUPER_MAGIC };
	struct statfs status = { 0 };

	statfs(folder, &status);
	for (size_t i = 0; i < COUNT(local); i++)
		if ((unsigned)status.f_type == local[i])
			return true;
	return false;
}

/* A name that is missing or no folder is covered by the watch on its parent. */
static bool watch_folder(const char *path)
{
	int watch = inotify_add_watch(events, path, NAME_EVENTS);

	if (watch > WATCHES_MAX)
		inotify_rm_watch(events, watch);
	return watch < 0 ? errno == ENOENT || errno == ENOTDIR
			 : watch <= WATCHES_MAX && reports_changes(path);
}

/* Watches each folder on the way, through any links. The first `base` bytes stand for the root. */
static bool follow(const char *path, size_t base, int links)
{
	FOR_EACH (done, followed)
		if (strcmp(*done, path) == 0)
			return true;

	const char *slash = strrchr(path + base, '/');
	const char *parent = slash ? arena_copy(&arena, path, slash - path) : NULL;
	char target[NAME_MAX * 2];
	ssize_t size = parent ? readlinkat(AT_FDCWD, path, target, sizeof(target)) : -1;

	if (followed.count >= WATCHES_MAX || (parent && !follow(parent, base, links)))
		return false;
	if (size > 0 &&
	    (links == LINKS_MAX || size == sizeof(target) || *target == '/' ||
	     !follow(arena_printf(&arena, "%s/%.*s", parent, (int)size, target), base, links + 1)))
		return false;
	if (!watch_folder(path))
		return false;
	*PUSH(&arena, followed) = arena_string(&arena, path);
	return !arena.failed;
}

/* Each folder on the way reports only its own going, since one such as /tmp is busy. A link is refused. */
static bool watch_way(const char *path)
{
	for (const char *end = path; *end;) {
		end = strchrnul(end + 1, '/');

		const char *folder = arena_copy(&arena, path, end - path);

		if (inotify_add_watch(events, folder, WAY_EVENTS) < 0 || !reports_changes(folder))
			return false;
	}
	return true;
}

static bool root_moved(const struct roots *roots, bool changed)
{
	static int64_t looked_ns;
	int64_t now = now_ns();

	if (ways == WAYS_WATCHED && !changed && now - looked_ns < LOOK_NS)
		return false;
	looked_ns = now;
	if (ways == WAYS_UNTRIED && steady_rounds == STEADY_ROUNDS) {
		ways = WAYS_WATCHED;
		for (int i = 0; i < ROOT_COUNT; i++)
			if (root_may_move(roots, i) && !watch_way(roots->path[i]))
				ways = WAYS_REFUSED;
	}
	return roots_reopen(roots);
}

void tree_check(const struct roots *roots)
{
	char queue[4096];
	bool changed = false;

	if (roots->kernel[ROOT_SYS] && roots->kernel[ROOT_PROC])
		return;
	pthread_mutex_lock(&lock);
	while (events >= 0 && read(events, queue, sizeof(queue)) > 0)
		changed = true;
	if (root_moved(roots, changed) || changed) {
		changes++;
		steady_rounds = 0;
		ways = WAYS_UNTRIED;
		followed = (typeof(followed)){ 0 };
		arena_reset(&arena);
	}
	if (steady_rounds < STEADY_ROUNDS && ++steady_rounds == STEADY_ROUNDS && events < 0)
		events = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	shape = steady_rounds == STEADY_ROUNDS && events >= 0 ? changes + 1 : 0;
	pthread_mutex_unlock(&lock);
}

bool is_trusted(const struct trust *trust)
{
	return trust->level == TRUST_SURE && trust->shape == shape;
}

void trust_gain(struct trust *trust, int root_fd, const char *path)
{
	uint64_t now = shape;
	char root[32];

	if (!now)
		return;
	if (trust->shape == now) {
		trust->level = trust->level == TRUST_REFUSED ? TRUST_REFUSED : TRUST_SURE;
		return;
	}
	/* By its descriptor, since the way to the root may be closed to the user that we have become. */
	snprintf(root, sizeof(root), "/proc/self/fd/%d", root_fd);
	pthread_mutex_lock(&lock);

	bool watched = followed.count < WATCHES_MAX && reports_changes(root) &&
		       follow(arena_printf(&arena, "%s/%s", root, path), strlen(root), 0);

	*trust = (struct trust){ now, watched ? TRUST_WATCHED : TRUST_REFUSED };
	pthread_mutex_unlock(&lock);
}
