#include "exporter/yaml.h"

#include "collectors/base/files.h"
#include "collectors/base/text.h"

#include <errno.h>
#include <strings.h>
#include <unistd.h>
#include <yaml.h>

#define NO_BREAK_SPACE "\xc2\xa0" /* comes with text copied from a web page, and cannot be seen */
#define MAP_MAX_KEYS 1024	  /* bounds the search for repeats */

/* Built from events: yaml_parser_load shares aliased nodes, keeps repeated keys and ignores a second
 * document. */
struct loader {
	struct document *document;
	const struct buffer *input;
	yaml_parser_t parser;
	yaml_event_t event;
};

int refuse_at(struct document *document, size_t line, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	const char *cause = arena_vprintf(document->arena, format, arguments);
	va_end(arguments);
	return refuse(document->failure, "%s:%zu: %s", document->path, line, cause);
}

static void loader_free(struct loader *loader)
{
	yaml_event_delete(&loader->event);
	yaml_parser_delete(&loader->parser);
}

static size_t event_line(const struct loader *loader)
{
	return loader->event.start_mark.line + 1;
}

static size_t line_at(const struct loader *loader, size_t offset)
{
	size_t line = 1;

	for (size_t i = 0; i < offset && i < loader->input->size; i++)
		line += loader->input->data[i] == '\n';
	return line;
}

static int next_event(struct loader *loader)
{
	const yaml_parser_t *parser = &loader->parser;

	yaml_event_delete(&loader->event);
	if (yaml_parser_parse(&loader->parser, &loader->event))
		return 0;

	size_t line = parser->problem_mark.line + 1;
	const char *problem = parser->problem ?: strerror(ENOMEM);

	/* A bad byte comes with an offset and no line. */
	if (parser->error == YAML_READER_ERROR)
		return refuse_at(loader->document, line_at(loader, parser->problem_offset),
				 "%s; save the file as UTF-8 text", problem);
	if (parser->error == YAML_SCANNER_ERROR && parser->buffer.pointer && *parser->buffer.pointer == '\t')
		return refuse_at(loader->document, line, "found a tab; YAML is indented with spaces");
	if (parser->error == YAML_SCANNER_ERROR && parser->buffer.pointer && *parser->buffer.pointer == '`')
		return refuse_at(loader->document, line,
				 "found a backtick; remove the Markdown around the text");

	const char *odd =
		memmem(loader->input->data, loader->input->size, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE));

	if (odd)
		return refuse_at(loader->document, line, "%s; line %zu holds a no-break space", problem,
				 line_at(loader, odd - loader->input->data));
	if (parser->context)
		return refuse_at(loader->document, line, "%s %s from line %zu", problem, parser->context,
				 parser->context_mark.line + 1);
	return refuse_at(loader->document, line, "%s", problem);
}

static int load_scalar(struct loader *loader, struct node *node)
{
	static const char *const nulls[] = { "", "~", "null", NULL };
	const char *text = (const char *)loader->event.data.scalar.value;
	bool plain = loader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;

	if (strlen(text) != loader->event.data.scalar.length)
		return refuse_at(loader->document, node->line, "text may not hold a NUL character");
	/* YAML takes it for a letter, so it glues a key to its value or to its indentation. */
	if (plain && (after(text, NO_BREAK_SPACE) || after(text, "-" NO_BREAK_SPACE) ||
		      strstr(text, ":" NO_BREAK_SPACE)))
		return refuse_at(loader->document, node->line,
				 "line %zu holds a no-break space; type a plain one", event_line(loader));
	node->type = plain && name_index(nulls, text) >= 0 ? NODE_NULL : NODE_TEXT;
	node->text = arena_string(loader->document->arena, text);
	return 0;
}

/* Takes the current event as a key of `map`, and moves on to its value. */
static int load_key(struct loader *loader, const struct node *map, struct node *item)
{
	struct node key = { .line = item->line };

	if (loader->event.type != YAML_SCALAR_EVENT)
		return refuse_at(loader->document, item->line, "a key must be plain text");
	if (map->items.count == MAP_MAX_KEYS)
		return refuse_at(loader->document, item->line, "more than %d keys", MAP_MAX_KEYS);
	if (load_scalar(loader, &key) < 0 || !key.text)
		return -EINVAL;
	FOR_EACH (other, map->items)
		if (strcasecmp(other->key, key.text) == 0)
			return refuse_at(loader->document, item->line,
					 "duplicate key '%s', first on line %zu", key.text, other->line);
	item->key = key.text;
	return next_event(loader);
}

/* Loads the node that the current event starts. */
static int load_node(struct loader *loader, struct node *node, int depth) // NOLINT(misc-no-recursion)
{
	yaml_event_type_t type = loader->event.type;

	if (type == YAML_SCALAR_EVENT)
		return load_scalar(loader, node);
	if (type == YAML_ALIAS_EVENT)
		return refuse_at(
			loader->document, event_line(loader),
			"aliases are not supported; repeat the value, or quote text that starts with *");
	if (depth == YAML_MAX_DEPTH)
		return refuse_at(loader->document, node->line, "nested more than %d deep", YAML_MAX_DEPTH);
	node->type = type == YAML_MAPPING_START_EVENT ? NODE_MAP : NODE_LIST;
	while (next_event(loader) == 0) {
		struct node item = { .line = event_line(loader) };

		if (loader->event.type == YAML_MAPPING_END_EVENT ||
		    loader->event.type == YAML_SEQUENCE_END_EVENT)
			return 0;
		if ((node->type == NODE_MAP && load_key(loader, node, &item) < 0) ||
		    load_node(loader, &item, depth + 1) < 0)
			break;
		*PUSH(loader->document->arena, node->items) = item;
	}
	return -EINVAL;
}

static int load_stream(struct loader *loader)
{
	struct document *document = loader->document;

	document->root = (struct node){ .line = 1 };
	while (next_event(loader) == 0) {
		struct node root = { 0 };

		if (loader->event.type == YAML_STREAM_END_EVENT)
			return 0;
		if (loader->event.type != YAML_DOCUMENT_START_EVENT)
			continue;
		if (next_event(loader) < 0)
			break;
		root.line = event_line(loader);
		if (load_node(loader, &root, 0) < 0)
			break;
		if (root.type == NODE_NULL) /* a stray --- loses nothing */
			continue;
		if (document->root.type != NODE_NULL)
			return refuse_at(document, root.line,
					 "a second document; the file may hold only one");
		document->root = root;
	}
	return -EINVAL;
}

int document_load(struct document *document)
{
	CLEANUP(buffer_free) struct buffer input = { 0 };
	CLEANUP(loader_free) struct loader loader = { .document = document, .input = &input };
	int error = read_path(document->path, YAML_MAX_BYTES, &input);

	if (error == -EFBIG)
		return refuse(document->failure, "%s: too large; the limit is %d KiB", document->path,
			      (int)(YAML_MAX_BYTES / KIB));
	if (!error && !yaml_parser_initialize(&loader.parser))
		error = -ENOMEM;
	if (error)
		return refuse(document->failure, "%s: %s", document->path, strerror(-error));
	/* The encoding is left for libyaml to detect. Told it is UTF-8, it misreads a file with a BOM. */
	yaml_parser_set_input_string(&loader.parser, (const unsigned char *)input.data, input.size);
	error = load_stream(&loader);
	return document->arena->failed ? refuse(document->failure, "%s: %s", document->path, strerror(ENOMEM))
				       : error;
}

int node_expect(struct document *document, const struct node *node, enum node_type type)
{
	static const char *const words[] = { "nothing", "a single value", "a list", "keys with values" };
	const char *found = node->type == NODE_TEXT ? arena_printf(document->arena, "'%.80s'", node->text)
						    : words[node->type];

	if (node->type == type)
		return 0;
	return refuse_at(document, node->line, "%s%sexpected %s, found %s", node->key ?: "",
			 node->key ? ": " : "", words[type], found);
}

static bool has_value(const struct node *map, const char *name)
{
	FOR_EACH (item, map->items)
		if (strcasecmp(item->key, name) == 0)
			return item->type != NODE_NULL;
	return false;
}

static int read_key(struct document *document, const struct node *item, const struct key *keys, void *target)
{
	const char *names = "";

	for (const struct key *key = keys; key->name; key++)
		if (strcasecmp(key->name, item->key) == 0)
			return item->type == NODE_NULL
				       ? 0
				       : key->read(document, item, (char *)target + key->offset);
	for (const struct key *key = keys; key->name; key++)
		names = and_name(document->arena, names, key->name);
	return refuse_at(document, item->line, "unknown key '%.80s' (known: %s)", item->key, names);
}

int node_map(struct document *document, const struct node *node, const struct key *keys, void *target)
{
	if (node->type != NODE_NULL && node_expect(document, node, NODE_MAP) < 0)
		return -EINVAL;
	FOR_EACH (item, node->items)
		if (read_key(document, item, keys, target) < 0)
			return -EINVAL;
	for (const struct key *key = keys; key->name; key++)
		if (key->required && !has_value(node, key->name))
			return refuse_at(document, node->line, "'%s' is missing", key->name);
	return 0;
}

int node_text(struct document *document, const struct node *node, void *member)
{
	if (node_expect(document, node, NODE_TEXT) < 0)
		return -EINVAL;
	if (!*node->text)
		return refuse_at(document, node->line, "%s is empty", node->key ?: "an entry");
	*(const char **)member = node->text;
	return 0;
}

int node_path(struct document *document, const struct node *node, void *member)
{
	const char **path = member;

	if (node_text(document, node, path) < 0)
		return -EINVAL;
	/* As in Prometheus, a relative path starts from the file that holds it. */
	if (**path != '/')
		*path = arena_printf(document->arena, "%.*s%s",
				     (int)(base_name(document->path) - document->path), document->path,
				     *path);
	return 0;
}

int node_file(struct document *document, const struct node *node, void *member)
{
	const char *path = "";
	struct stat status;

	if (node_path(document, node, &path) < 0)
		return -EINVAL;
	if (stat(path, &status) < 0 || eaccess(path, R_OK) < 0)
		return refuse_at(document, node->line, "%s: cannot read %s: %s", node->key, path,
				 strerror(errno));
	if (!S_ISREG(status.st_mode))
		return refuse_at(document, node->line, "%s: %s is not a plain file", node->key, path);
	*(const char **)member = path;
	return 0;
}

int node_choice(struct document *document, const struct node *node, void *member)
{
	static const char *const words[] = { "true", "false", "yes", "no", "on", "off", NULL };

	if (node_expect(document, node, NODE_TEXT) < 0)
		return -EINVAL;

	int index = name_index(words, node->text);

	if (index < 0)
		return refuse_at(document, node->line, "%s: expected true or false, found '%.80s'", node->key,
				 node->text);
	*(enum choice *)member = index % 2 ? CHOICE_NO : CHOICE_YES;
	return 0;
}
