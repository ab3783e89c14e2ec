#include "tests/fuzz/harness.h"

#include "collectors/base/text.h"
#include "exporter/view/doctor.h"
#include "exporter/view/exposition.h"
#include "exporter/view/fit.h"
#include "exporter/view/html.h"
#include "exporter/view/json.h"
#include "exporter/view/page.h"
#include "exporter/view/status.h"
#include "exporter/view/terminal.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

void broken(const char *property)
{
	fprintf(stderr, "broken property: %s\n", property);
	abort();
}

char *input_string(const uint8_t *data, size_t size)
{
	char *text = calloc(size + 1, 1);

	REQUIRE(text);
	return memcpy(text, data, size);
}

void string_free(char **text)
{
	free(*text);
}

const char *input_file(const uint8_t *data, size_t size)
{
	static char path[32];
	static int fd = -1;

	if (fd < 0)
		fd = memfd_create("input", 0);
	REQUIRE(ftruncate(fd, 0) == 0 && pwrite(fd, data, size, 0) == (ssize_t)size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return path;
}

void demo_open(struct settings *settings)
{
	char *const argv[] = { PROGRAM, "status", "--replay", DEMO, "--no-collector.vulkaninfo" };
	struct failure failure;

	log_set_level(LEVEL_ERROR);
	REQUIRE(options_parse(settings, COUNT(argv), argv, &failure) == 0);
	REQUIRE(roots_open(&settings->sources.roots) == 0);
}

void demo_close(struct settings *settings)
{
	roots_close(&settings->sources.roots);
	options_free(settings);
}

void demo_override(struct settings *settings, const char *path, const void *data, size_t size)
{
	notes_add(&settings->saved.notes, ROOT_FS, (struct note){ NOTE_READ, 0, path, data, size });
	notes_settle(&settings->saved.notes);
	settings->sources.roots.saved = &settings->saved;
}

void draw(const struct document *doc)
{
	CLEANUP(buffer_free) struct buffer out = { 0 };

	terminal_write(doc, (struct terminal){ .utf8 = true }, &out);
	REQUIRE(!out.failed && !strpbrk(buffer_text(&out), "\033\r"));
	terminal_write(doc, (struct terminal){ .colour = true }, &out);
	buffer_clear(&out);
	html_write(doc, &out);
	REQUIRE(!out.failed && !strstr(buffer_text(&out), "<script"));
}

static void ask(const struct snapshot *snapshot, struct fit_request request, struct document *doc)
{
	struct failure failure;

	if (fit_check_names(snapshot, &request, &failure) < 0)
		return;

	struct fit fit = fit_evaluate(snapshot, &request, &doc->arena);
	json_t *json = fit_to_json(&fit);

	REQUIRE(json);
	json_decref(json);
	fit_describe(&fit, doc);
}

static void ask_all(const struct snapshot *snapshot, struct document *doc)
{
	struct fit_request like = { .size = unknown(REASON_ABSENT), .backend = BACKEND_ANY };
	const char *tenant = snapshot->tenants.count ? snapshot->tenants.at->name : NULL;
	struct failure failure;

	ask(snapshot, (struct fit_request){ known(90 * GIB), .backend = BACKEND_ANY, .tenant = tenant }, doc);
	ask(snapshot, (struct fit_request){ known(READING_MAX), .capacity = true, .backend = BACKEND_ANY },
	    doc);
	if (snapshot->workloads.count &&
	    fit_like(snapshot, snapshot->workloads.at->name, &like, &failure) == 0)
		ask(snapshot, like, doc);
}

void show_everything(const struct snapshot *snapshot)
{
	CLEANUP(document_free) struct document doc = { 0 };
	CLEANUP(buffer_free) struct buffer out = { 0 };

	exposition_write(snapshot, FORMAT_OPENMETRICS, &out);
	snapshot_write_json(snapshot, &out);
	json_write(doctor_to_json(snapshot), &out);
	page_write(snapshot, &out);
	REQUIRE(!out.failed && !strstr(buffer_text(&out), "\033"));
	status_describe(snapshot, &doc);
	describe_collectors(&doc, snapshot);
	describe_findings(&doc, snapshot);
	ask_all(snapshot, &doc);
	draw(&doc);
}
