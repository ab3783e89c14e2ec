/* Boot parameters that did not do what they were meant to. */
#include "exporter/model/findings.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#define TYPOS_MAX 2
#define TOO_SMALL (512 * MIB) /* a count of GiB or MiB where MiB or pages were due */
#define TOO_MANY_RAMS 16      /* a count of bytes. Less is a figure copied from a larger machine */

enum meaning { GTT_SIZE, PAGES_LIMIT, POOL_SIZE, NO_SYSTEM_LIMIT, MEANING_COUNT };

static const char *const names[] = { [GTT_SIZE] = "gttsize",
				     [PAGES_LIMIT] = "pages_limit",
				     [POOL_SIZE] = "page_pool_size",
				     [NO_SYSTEM_LIMIT] = "no_system_mem_limit" };

/* Whether at most `typos` letters added, dropped or changed make one the other, whatever their case. */
static bool resembles(const char *typed, const char *name, int typos)
{
	while (*typed && tolower((unsigned char)*typed) == *name) {
		typed++;
		name++;
	}
	if (!*typed || !*name)
		return strlen(typed) + strlen(name) <= (size_t)typos;
	return typos && (resembles(typed + 1, name + 1, typos - 1) || resembles(typed + 1, name, typos - 1) ||
			 resembles(typed, name + 1, typos - 1));
}

static const char *module_of(const struct build *build, enum meaning meaning)
{
	return meaning == PAGES_LIMIT || meaning == POOL_SIZE ? build->snapshot->host.ttm_module ?: "ttm"
							      : "amdgpu";
}

/* The bytes that it sets. 0 and -1 leave the default, and then it does not apply. */
static struct reading bytes_asked(const struct build *build, const struct boot_parameter *parameter,
				  enum meaning meaning)
{
	char *end;

	errno = 0;

	int64_t count = strtoll(parameter->value, &end, 0); /* the kernel, too, takes hex and octal */

	if (*end || end == parameter->value || (count < 0 && (count != -1 || meaning != GTT_SIZE)))
		return unknown(REASON_MALFORMED);
	if (count <= 0)
		return INAPPLICABLE;
	return errno || count > READING_MAX
		       ? unknown(REASON_IMPLAUSIBLE)
		       : reading_times(known(count), meaning == GTT_SIZE ? MIB : build->registry->page_bytes);
}

static bool has_wrong_unit(const struct host *host, struct reading bytes, enum meaning meaning)
{
	if (meaning == NO_SYSTEM_LIMIT)
		return false;
	return is_unknown(bytes) || exceeds(bytes, known(TOO_MANY_RAMS * host->memory_size.value)) ||
	       (meaning != POOL_SIZE && exceeds(known(TOO_SMALL), bytes));
}

static void report_parameter(struct build *build, const struct boot_parameter *parameter, const char *check,
			     enum level level, const char *problem, const char *remedy)
{
	const char *key = clean_name(build->arena,
				     arena_printf(build->arena, "%s.%s", parameter->module, parameter->name));

	report(build,
	       (struct finding){ check, .subject = key, .level = level,
				 .evidence = WORDS("The kernel was started with %s%s%s, but %s.", key,
						   *parameter->value ? "=" : "",
						   clean_name(build->arena, parameter->value), problem),
				 .remedy = remedy });
}

/* What to write in place of a parameter that is wrong in some way. */
static const char *replacement(struct build *build, const struct boot_parameter *parameter,
			       enum meaning meaning)
{
	const struct host *host = &build->snapshot->host;
	struct reading bytes = bytes_asked(build, parameter, meaning);
	bool sound = !has_wrong_unit(host, bytes, meaning);

	if (meaning == GTT_SIZE || meaning == PAGES_LIMIT) {
		sound = sound && exceeds(host->memory_size, bytes);
		return WORDS("Remove it. %s", limit_remedy(build, sound ? bytes.value : advised_limit(host)));
	}
	if (!sound)
		return "Remove it from the kernel's command line: the default suits most machines.";
	return WORDS("Write `%s.%s=%s` in its place, and reboot.", module_of(build, meaning), names[meaning],
		     *parameter->value ? clean_name(build->arena, parameter->value) : "1");
}

static struct reading in_force(const struct snapshot *snapshot, enum meaning meaning)
{
	FOR_EACH (device, snapshot->devices)
		if (meaning == GTT_SIZE && equal(device->driver, "amdgpu"))
			return find_region(device, REGION_GTT)->size;
	return meaning == PAGES_LIMIT ? snapshot->host.ttm_limit : INAPPLICABLE;
}

static void check_value(struct build *build, const struct boot_parameter *parameter, enum meaning meaning)
{
	const struct host *host = &build->snapshot->host;
	struct reading asked = bytes_asked(build, parameter, meaning),
		       got = in_force(build->snapshot, meaning);
	const char *unit = meaning == GTT_SIZE ? "MiB" : "pages";
	int64_t due = MIN(asked.value, host->memory_size.value); /* the kernel may cap it at RAM */

	if (has_wrong_unit(host, asked, meaning))
		report_parameter(build, parameter, "boot_parameter_unit", FINDING_WARNING,
				 is_known(asked)
					 ? WORDS("it counts %s, which makes %s on a host with %s", unit,
						 SIZE(asked.value), SIZE(host->memory_size.value))
					 : WORDS("it takes a plain count of %s", unit),
				 replacement(build, parameter, meaning));
	else if (is_known(asked) && exceeds(known(due - due / 100), got))
		report_parameter(build, parameter, "boot_parameter_overridden", FINDING_WARNING,
				 WORDS("%s is in force and not %s", SIZE(got.value), SIZE(asked.value)),
				 WORDS("Find what else sets it with `grep -r %s /etc/modprobe.d "
				       "/etc/tmpfiles.d /etc/systemd`, remove that, and reboot.",
				       names[meaning]));
}

static void check_meant(struct build *build, const struct boot_parameter *parameter, enum meaning meaning)
{
	const char *module = module_of(build, meaning);
	const struct boot_parameter *right = find_parameter(build, module, names[meaning]);
	bool other_ttm = !equal(module, "amdgpu") && equal(parameter->name, names[meaning]) &&
			 (equal(parameter->module, "ttm") || equal(parameter->module, "amdttm"));

	if (parameter == right) {
		check_value(build, parameter, meaning);
	} else if (other_ttm) {
		/* Giving both is the usual advice, and does no harm. */
		if (!right && is_known(build->snapshot->host.ttm_limit))
			report_parameter(build, parameter, "boot_parameter_module", FINDING_WARNING,
					 WORDS("it does nothing here: amdgpu uses %s, whose limit is %s",
					       module, SIZE(build->snapshot->host.ttm_limit.value)),
					 replacement(build, parameter, meaning));
	} else if (!is_true(parameter->listed)) {
		report_parameter(build, parameter, "boot_parameter_unknown",
				 right ? FINDING_INFO : FINDING_WARNING,
				 WORDS("%s is no %s parameter", clean_name(build->arena, parameter->name),
				       clean_name(build->arena, parameter->module)),
				 right ? WORDS("Remove it: %s.%s is set as well.", module, names[meaning])
				       : replacement(build, parameter, meaning));
	}
}

static void check_parameter(struct build *build, const struct boot_parameter *parameter)
{
	/* One that only looks like gttsize, and the module loader's own, which no module lists. */
	static const char *const valid[] = { "gartsize", "dyndbg", "async_probe", "blacklist", NULL };

	if (name_index(valid, parameter->name) >= 0)
		return;
	for (enum meaning meaning = 0; meaning < MEANING_COUNT; meaning++) {
		if (resembles(parameter->name, names[meaning], TYPOS_MAX)) {
			check_meant(build, parameter, meaning);
			return;
		}
	}
	if (is_false(parameter->listed))
		report_parameter(build, parameter, "boot_parameter_unknown", FINDING_INFO,
				 "the module lists no such parameter",
				 "Look for the right name with `modinfo -p`, or remove it from the kernel's "
				 "command line.");
}

void check_boot_parameters(struct build *build)
{
	bool amdgpu = false;

	FOR_EACH (device, build->snapshot->devices)
		amdgpu |= is_amdgpu(device);
	if (!amdgpu || !is_true(build->snapshot->host.memory_size))
		return;
	FOR_EACH (parameter, build->registry->setup.parameters)
		check_parameter(build, parameter);
}
