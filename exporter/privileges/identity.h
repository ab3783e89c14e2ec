/* This process's user and capabilities. */
#pragma once

#include "collectors/base/failure.h"

#include <linux/capability.h>
#include <sys/types.h>

#define CAPABILITY(number) (UINT64_C(1) << (number))
#define READING_CAPABILITIES (CAPABILITY(CAP_SYS_PTRACE) | CAPABILITY(CAP_DAC_READ_SEARCH))
#define GROUPS_MAX 64

struct user {
	bool changes; /* else we stay who we are */
	uid_t uid;
	gid_t gid, groups[GROUPS_MAX];
	int group_count;
};

uint64_t capabilities_held(void);

/* Whom root becomes: `name`, or nobody if it is NULL. With `opens_gpu`, also in the groups that may do so. */
int user_choose(const char *name, bool opens_gpu, struct user *user, struct failure *failure);

/* Becomes the user, with at most these capabilities and no way to gain any. Returns 0 or -errno. */
int become(const struct user *user, uint64_t capabilities);
