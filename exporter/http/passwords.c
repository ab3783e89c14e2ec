#include "exporter/http/passwords.h"

#include "collectors/base/text.h"

#include <errno.h>
#include <gnutls/crypto.h>
#include <regex.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <unistd.h>

bool is_bcrypt_hash(const char *text)
{
	regex_t shape;

	if (regcomp(&shape, "^\\$2[aby]\\$[0-9]{2}\\$[./A-Za-z0-9]{53}$", REG_EXTENDED | REG_NOSUB) != 0)
		return false;

	long cost = regexec(&shape, text, 0, NULL, 0) == 0 ? strtol(text + strlen("$2y$"), NULL, 10) : 0;

	regfree(&shape);
	return cost >= BCRYPT_MIN_COST && cost <= BCRYPT_MAX_COST;
}

static struct account *find_account(const struct accounts *accounts, const char *name)
{
	struct account *found = NULL;

	FOR_EACH (account, accounts->list)
		if (equal(account->name, name))
			found = account;
	return found;
}

void accounts_inherit(struct accounts *accounts, const struct accounts *old)
{
	FOR_EACH (account, accounts->list) {
		const struct account *before = find_account(old, account->name);

		if (before && equal(before->hash, account->hash))
			memcpy(account->accepted, before->accepted, DIGEST_BYTES);
	}
}

int hasher_open(struct hasher *hasher)
{
	*hasher = (struct hasher){ eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) };
	return hasher->fd < 0 || getrandom(hasher->key, DIGEST_BYTES, 0) != DIGEST_BYTES ? -errno : 0;
}

void hasher_close(struct hasher *hasher)
{
	if (hasher->busy)
		pthread_join(hasher->thread, NULL);
	if (hasher->fd >= 0)
		close(hasher->fd);
}

static bool digest(const struct hasher *hasher, const char *const *parts, size_t count, unsigned char *out)
{
	gnutls_hmac_hd_t state;

	if (gnutls_hmac_init(&state, GNUTLS_MAC_SHA256, hasher->key, DIGEST_BYTES) < 0)
		return false;
	for (size_t i = 0; i < count; i++)
		gnutls_hmac(state, parts[i], strlen(parts[i]) + 1);
	gnutls_hmac_deinit(state, out);
	return true;
}

/* A name that nobody has is given some user's hash, always the same one's, so that it takes a user's time. */
static bool fill_login(const struct hasher *hasher, const struct accounts *accounts, const char *name,
		       const char *password, struct login *login, struct account **account)
{
	size_t pick;

	if (strlen(password) >= sizeof(login->password) || !digest(hasher, &name, 1, login->digest))
		return false;
	memcpy(&pick, login->digest, sizeof(pick));
	*account = find_account(accounts, name);
	COPY(login->hash, *account ? (*account)->hash : accounts->list.at[pick % accounts->list.count].hash);
	COPY(login->password, password);
	return digest(hasher, (const char *[]){ name, password, login->hash }, 3, login->digest);
}

/* Not the reader of libmicrohttpd, whose interface differs from version to version. */
static bool read_login(const struct hasher *hasher, const struct accounts *accounts,
		       struct MHD_Connection *connection, struct login *login, struct account **account)
{
	const char *header = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Authorization");
	char text[2 * CRYPT_MAX_PASSPHRASE_SIZE] = "";
	gnutls_datum_t plain;

	if (!header || strncasecmp(header, "Basic ", strlen("Basic ")) != 0)
		return false;
	header += strlen("Basic ");
	if (gnutls_base64_decode2(&(gnutls_datum_t){ (unsigned char *)header, strlen(header) }, &plain) < 0)
		return false;
	if (plain.size && plain.size < sizeof(text) && !memchr(plain.data, '\0', plain.size))
		memcpy(text, plain.data, plain.size);
	gnutls_memset(plain.data, 0, plain.size);
	gnutls_free(plain.data);

	char *password = text;
	const char *name = strsep(&password, ":");
	bool filled = password && fill_login(hasher, accounts, name, password, login, account);

	explicit_bzero(text, sizeof(text));
	return filled;
}

static void wipe(struct login *login)
{
	explicit_bzero(login->password, sizeof(login->password));
}

static enum access recall(const struct hasher *hasher, const struct accounts *accounts,
			  struct MHD_Connection *connection, struct login *login, struct account **account)
{
	if (!accounts->list.count)
		return ACCESS_GRANTED;
	if (!read_login(hasher, accounts, connection, login, account))
		return ACCESS_DENIED;
	return *account && gnutls_memcmp((*account)->accepted, login->digest, DIGEST_BYTES) == 0
		       ? ACCESS_GRANTED
		       : ACCESS_UNDECIDED;
}

enum access access_known(const struct hasher *hasher, const struct accounts *accounts,
			 struct MHD_Connection *connection)
{
	CLEANUP(wipe) struct login login = { 0 };
	struct account *account = NULL;

	return recall(hasher, accounts, connection, &login, &account);
}

static void *hash_login(void *context)
{
	struct hasher *hasher = context;
	struct login *login = &hasher->login;
	struct crypt_data work = { 0 };
	const char *hash = crypt_rn(login->password, login->hash, &work, sizeof(work));

	login->matches = hash && gnutls_memcmp(hash, login->hash, sizeof(login->hash)) == 0;
	wipe(login);
	eventfd_write(hasher->fd, 1);
	return NULL;
}

enum access access_decide(struct hasher *hasher, const struct accounts *accounts,
			  struct MHD_Connection *connection)
{
	CLEANUP(wipe) struct login login = { 0 };
	struct account *account = NULL;
	enum access access = recall(hasher, accounts, connection, &login, &account);
	bool done = hasher->done;

	hasher->done = false;
	if (access != ACCESS_UNDECIDED || hasher->busy)
		return access;
	/* The digest covers the hash, so a result from before a change of users is not taken. */
	if (done && gnutls_memcmp(hasher->login.digest, login.digest, DIGEST_BYTES) == 0) {
		if (!account || !hasher->login.matches)
			return ACCESS_DENIED;
		memcpy(account->accepted, login.digest, DIGEST_BYTES);
		return ACCESS_GRANTED;
	}
	hasher->login = login;
	hasher->busy = pthread_create(&hasher->thread, NULL, hash_login, hasher) == 0;
	if (hasher->busy)
		return ACCESS_UNDECIDED;
	wipe(&hasher->login);
	return ACCESS_DENIED;
}

void hasher_collect(struct hasher *hasher)
{
	eventfd_t count;

	if (eventfd_read(hasher->fd, &count) < 0)
		return;
	pthread_join(hasher->thread, NULL);
	hasher->busy = false;
	hasher->done = true;
}
