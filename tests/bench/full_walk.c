/* Finds DRM clients by a stat of every descriptor of every process. Prints CPU seconds, descriptors, finds.
 */
#include <ctype.h>
#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <time.h>

#define DRM_MAJOR 226

struct counts {
	long descriptors, clients;
};

static double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void walk_process(const char *pid, struct counts *counts)
{
	char path[300];
	struct stat file;

	snprintf(path, sizeof(path), "/proc/%s/fd", pid);

	DIR *folder = opendir(path);

	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		if (!isdigit(entry->d_name[0]) || fstatat(dirfd(folder), entry->d_name, &file, 0) < 0)
			continue;
		counts->descriptors++;
		counts->clients += S_ISCHR(file.st_mode) && major(file.st_rdev) == DRM_MAJOR;
	}
	closedir(folder);
}

int main(void)
{
	struct counts counts = { 0 };
	double start = cpu_seconds();
	DIR *proc = opendir("/proc");

	if (!proc)
		err(1, "/proc");
	for (const struct dirent *entry; (entry = readdir(proc));)
		if (isdigit(entry->d_name[0]))
			walk_process(entry->d_name, &counts);
	closedir(proc);
	printf("%.9f %ld %ld\n", cpu_seconds() - start, counts.descriptors, counts.clients);
	return 0;
}
