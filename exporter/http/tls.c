#include "exporter/http/tls.h"

#include "collectors/base/text.h"

#include <arpa/inet.h>
#include <errno.h>
#include <gnutls/x509.h>

#define MAX_CHAIN 16
#define MAX_SAN_BYTES 2048
#define CIPHERS ":+AES-128-GCM:+AES-256-GCM:+CHACHA20-POLY1305"

const char *const tls_suite_names[] = {
	"TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256",
	"TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384",
	"TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256",
	"TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256",
	"TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384",
	"TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256",
	/* Those of TLS 1.3, which the toolkit lets be named and always offers. */
	"TLS_AES_128_GCM_SHA256",
	"TLS_AES_256_GCM_SHA384",
	"TLS_CHACHA20_POLY1305_SHA256",
	NULL,
};
const char *const tls_curve_names[] = { "X25519", "CurveP256", "CurveP384", "CurveP521", NULL };

static gnutls_datum_t datum_of(const struct pem *pem)
{
	return (gnutls_datum_t){ (unsigned char *)pem->text, strlen(pem->text) };
}

static int load_identity(struct tls *tls, struct failure *failure)
{
	gnutls_datum_t cert = datum_of(&tls->cert), key = datum_of(&tls->key);
	int code = gnutls_certificate_allocate_credentials(&tls->credentials)
			   ?: gnutls_certificate_set_x509_key_mem(tls->credentials, &cert, &key,
								  GNUTLS_X509_FMT_PEM);

	if (code == GNUTLS_E_CERTIFICATE_KEY_MISMATCH)
		return refuse(failure, "%s does not match the certificate in %s", tls->key.origin,
			      tls->cert.origin);
	if (code < 0)
		return refuse(failure, "%s and %s are not a PEM certificate and its unencrypted key: %s",
			      tls->cert.origin, tls->key.origin, gnutls_strerror(code));
	return 0;
}

static int load_client_ca(struct tls *tls, struct failure *failure)
{
	if (!tls->client_ca.text)
		return 0;

	gnutls_datum_t ca = datum_of(&tls->client_ca);

	if (gnutls_certificate_set_x509_trust_mem(tls->credentials, &ca, GNUTLS_X509_FMT_PEM) <= 0)
		return refuse(failure, "%s does not hold PEM certificates", tls->client_ca.origin);
	return 0;
}

static bool has_rsa_key(const struct tls *tls)
{
	gnutls_x509_privkey_t key;

	if (gnutls_certificate_get_x509_key(tls->credentials, 0, &key) < 0)
		return false;

	int algorithm = gnutls_x509_privkey_get_pk_algorithm(key);

	gnutls_x509_privkey_deinit(key);
	return algorithm == GNUTLS_PK_RSA || algorithm == GNUTLS_PK_RSA_PSS;
}

/* GnuTLS takes ciphers, not suites. The key settles the rest of a suite's name. */
static const char *tls12_ciphers(const struct tls *tls, struct arena *arena)
{
	static const char *const names[] = { "AES-128-GCM", "AES-256-GCM", "CHACHA20-POLY1305" };
	const char *usable = has_rsa_key(tls) ? "TLS_ECDHE_RSA_" : "TLS_ECDHE_ECDSA_", *ciphers = "";

	FOR_EACH (suite, tls->suites)
		if (after(*suite, usable))
			ciphers = arena_printf(arena, "%s:+%s", ciphers,
					       names[name_index(tls_suite_names, *suite) % COUNT(names)]);
	return tls->suites.count && !tls->without_tls12 ? ciphers : CIPHERS;
}

static int make_priority(const struct tls *tls, const char *ciphers, struct arena *arena,
			 gnutls_priority_t *priority)
{
	static const char *const names[] = { "X25519", "SECP256R1", "SECP384R1", "SECP521R1" };
	const char *groups = tls->curves.count ? "" : ":+GROUP-EC-ALL";

	FOR_EACH (curve, tls->curves)
		groups = arena_printf(arena, "%s:+GROUP-%s", groups,
				      names[name_index(tls_curve_names, *curve)]);

	const char *text = arena_printf(
		arena, "NORMAL:-KX-ALL:+ECDHE-ECDSA:+ECDHE-RSA:-VERS-ALL%s%s:-CIPHER-ALL%s:-GROUP-ALL%s%s",
		tls->without_tls13 ? "" : ":+VERS-TLS1.3", tls->without_tls12 ? "" : ":+VERS-TLS1.2", ciphers,
		groups, tls->client_chooses ? "" : ":%SERVER_PRECEDENCE");

	return gnutls_priority_init(priority, text, NULL);
}

int tls_prepare(struct tls *tls, struct arena *arena, struct failure *failure)
{
	if (load_identity(tls, failure) < 0 || load_client_ca(tls, failure) < 0)
		return -EINVAL;

	const char *ciphers = tls12_ciphers(tls, arena);

	if (!*ciphers)
		return refuse(failure,
			      "cipher_suites has no TLS 1.2 suite for this kind of key; add one, or set "
			      "min_version: TLS13");

	int code = make_priority(tls, CIPHERS, arena, &tls->priority)
			   ?: make_priority(tls, ciphers, arena, &tls->tls12_priority);

	return code ? refuse(failure, "cannot set up TLS: %s", gnutls_strerror(code)) : 0;
}

void tls_free(struct tls *tls)
{
	if (tls->credentials)
		gnutls_certificate_free_credentials(tls->credentials);
	gnutls_priority_deinit(tls->priority);
	gnutls_priority_deinit(tls->tls12_priority);
}

static bool has_allowed_san(const struct tls *tls, gnutls_x509_crt_t certificate)
{
	for (unsigned index = 0;; index++) {
		char name[MAX_SAN_BYTES] = "", address[INET6_ADDRSTRLEN];
		size_t size = sizeof(name) - 1;
		int type = gnutls_x509_crt_get_subject_alt_name(certificate, index, name, &size, NULL);
		const char *text = NULL;

		if (type < 0 && type != GNUTLS_E_SHORT_MEMORY_BUFFER)
			return false;
		if (type == GNUTLS_SAN_IPADDRESS &&
		    (size == sizeof(struct in_addr) || size == sizeof(struct in6_addr)))
			text = inet_ntop(size == sizeof(struct in_addr) ? AF_INET : AF_INET6, name, address,
					 sizeof(address));
		else if (type == GNUTLS_SAN_DNSNAME || type == GNUTLS_SAN_RFC822NAME ||
			 type == GNUTLS_SAN_URI)
			text = strlen(name) == size ? name
						    : NULL; /* a NUL must not cut it to an allowed one */
		FOR_EACH (allowed, tls->allowed_sans)
			if (text && equal(*allowed, text))
				return true;
	}
}

static bool is_trusted(const struct tls *tls, gnutls_x509_crt_t *chain, unsigned length)
{
	gnutls_typed_vdata_st purpose = { GNUTLS_DT_KEY_PURPOSE_OID,
					  (unsigned char *)GNUTLS_KP_TLS_WWW_CLIENT };
	gnutls_x509_trust_list_t authorities;
	unsigned faults = 0;

	gnutls_certificate_get_trust_list(tls->credentials, &authorities);
	return gnutls_x509_trust_list_verify_crt2(authorities, chain, length, &purpose, 1, 0, &faults,
						  NULL) == 0 &&
	       !faults && (!tls->allowed_sans.count || has_allowed_san(tls, chain[0]));
}

bool tls_accepts(const struct tls *tls, gnutls_session_t session)
{
	gnutls_x509_crt_t chain[MAX_CHAIN] = { 0 };
	unsigned length = 0;
	const gnutls_datum_t *sent = gnutls_certificate_get_peers(session, &length);

	if (!sent || !length)
		return tls->client_auth != AUTH_REQUIRE_ANY && tls->client_auth != AUTH_REQUIRE_VERIFIED;
	if (tls->client_auth < AUTH_VERIFY_IF_GIVEN)
		return true;

	bool good = length <= MAX_CHAIN;

	for (unsigned i = 0; good && i < length; i++)
		good = gnutls_x509_crt_init(&chain[i]) == 0 &&
		       gnutls_x509_crt_import(chain[i], &sent[i], GNUTLS_X509_FMT_DER) == 0;
	good = good && is_trusted(tls, chain, length);
	for (size_t i = 0; i < MAX_CHAIN && chain[i]; i++)
		gnutls_x509_crt_deinit(chain[i]);
	return good;
}

static int verify_client(gnutls_session_t session)
{
	return tls_accepts(gnutls_session_get_ptr(session), session) ? 0 : GNUTLS_E_CERTIFICATE_ERROR;
}

/* GnuTLS has one list of ciphers for both versions, and cipher_suites is for TLS 1.2 alone. */
static int narrow_ciphers(gnutls_session_t session)
{
	const struct tls *tls = gnutls_session_get_ptr(session);

	return gnutls_protocol_get_version(session) == GNUTLS_TLS1_3
		       ? 0
		       : gnutls_priority_set(session, tls->tls12_priority);
}

bool tls_apply(struct tls *tls, gnutls_session_t session)
{
	static const gnutls_certificate_request_t requests[] = {
		[AUTH_NONE] = GNUTLS_CERT_IGNORE,
		[AUTH_REQUEST] = GNUTLS_CERT_REQUEST,
		[AUTH_REQUIRE_ANY] = GNUTLS_CERT_REQUIRE,
		[AUTH_VERIFY_IF_GIVEN] = GNUTLS_CERT_REQUEST,
		[AUTH_REQUIRE_VERIFIED] = GNUTLS_CERT_REQUIRE,
	};

	gnutls_session_set_ptr(session, tls); /* libmicrohttpd needs it only for pre-shared keys */
	gnutls_certificate_server_set_request(session, requests[tls->client_auth]);
	gnutls_session_set_verify_function(session, verify_client);
	gnutls_handshake_set_post_client_hello_function(session, narrow_ciphers);
	return gnutls_priority_set(session, tls->priority) == 0 &&
	       gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, tls->credentials) == 0;
}
