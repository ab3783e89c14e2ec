/* A YAML file as a small tree that remembers its lines. Every failure reads `FILE:LINE: cause`. */
#pragma once

#include "collectors/base/failure.h"
#include "collectors/base/registry.h"

#define YAML_MAX_BYTES (256 * KIB)
#define YAML_MAX_DEPTH 16

enum node_type { NODE_NULL, NODE_TEXT, NODE_LIST, NODE_MAP };

struct node {
	enum node_type type;
	size_t line;	  /* of the key, if it has one */
	const char *key;  /* in a map */
	const char *text; /* with NODE_TEXT */
	LIST(struct node) items;
};

struct document {
	const char *path;
	struct arena *arena;
	struct failure *failure;
	struct node root; /* NODE_NULL for an empty file */
};

/* One key of a map. `read` stores its value at `offset` in the target. */
struct key {
	const char *name; /* matched in any letter case; a list of keys ends with NULL */
	int (*read)(struct document *document, const struct node *node, void *member);
	size_t offset;
	bool required;
};

/* Fills `root`. The caller sets the other members. */
int document_load(struct document *document);
int refuse_at(struct document *document, size_t line, const char *format, ...) PRINTF(3);

/* An unknown key is a failure. A key with no value counts as left out. */
int node_map(struct document *document, const struct node *node, const struct key *keys, void *target);
int node_expect(struct document *document, const struct node *node, enum node_type type);

/* For `struct key`. */
int node_text(struct document *document, const struct node *node, void *member); /* const char * */
int node_path(struct document *document, const struct node *node, void *member); /* the same: a path */
int node_file(struct document *document, const struct node *node,
	      void *member); /* the same: a readable file */
int node_choice(struct document *document, const struct node *node, void *member); /* enum choice */
