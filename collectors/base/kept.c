#include "collectors/base/kept.h"

#include "collectors/base/text.h"
#include "collectors/base/tree_watch.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define ANSWERS_MAX 32 /* for each source */

struct kept_file {
	int fd;
	enum root root;
	char *path;
	bool used;
	struct trust trust;
	dev_t device;
	ino_t inode;
	mode_t mode;
};

struct answer {
	struct note note;
	enum root root;
	struct trust trust;
};

static void drop(struct kept *kept, struct kept_file *file)
{
	close(file->fd);
	free(file->path);
	*file = kept->files[--kept->count];
}

/* The kernel fails a read of a file that has gone. A plain file that was replaced reads on as it was. */
static bool still_named(const struct roots *roots, struct kept_file *file)
{
	struct stat now;

	if (roots->kernel[file->root] || is_trusted(&file->trust))
		return true;
	if (fstatat(roots->fd[file->root], file->path, &now, 0) < 0 || now.st_ino != file->inode ||
	    now.st_dev != file->device || now.st_mode != file->mode)
		return false;
	if (file->root != ROOT_FS)
		trust_gain(&file->trust, roots->fd[file->root], file->path);
	return true;
}

int kept_file(struct kept *kept, const struct roots *roots, enum root root, const char *path)
{
	/* A source reads its files in the same order each round, so the first try is the one. */
	for (size_t tries = 0; tries < kept->count; tries++) {
		struct kept_file *file = &kept->files[kept->next++ % kept->count];

		if (file->root != root || !equal(file->path, path))
			continue;
		file->used = true;
		if (still_named(roots, file))
			return file->fd;
		drop(kept, file);
		break;
	}
	return -1;
}

void keep_file(struct kept *kept, enum root root, const char *path, int fd)
{
	struct rlimit limit;
	struct stat status;
	/* Half of the descriptors stay free for connections and one-off reads. */
	bool fit = getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)fd < limit.rlim_cur / 2 &&
		   fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
	struct kept_file *larger = fit ? reallocarray(kept->files, kept->count + 1, sizeof(*larger)) : NULL;
	char *copy = larger ? strdup(path) : NULL;

	kept->files = larger ?: kept->files;
	if (copy)
		kept->files[kept->count++] = (struct kept_file){
			fd, root, copy, true, .device = status.st_dev, status.st_ino, status.st_mode
		};
	else
		close(fd);
}

void drop_file(struct kept *kept, int fd)
{
	for (size_t i = kept->count; i-- > 0;)
		if (kept->files[i].fd == fd)
			drop(kept, &kept->files[i]);
}

static struct answer *find_answer(const struct kept *kept, enum note_kind kind, enum root root,
				  const char *path)
{
	FOR_EACH (answer, kept->answers)
		if (answer->note.kind == kind && answer->root == root && equal(answer->note.path, path))
			return answer;
	return NULL;
}

const struct note *kept_answer(const struct kept *kept, enum note_kind kind, enum root root, const char *path)
{
	const struct answer *answer =
		kept->shape == tree_shape() ? find_answer(kept, kind, root, path) : NULL;

	return answer && is_trusted(&answer->trust) ? &answer->note : NULL;
}

bool keeps_answers(const struct kept *kept, const struct roots *roots, enum root root)
{
	return (root == ROOT_SYS || root == ROOT_PROC) && !roots->kernel[root] && tree_shape() &&
	       (kept->shape != tree_shape() || kept->answers.count < ANSWERS_MAX);
}

void keep_answer(struct kept *kept, const struct roots *roots, enum root root, struct note note)
{
	bool of_names =
		note.error == ENOENT || (!note.error && (note.kind == NOTE_LIST || note.kind == NOTE_LINK));
	uint64_t shape = tree_shape();

	if (!of_names || !keeps_answers(kept, roots, root))
		return;
	if (kept->shape != shape) {
		arena_free(&kept->arena);
		kept->answers = (typeof(kept->answers)){ 0 };
		kept->shape = shape;
	}

	struct answer *answer =
		find_answer(kept, note.kind, root, note.path) ?: PUSH(&kept->arena, kept->answers);

	if (is_trusted(&answer->trust) ||
	    (answer->trust.shape == shape && answer->trust.level == TRUST_REFUSED))
		return;
	note.path = arena_string(&kept->arena, note.path);
	note.size = note.error ? 0 : note.size;
	note.data = arena_copy(&kept->arena, note.size ? note.data : "", note.size);
	answer->note = note;
	answer->root = root;
	if (kept->arena.failed)
		kept->shape = 0;
	else
		trust_gain(&answer->trust, roots->fd[root], note.path);
}

void kept_tidy(struct kept *kept)
{
	for (size_t i = kept->count; i-- > 0;) {
		if (kept->files[i].used)
			kept->files[i].used = false;
		else
			drop(kept, &kept->files[i]);
	}
	kept->next = 0;
}

void kept_free(struct kept *kept)
{
	while (kept->count)
		drop(kept, &kept->files[kept->count - 1]);
	free(kept->files);
	arena_free(&kept->arena);
	*kept = (struct kept){ 0 };
}
