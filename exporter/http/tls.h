/* What a handshake offers, and whose certificate it accepts. */
#pragma once

#include "collectors/base/failure.h"

#include <gnutls/gnutls.h>

enum client_auth { AUTH_NONE, AUTH_REQUEST, AUTH_REQUIRE_ANY, AUTH_VERIFY_IF_GIVEN, AUTH_REQUIRE_VERIFIED };

struct pem {
	const char *text; /* NULL if it is not given */
	const char *origin;
};

typedef LIST(const char *) texts;

/* Starts zeroed. The configuration fills the first part, and tls_prepare() the second. */
struct tls {
	struct pem cert, key, client_ca;
	enum client_auth client_auth;
	texts allowed_sans, suites, curves;
	bool without_tls12, without_tls13, client_chooses;

	gnutls_certificate_credentials_t credentials;
	gnutls_priority_t priority, tls12_priority;
};

/* The toolkit's names for those that are implemented. Both end in NULL. */
extern const char *const tls_suite_names[], *const tls_curve_names[];

int tls_prepare(struct tls *tls, struct arena *arena, struct failure *failure);
void tls_free(struct tls *tls);

/* Before the handshake. `tls` must outlive the session's use. False on failure. */
bool tls_apply(struct tls *tls, gnutls_session_t session);

/* Whether the client's certificate, or its lack of one, will do. */
bool tls_accepts(const struct tls *tls, gnutls_session_t session);
