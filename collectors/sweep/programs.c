#include "collectors/sweep/programs.h"

#include "collectors/base/text.h"

/* The kernel cuts a name to 15 bytes. */
static const struct program {
	const char *name;
	const char *command; /* its first argument; NULL for any */
	const char *kind;
	bool runner;
} programs[] = {
	{ "ollama", "serve", "ollama" },
	{ "ollama", "start", "ollama" },
	{ "ollama", "runner", "ollama", .runner = true },
	{ "ollama_llama_se", NULL, "ollama", .runner = true },
	{ "llama-server", NULL, "llama-server" },
	{ NULL },
};

bool program_may_serve(const char *name)
{
	for (const struct program *program = programs; program->name; program++)
		if (equal(program->name, name))
			return true;
	return false;
}

/* NULL after the last. */
static const char *next_argument(struct text arguments, const char *argument)
{
	argument += strlen(argument) + 1;
	return argument < arguments.data + arguments.size ? argument : NULL;
}

static const char *flag_value(struct text arguments, const char *flag)
{
	for (const char *argument = arguments.data; argument; argument = next_argument(arguments, argument)) {
		const char *rest = after(argument, flag);

		if (rest && (*rest == '=' || !*rest))
			return *rest ? rest + 1 : next_argument(arguments, argument);
	}
	return NULL;
}

static int port_of(struct text arguments)
{
	int port = numbered(flag_value(arguments, "--port") ?: "", "");

	return port > 0 && port <= UINT16_MAX ? port : 0;
}

static const char *model_of(struct text arguments)
{
	return base_name(flag_value(arguments, "--model") ?: flag_value(arguments, "-m") ?: "");
}

void program_identify(const char *name, struct text arguments, struct process_record *process)
{
	const char *command = next_argument(arguments, arguments.data);
	const struct program *program = programs;

	while (program->name &&
	       !(equal(program->name, name) && (!program->command || equal(program->command, command ?: ""))))
		program++;
	if (!program->name)
		return;
	COPY(process->server_kind, program->kind);
	process->runner = program->runner;
	process->ports[0] = port_of(arguments);
	COPY(process->model_file, model_of(arguments));
}

void program_keep_arguments(struct text arguments, struct buffer *out)
{
	const char *command = next_argument(arguments, arguments.data) ?: "";
	const struct program *program = programs;

	while (program->name && !(program->command && equal(program->command, command)))
		program++;
	buffer_printf(out, "program%c", '\0');
	if (program->name)
		buffer_printf(out, "%s%c", command, '\0');
	if (port_of(arguments))
		buffer_printf(out, "--port=%d%c", port_of(arguments), '\0');
	if (*model_of(arguments))
		buffer_printf(out, "--model=%s%c", model_of(arguments), '\0');
}
