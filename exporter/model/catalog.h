/* Which models of a list a machine can hold, as a pure function of one snapshot. */
#pragma once

#include "exporter/model/fit.h"

#define CATALOG_VERSION 1 /* of the JSON */

/* One way to run a model. */
struct variant {
	const char *id;
	const char *backend; /* as it is shown; may be empty */
	enum { RUNS_ON_BACKEND, RUNS_ON_ANY_GPU, RUNS_IN_CLOUD } runs;
	struct reading min_bytes;
	bool lower_bound; /* it needs more than that, by an unknown amount */

	/* The answer. */
	enum verdict verdict;
	bool may_fit; /* unknown only because the size is a lower bound */
	bool loaded;
	struct target best; /* less its notes */
};

struct catalog_model {
	const char *alias;
	const char *server; /* where it is installed; NULL for a file's */
	LIST(struct variant) variants;
	enum verdict verdict;
	bool loaded;
};

/* A server that did not list its models. */
struct unlisted {
	const char *server, *reason;
};

struct catalog {
	LIST(struct catalog_model) models;
	LIST(struct unlisted) unlisted;
	struct reading version, hidden_variants;
	enum verdict verdict;
};

/* Adds a model of which only the size on disk is known. */
void catalog_add_installed(struct catalog *catalog, const char *server, const char *name,
			   struct reading file_bytes, bool cloud, struct arena *arena);

/*
 * The catalog with its verdicts, by capacity. Unless `all` is set, what is known not to fit is left out.
 * Only the request's device and tenant count.
 */
struct catalog catalog_evaluate(const struct snapshot *snapshot, const struct catalog *catalog,
				const struct fit_request *request, bool all, struct arena *arena);
