#include "exporter/privileges/identity.h"

#include "collectors/base/buffer.h"
#include "collectors/base/files.h"
#include "collectors/base/text.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NOBODY 65534
#define CHANGING_CAPABILITIES (CAPABILITY(CAP_SETUID) | CAPABILITY(CAP_SETGID))

uint64_t capabilities_held(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2] = { 0 };

	syscall(SYS_capget, &header, sets);
	return sets[0].permitted | (uint64_t)sets[1].permitted << 32;
}

/* An empty inheritable set empties the ambient one too. */
static int set_capabilities(uint64_t wanted)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2] = { { (uint32_t)wanted, (uint32_t)wanted },
						  { wanted >> 32, wanted >> 32 } };

	return (int)syscall(SYS_capset, &header, sets);
}

/* In `unshare -r` there is no other user, and root is really the one who ran it. */
static bool is_only_user(void)
{
	CLEANUP(buffer_free) struct buffer map = { 0 };

	read_path("/proc/self/uid_map", FILE_MAX_BYTES, &map);

	const char *line = trim(buffer_text(&map));

	return !strchr(line, '\n') && ends_with(line, " 1");
}

static int look_up(const char *name, struct user *user, struct failure *failure)
{
	const struct passwd *entry = getpwnam(name);
	int number = numbered(name, "");

	if (!entry && number < 0)
		return refuse(failure, "--user: there is no user '%.80s'", name);
	entry = entry ?: getpwuid(number);
	user->uid = entry ? entry->pw_uid : (uid_t)number;
	user->gid = entry ? entry->pw_gid : (gid_t)number;
	if (!user->uid)
		return refuse(failure, "--user: the listener does not run as root");
	user->group_count = entry ? GROUPS_MAX - 2 : 0;
	if (entry && getgrouplist(entry->pw_name, user->gid, user->groups, &user->group_count) < 0)
		return refuse(failure, "--user: '%.80s' is in more than %d groups", name, GROUPS_MAX - 2);
	return 0;
}

static void add_group(struct user *user, const char *name)
{
	const struct group *group = getgrnam(name);

	if (group)
		user->groups[user->group_count++] = group->gr_gid;
}

int user_choose(const char *name, bool opens_gpu, struct user *user, struct failure *failure)
{
	uint64_t held = capabilities_held();
	bool root = getuid() == 0 || geteuid() == 0;

	*user = (struct user){ .uid = NOBODY, .gid = NOBODY };
	if (name && look_up(name, user, failure) < 0)
		return -EINVAL;
	if (name ? user->uid == geteuid() && !root : !root || !held || is_only_user())
		return 0;
	if ((held & CHANGING_CAPABILITIES) != CHANGING_CAPABILITIES)
		return refuse(failure,
			      "serving as user %u takes CAP_SETUID and CAP_SETGID; grant them, or start as "
			      "that user",
			      user->uid);
	user->changes = true;
	if (opens_gpu) {
		add_group(user, "render");
		add_group(user, "video");
	}
	return 0;
}

int become(const struct user *user, uint64_t capabilities)
{
	uint64_t held = capabilities_held();

	if (set_capabilities(held) < 0)
		return -errno;
	/* It takes CAP_SETPCAP. Without that, no_new_privs does as well. */
	for (int number = 0; number < 64 && held & CAPABILITY(CAP_SETPCAP); number++)
		if (!(capabilities & CAPABILITY(number)))
			prctl(PR_CAPBSET_DROP, number);
	if (user->changes && ((capabilities && prctl(PR_SET_KEEPCAPS, 1) < 0) ||
			      setgroups(user->group_count, user->groups) < 0 ||
			      setresgid(user->gid, user->gid, user->gid) < 0 ||
			      setresuid(user->uid, user->uid, user->uid) < 0))
		return -errno;
	return set_capabilities(held & capabilities) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0
		       ? -errno
		       : 0;
}
