/* For writing a table of fields. */
#pragma once

#include "exporter/view/fields.h"

/* The member must have the type that its row says, or this does not compile. */
#define AT(owner, member, type) _Generic(((struct owner *)0)->member, type : offsetof(struct owner, member))

/* clang-format off */
#define TEXT(owner, member, ...) { FIELD_TEXT, AT(owner, member, const char *), __VA_ARGS__ }
#define ENUM(owner, member, ...) { FIELD_ENUM, AT(owner, member, unsigned), __VA_ARGS__ }
#define BOOL(owner, member, ...) { FIELD_BOOL, AT(owner, member, bool), __VA_ARGS__ }
#define VALUE(owner, member, ...) { FIELD_READING, AT(owner, member, struct reading), __VA_ARGS__ }
#define METRIC(owner, member, key, name, text, ...) VALUE(owner, member, key, .metric = (name), .help = (text), __VA_ARGS__)
#define GAP(owner, member, key, name) VALUE(owner, member, key, .metric = (name), .flag = true)
#define INFO(name, text) { FIELD_INFO, .metric = (name), .help = (text) }
#define NUMBERS(owner, member, key) { FIELD_NUMBERS, offsetof(struct owner, member), key }
#define TEXTS(owner, member, key) { FIELD_TEXTS, offsetof(struct owner, member), key }
#define OBJECT(owner, member, key) { FIELD_OBJECT, offsetof(struct owner, member), key }
#define EACH(owner, member, key) { FIELD_LIST, offsetof(struct owner, member), key, .item_size = sizeof(typeof(*((struct owner *)0)->member.at)) }
#define END { FIELD_END }
#define LABEL(name) .label = (name)
#define DETAIL(name) .label = (name), .info_only = true
/* clang-format on */
