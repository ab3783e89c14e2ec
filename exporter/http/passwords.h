/* Basic authentication. A hash takes as long as a hundred scrapes, so it runs on another thread, and once. */
#pragma once

#include "collectors/base/arena.h"

#include <crypt.h>
#include <microhttpd.h>
#include <pthread.h>

#define BCRYPT_MIN_COST 4
#define BCRYPT_MAX_COST 16 /* seconds a guess */
#define BCRYPT_HASH_LENGTH 60
#define DIGEST_BYTES 32

struct account {
	const char *name, *hash;
	unsigned char accepted[DIGEST_BYTES]; /* a keyed digest of the login that last passed, or zeros */
};

struct accounts {
	LIST(struct account) list;
};

struct login {
	char password[CRYPT_MAX_PASSPHRASE_SIZE], hash[BCRYPT_HASH_LENGTH + 1];
	unsigned char digest[DIGEST_BYTES];
	bool matches;
};

/* Hashes one login at a time. */
struct hasher {
	int fd; /* readable when the hash is done */
	unsigned char key[DIGEST_BYTES];
	bool busy, done;
	pthread_t thread;
	struct login login; /* the thread's, while busy */
};

enum access { ACCESS_GRANTED, ACCESS_DENIED, ACCESS_UNDECIDED };

bool is_bcrypt_hash(const char *text);

/* Keeps what is remembered of the users whose hash is the same. */
void accounts_inherit(struct accounts *accounts, const struct accounts *old);

int hasher_open(struct hasher *hasher);
void hasher_close(struct hasher *hasher);

/* Never hashes. */
enum access access_known(const struct hasher *hasher, const struct accounts *accounts,
			 struct MHD_Connection *connection);

/* Starts the hash, or takes its result. While it is undecided, call again after hasher_collect(). */
enum access access_decide(struct hasher *hasher, const struct accounts *accounts,
			  struct MHD_Connection *connection);
void hasher_collect(struct hasher *hasher); /* when `fd` is readable */
