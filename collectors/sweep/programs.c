#include "collectors/sweep/programs.h"

#include "collectors/base/text.h"

#include <fnmatch.h>

static const struct kind {
	const char *name;
	int port;
	bool other_listeners;
} kinds[] = {
	{ "ollama", 11434 },
	{ "llama-server", 8080 },
	{ "llama-swap", 8080 },
	{ "lemonade", 13305 },
	{ "lmstudio", 1234, true },
	{ "vllm", 8000, true },
	{ NULL },
};

static const struct program {
	const char *name;    /* a pattern; the kernel cuts a name to 15 bytes */
	const char *command; /* its first argument; NULL for any */
	const char *kind;
	bool runner;
	bool script; /* an interpreter's arguments come before the command */
} programs[] = {
	{ "ollama", "serve", "ollama" },
	{ "ollama", "start", "ollama" },
	{ "ollama", "runner", "ollama", .runner = true },
	{ ".ollama-wrapped", "serve", "ollama" }, /* NixOS */
	{ ".ollama-wrapped", "runner", "ollama", .runner = true },
	{ "ollama_llama_se", NULL, "ollama", .runner = true },
	{ "llama-server", NULL, "llama-server" },
	{ "llama", "serve", "llama-server" },
	{ "llama-swap*", NULL, "llama-swap" },
	{ "lemond", NULL, "lemonade" },
	{ "lemonade-router", NULL, "lemonade" },
	{ "lm-studio", NULL, "lmstudio" },
	{ "llmster", NULL, "lmstudio" },
	{ "vllm", "serve", "vllm", .script = true },
	{ "python*", "vllm.entrypoints.openai.api_server", "vllm", .script = true },
	{ "VLLM::*", NULL, "vllm", .runner = true },
	{ NULL },
};

static bool is_named(const struct program *program, const char *name)
{
	return *name == *program->name && fnmatch(program->name, name, 0) == 0;
}

bool program_may_serve(const char *name)
{
	for (const struct program *program = programs; program->name; program++)
		if (is_named(program, name))
			return true;
	return false;
}

/* NULL after the last. */
static const char *next_argument(struct text arguments, const char *argument)
{
	argument += strlen(argument) + 1;
	return argument < arguments.data + arguments.size ? argument : NULL;
}

static bool has_command(const struct program *program, struct text arguments)
{
	for (const char *argument = arguments.data; (argument = next_argument(arguments, argument));)
		if (equal(argument, program->command) || !program->script)
			return equal(argument, program->command);
	return false;
}

static const struct program *find_program(const char *name, struct text arguments)
{
	for (const struct program *program = programs; program->name; program++)
		if (is_named(program, name) && (!program->command || has_command(program, arguments)))
			return program;
	return NULL;
}

/* The last one counts. */
static const char *flag_value(struct text arguments, const char *flag)
{
	const char *value = NULL;

	for (const char *argument = arguments.data; argument; argument = next_argument(arguments, argument)) {
		const char *rest = after(argument, flag);

		if (rest && (*rest == '=' || !*rest))
			value = *rest ? rest + 1 : next_argument(arguments, argument);
	}
	return value;
}

/* llama-swap takes --listen HOST:PORT, with one dash or two. */
static int port_of(struct text arguments)
{
	const char *address = flag_value(arguments, "--listen") ?: flag_value(arguments, "-listen") ?: "";

	return parse_port(flag_value(arguments, "--port") ?: (strrchr(address, ':') ?: ":") + 1);
}

static const char *model_of(const struct program *program, struct text arguments)
{
	return program->script ? "" : base_name(flag_value(arguments, "--model") ?: flag_value(arguments, "-m") ?: "");
}

void program_identify(const char *name, struct text arguments, struct process_record *process)
{
	const struct program *program = find_program(name, arguments);

	if (!program)
		return;
	COPY(process->server_kind, program->kind);
	process->runner = program->runner;
	process->named_port = port_of(arguments);
	COPY(process->model_file, model_of(program, arguments));
}

void program_keep_arguments(const char *name, struct text arguments, struct buffer *out)
{
	const struct program *program = find_program(name, arguments);

	buffer_printf(out, "program%c", '\0');
	if (!program)
		return;
	if (program->command)
		buffer_printf(out, "%s%c", program->command, '\0');
	if (port_of(arguments))
		buffer_printf(out, "--port=%d%c", port_of(arguments), '\0');
	if (*model_of(program, arguments))
		buffer_printf(out, "--model=%s%c", model_of(program, arguments), '\0');
}

static const struct kind *kind_of(const struct process_record *process)
{
	const struct kind *kind = kinds;

	while (kind->name && !equal(kind->name, process->server_kind))
		kind++;
	return kind;
}

int program_port(const struct process_record *process)
{
	return process->named_port ?: kind_of(process)->port;
}

bool program_port_moves(const struct process_record *process)
{
	return !kind_of(process)->other_listeners;
}
