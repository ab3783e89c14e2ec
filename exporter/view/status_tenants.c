#include "exporter/view/status_sections.h"

void describe_tenants(struct document *doc, const struct snapshot *snapshot)
{
	if (!snapshot->tenants.count)
		return;
	add_title(doc, "Tenants");
	ADD_TABLE(doc, "Tenant", "Of its quota", ">Used", ">Quota", ">Over by");
	FOR_EACH (tenant, snapshot->tenants) {
		struct cell over = { 0 };

		if (exceeds(tenant->used, tenant->quota))
			over = text_cell(TONE_BAD,
					 size_cell(doc, reading_less(tenant->used, tenant->quota)).text);
		ADD_ROW(doc, text_cell(TONE_PLAIN, tenant->name), bar_cell(tenant->used, tenant->quota),
			size_cell(doc, tenant->used), size_cell(doc, tenant->quota), over);
	}
}
