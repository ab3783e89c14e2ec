/*
 * What the sweep of processes hands back. It needs privileges, so these are plain records with no
 * pointers, which can cross from one process to another. Their text is raw and may be any bytes.
 */
#pragma once

#include "collectors/base/arena.h"
#include "collectors/base/reading.h"

#define ADDRESS_BYTES 64
#define CGROUP_PATH_BYTES 512
#define PORTS_MAX 4

enum workload_kind { WORKLOAD_SERVICE, WORKLOAD_CONTAINER, WORKLOAD_POD, WORKLOAD_PROCESS };

/* Why the sweep cannot see every process. */
enum blindness { BLIND_DENIED, BLIND_HIDEPID, BLIND_PID_NAMESPACE, BLIND_NOT };

enum icd {
	ICD_AMD = 1 << 0,
	ICD_INTEL = 1 << 1,
	ICD_NVIDIA = 1 << 2,
	ICD_NOUVEAU = 1 << 3,
	ICD_PANFROST = 1 << 4,
	ICD_FREEDRENO = 1 << 5,
	ICD_BROADCOM = 1 << 6,
};

/* The Vulkan drivers installed in one file system. */
struct icds {
	struct reading searched; /* unknown if there may be more than were found */
	unsigned found;		 /* of enum icd */
};

/* The cgroup that stands for a workload, which may be an ancestor of its processes' own. */
struct cgroup_record {
	struct reading state; /* unknown if it has no memory files to read: cgroup v1, or out of our sight */
	enum workload_kind kind;
	char path[CGROUP_PATH_BYTES]; /* below sys/fs/cgroup, from its first slash */
	char name[256];		      /* empty if the workload goes by its process's name */
	char namespace[64], pod[256], container[64];
	struct icds icds; /* searched only in a container or pod that holds a GPU */
};

/* Whether we can get at a listener: over loopback, only at another address, or not from our namespace. */
enum reach { REACH_UNKNOWN, REACH_LOOPBACK, REACH_ADDRESS, REACH_NAMESPACE };

/* Where a server takes requests. */
struct door {
	enum reach reach;
	int port;
	char host[48];
};

/* A process that holds a GPU or NPU, or is an inference server or one of its runners. */
struct process_record {
	int pid, uid;
	struct reading descriptors; /* unknown if they could not be read */
	struct reading memory;	    /* RssAnon + RssShmem: what its exit gives back */
	struct reading swapped;
	size_t cgroup; /* an index into the sweep's cgroups */
	char name[32];

	char server_kind[16]; /* the kind of server that its program belongs to; else empty */
	bool runner;	      /* it serves a model for another process, and is no server itself */
	int started_by;	      /* the nearest ancestor that has a server kind; else 0 */
	int named_port;	      /* in its arguments; else 0 */
	int ports[PORTS_MAX]; /* that it listens on, as far as is known; 0 ends them */
	struct door door;
	char model_file[128]; /* the last part of the model's path in its arguments */
};

/* One that another server started is that server's model. */
static inline bool is_server(const struct process_record *process)
{
	return process->server_kind[0] && !process->runner && !process->started_by;
}

struct client_memory {
	struct reading resident; /* does not apply if the driver has no such region */
	int64_t shared;		 /* the part of that which other clients may count too */
};

/* One descriptor of a DRM or accel device. Several may be the same client. */
struct client_record {
	size_t process;	      /* an index into the sweep's processes */
	struct reading state; /* unknown if the driver tells no memory, or was not asked */
	int64_t id;	      /* -1 if the driver tells none */
	char driver[32], address[ADDRESS_BYTES];
	char node[24]; /* renderD128, card1 or accel0 */
	struct client_memory system, device;
	bool in_shmem; /* its system memory is shmem, which the cgroup is charged for */
};

struct sweep {
	struct reading state; /* of the lists: incomplete if blind */
	struct reading ran;   /* if unknown, the lists are empty */
	enum blindness blindness;
	int64_t hidden;			       /* processes that could not be read */
	LIST(struct process_record) processes; /* by PID */
	LIST(struct client_record) clients;    /* by process */
	LIST(struct cgroup_record) cgroups;    /* by path */
};
