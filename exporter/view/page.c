#include "exporter/view/page.h"

#include "exporter/view/doctor.h"
#include "exporter/view/html.h"
#include "exporter/view/status.h"

#include <time.h>

/* Links are relative, so that the page works under a reverse proxy's prefix. The icon saves a request. */
static const char top[] =
	"<!DOCTYPE html>\n"
	"<html lang=\"en\">\n"
	"<head>\n"
	"<meta charset=\"utf-8\">\n"
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	"<title>GPU memory</title>\n"
	"<link rel=\"icon\" href=\"data:,\">\n"
	"<style>\n"
	":root { color-scheme: light dark; --back: #f4f5f7; --card: #fff; --rule: #dfe2e7;\n"
	"  --text: #1c2128; --quiet: #5d6673; --good: #17794a; --warn: #955c00; --bad: #c22f2f;\n"
	"  --link: #0b5cc4 }\n"
	"@media (prefers-color-scheme: dark) {\n"
	"  :root { --back: #12151a; --card: #1b2027; --rule: #323944; --text: #e2e6ec;\n"
	"    --quiet: #98a2b0; --good: #4fc38a; --warn: #e5b04c; --bad: #f47c7c; --link: #79b4ff } }\n"
	"body { max-width: 64rem; margin: 0 auto; padding: 1.5rem 1rem; background: var(--back);\n"
	"  color: var(--text); font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere }\n"
	"header { display: flex; flex-wrap: wrap; gap: 0 1.25rem; align-items: baseline }\n"
	"h1 { margin: 0 auto 0 0; font-size: 1.5rem }\n"
	"h2 { margin: 0; font-size: 1.1rem }\n"
	"a { color: var(--link) }\n"
	"p { margin: .3rem 0 }\n"
	"section { margin: 1rem 0; padding: 1rem 1.25rem; background: var(--card);\n"
	"  border: 1px solid var(--rule); border-radius: .5rem }\n"
	".table { margin: .6rem 0; overflow-x: auto }\n"
	"table { border-collapse: collapse; font-variant-numeric: tabular-nums }\n"
	"th, td { padding: .25rem 0 .25rem 1.5rem; text-align: left; white-space: nowrap }\n"
	"th:first-child, td:first-child { padding-left: 0; min-width: 9rem; white-space: pre-wrap }\n"
	"th, footer { font-size: .85rem; font-weight: normal }\n"
	"tr + tr { border-top: 1px solid var(--rule) }\n"
	".bar { display: inline-block; width: min(12rem, 20vw); height: .7rem; margin-right: .6rem;\n"
	"  background: var(--rule); border-radius: .2rem; overflow: hidden }\n"
	".bar span { display: block; height: 100%; background: currentColor }\n"
	".right { text-align: right }\n"
	".quiet { color: var(--quiet) }\n"
	".good { color: var(--good) }\n"
	".warn { color: var(--warn) }\n"
	".bad { color: var(--bad) }\n"
	"</style>\n"
	"</head>\n"
	"<body>\n"
	"<header><h1>GPU memory</h1>\n"
	"<a href=\"metrics\">Metrics</a> <a href=\"api/v1/snapshot\">JSON</a></header>\n"
	"<main>\n";

void page_write(const struct snapshot *snapshot, struct buffer *out)
{
	CLEANUP(document_free) struct document doc = { .roomy = true };
	time_t taken_at = snapshot->taken_at.value;
	char when[64] = "";
	struct tm utc;

	if (is_known(snapshot->taken_at) && gmtime_r(&taken_at, &utc))
		strftime(when, sizeof(when), ", read at %F %T UTC", &utc);
	status_describe(snapshot, &doc);
	describe_findings(&doc, snapshot);
	buffer_puts(out, top);
	html_write(&doc, out);
	buffer_printf(out, "</main>\n<footer class=\"quiet\">gpumem_exporter " VERSION "%s</footer>\n", when);
	buffer_puts(out, "</body>\n</html>\n");
}
