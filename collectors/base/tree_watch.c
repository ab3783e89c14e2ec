#include "collectors/base/tree_watch.h"

#include "collectors/base/arena.h"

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

#define STEADY_ROUNDS                                                                                        \
	2 /* watching costs more than it saves in a tree that keeps changing, or is read once                \
	   */
#define WATCHES_MAX 2048
#define LINKS_MAX 8
#define NAME_EVENTS (IN_CREATE | IN_DELETE | IN_MOVE | IN_ATTRIB | IN_DELETE_SELF | IN_MOVE_SELF | IN_ONLYDIR)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int events = -1, steady_rounds;
static uint64_t changes;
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

void tree_check(bool root_moved)
{
	char queue[4096];
	bool changed = root_moved;

	pthread_mutex_lock(&lock);
	while (events >= 0 && read(events, queue, sizeof(queue)) > 0)
		changed = true;
	if (changed) {
		changes++;
		steady_rounds = 0;
		followed = (typeof(followed)){ 0 };
		arena_reset(&arena);
	}
	if (steady_rounds < STEADY_ROUNDS && ++steady_rounds == STEADY_ROUNDS && events < 0)
		events = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	shape = steady_rounds == STEADY_ROUNDS && events >= 0 ? changes + 1 : 0;
	pthread_mutex_unlock(&lock);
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
