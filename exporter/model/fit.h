/* Whether a need fits, as a pure function of one snapshot. */
#pragma once

#include "collectors/base/failure.h"
#include "exporter/model/snapshot.h"

#define FIT_VERSION 1 /* of the JSON */

enum backend { BACKEND_VULKAN, BACKEND_ROCM, BACKEND_CUDA, BACKEND_CPU, BACKEND_ANY };
enum verdict { VERDICT_FITS, VERDICT_UNKNOWN, VERDICT_NO }; /* best first */

extern const char *const backend_names[], *const verdict_names[];

/* As it was typed, on the command line or in a query. NULL where it was not. */
struct fit_question {
	const char *size, *like, *backend, *device, *tenant;
	bool capacity;
};

struct fit_request {
	struct reading size;	  /* on the target; may be unknown */
	struct reading host_size; /* host RAM that it needs as well, if any */
	bool capacity;		  /* ask of an empty machine */
	enum backend backend;
	const char *device, *tenant; /* NULL for any, and for none */
};

/* A loaded model that stands in the way. */
struct unload {
	const char *server, *model;
	struct reading bytes;
	bool claimed; /* the size is the server's word */
};

/* One backend on one device, and the check that decided. */
struct target {
	const char *machine; /* where several are asked */
	enum backend backend;
	const char *device, *name, *render_node; /* NULL for the CPU */
	enum verdict verdict;
	const char *check;	   /* backend, memory, host_ram, sharers or quota */
	const char *limit;	   /* what binds, for a check of bytes */
	const char *reason;	   /* with VERDICT_UNKNOWN */
	struct reading need, room; /* for a check of bytes */
	struct reading margin;	   /* room less need, so it may be negative */
	bool bounded; /* the room is not known exactly, and `room` is the bound that the verdict rests on */
	const char *detail; /* the same as a sentence */
	LIST(const char *) notes;
	LIST(struct unload) unload; /* would make room, all together */
};

struct fit {
	struct reading version;
	enum verdict verdict;
	struct fit_request request;
	LIST(struct target) targets; /* the CPU decides only if it was asked for */
};

/* Reads all but `like`. The size stays unknown if none was given. */
int fit_parse(const struct fit_question *question, struct fit_request *request, struct failure *failure);

/* Refuses a question with both or neither of `size` and `like`. */
int fit_check_need(const struct fit_question *question, struct failure *failure);

/* Takes the need from a workload. Fails if it is known not to be there; if it may be hidden, the need is
 * unknown. */
int fit_like(const struct snapshot *snapshot, const char *name, struct fit_request *request,
	     struct failure *failure);

/* Fails if the request names a device or tenant that the machine is known to lack. */
int fit_check_names(const struct snapshot *snapshot, const struct fit_request *request,
		    struct failure *failure);

bool device_matches(const struct device *device, const char *wanted);

struct fit fit_evaluate(const struct snapshot *snapshot, const struct fit_request *request,
			struct arena *arena);

/* Of the targets that give the answer, the one with the most room. It has no notes and no unloads. */
struct target fit_best(const struct snapshot *snapshot, const struct fit_request *request,
		       struct arena *arena);
