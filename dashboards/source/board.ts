// What both dashboards have around their panels.
import type { Builder } from "@grafana/grafana-foundation-sdk/cog";
import * as dashboard from "@grafana/grafana-foundation-sdk/dashboard";
import { DATASOURCE } from "./panels.js";

export interface Row {
  /** The first row has none, which leaves more of the screen to its panels. */
  title?: string;
  panels: Builder<dashboard.Panel>[];
}

interface Board {
  uid: string;
  title: string;
  description: string;
  variables: dashboard.QueryVariableBuilder[];
  rows: Row[];
}

/** A choice of one of the values that the label has on `series`. */
export function oneOf(label: string, title: string, series: string): dashboard.QueryVariableBuilder {
  return new dashboard.QueryVariableBuilder(label)
    .label(title)
    .datasource(DATASOURCE)
    .query(`label_values(${series}, ${label})`)
    .refresh(dashboard.VariableRefresh.OnTimeRangeChanged)
    .sort(dashboard.VariableSort.AlphabeticalAsc);
}

/** A choice of several, to be matched with `=~`. "All" also matches a series without the label. */
export function anyOf(label: string, title: string, series: string): dashboard.QueryVariableBuilder {
  const all = { text: "All", value: "$__all" };
  return oneOf(label, title, series).multi(true).includeAll(true).allValue(".*").current(all);
}

export function board(spec: Board): dashboard.Dashboard {
  const others = new dashboard.DashboardLinkBuilder("GPU memory")
    .type(dashboard.DashboardLinkType.Dashboards)
    .tags(["gpumem"])
    .keepTime(true);
  const builder = new dashboard.DashboardBuilder(spec.title)
    .uid(spec.uid)
    .description(spec.description)
    .tags(["gpumem"])
    .link(others)
    .time({ from: "now-3h", to: "now" })
    .refresh("30s")
    .tooltip(dashboard.DashboardCursorSync.Crosshair)
    .withVariable(new dashboard.DatasourceVariableBuilder("datasource").label("Data source").type("prometheus"));
  for (const variable of spec.variables) builder.withVariable(variable);
  for (const row of spec.rows) {
    if (row.title) builder.withRow(new dashboard.RowBuilder(row.title));
    for (const panel of row.panels) builder.withPanel(panel);
  }
  const built = builder.build();
  built.panels?.forEach((panel, index) => (panel.id = index + 1));
  for (const variable of built.templating.list ?? []) {
    // The SDK gives every variable the settings of an interval, which Grafana's schema does not have.
    delete variable.auto;
    delete variable.auto_min;
    delete variable.auto_count;
  }
  return built;
}
