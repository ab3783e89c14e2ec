// The kinds of panel, each with the settings that keep an unknown from looking like a figure.
import * as bargauge from "@grafana/grafana-foundation-sdk/bargauge";
import * as common from "@grafana/grafana-foundation-sdk/common";
import * as dashboard from "@grafana/grafana-foundation-sdk/dashboard";
import * as prometheus from "@grafana/grafana-foundation-sdk/prometheus";
import * as stat from "@grafana/grafana-foundation-sdk/stat";
import * as statetimeline from "@grafana/grafana-foundation-sdk/statetimeline";
import * as table from "@grafana/grafana-foundation-sdk/table";
import * as timeseries from "@grafana/grafana-foundation-sdk/timeseries";

export const DATASOURCE = { type: "prometheus", uid: "${datasource}" };

type Unit = "bytes" | "celsius" | "hertz" | "none" | "percentunit" | "watt";
type AnyPanel =
  | bargauge.PanelBuilder
  | stat.PanelBuilder
  | statetimeline.PanelBuilder
  | table.PanelBuilder
  | timeseries.PanelBuilder;

interface Frame {
  title: string;
  description: string;
  /** Of 24 columns. The widths of each line of panels add up to 24. */
  width: number;
  height?: number;
  /** Bytes unless given. */
  unit?: Unit;
  /** What to say when there is no series. */
  empty?: string;
}

interface Series {
  query: string;
  legend: string;
}

interface Line extends Series {
  color?: string;
  dashed?: boolean;
}

interface Column {
  title: string;
  query: string;
  unit?: Unit;
}

const UNKNOWN: dashboard.ValueMapping = {
  type: dashboard.MappingType.SpecialValue,
  options: { match: dashboard.SpecialValueMatch.NotANumber, result: { text: "unknown", color: "#8e8e9a" } },
};

const refId = (index: number) => String.fromCharCode("A".charCodeAt(0) + index);
const target = (query: string, index = 0) => new prometheus.DataqueryBuilder().refId(refId(index)).expr(query);
const fixed = (color: string) =>
  new dashboard.FieldColorBuilder().mode(dashboard.FieldColorModeId.Fixed).fixedColor(color);
// With an instant query, this never shows a value that has since gone.
const current = () => new common.ReduceDataOptionsBuilder().calcs(["last"]).values(false);

/** Mappings that show words in place of values. */
export function words(texts: Record<string, string>): dashboard.ValueMapping[] {
  const options = Object.fromEntries(Object.entries(texts).map(([value, text]) => [value, { text }]));
  return [UNKNOWN, { type: dashboard.MappingType.ValueToText, options }];
}

function framed<Panel extends AnyPanel>(panel: Panel, frame: Frame): Panel {
  panel.title(frame.title);
  panel.description(frame.description);
  panel.span(frame.width);
  panel.height(frame.height ?? 8);
  panel.datasource(DATASOURCE);
  panel.unit(frame.unit ?? "bytes");
  panel.noValue(frame.empty ?? "unknown");
  return panel;
}

/** Large figures, as of now. */
export function figures(spec: Frame & Series & { words?: Record<string, string> }): stat.PanelBuilder {
  return framed(new stat.PanelBuilder(), spec)
    .withTarget(target(spec.query).legendFormat(spec.legend).instant())
    .mappings(spec.words ? words(spec.words) : [UNKNOWN])
    .reduceOptions(current())
    .colorScheme(fixed("text"))
    .graphMode(common.BigValueGraphMode.None)
    .textMode(common.BigValueTextMode.ValueAndName)
    .orientation(common.VizOrientation.Horizontal)
    .text(new common.VizTextDisplayOptionsBuilder().titleSize(16));
}

/** Bars, as of now. Every series must have the labels of the legend. */
export function bars(spec: Frame & Series & { color: string }): bargauge.PanelBuilder {
  return (
    framed(new bargauge.PanelBuilder(), spec)
      .withTarget(target(spec.query).legendFormat(spec.legend).instant())
      // Grafana leaves a lone bar unnamed unless it has a display name.
      .displayName(spec.legend.replace(/{{(\w+)}}/g, (_, label) => `\${__field.labels.${label}}`))
      .mappings([UNKNOWN])
      .reduceOptions(current())
      .colorScheme(fixed(spec.color))
      .min(0)
      .orientation(common.VizOrientation.Horizontal)
      .displayMode(common.BarGaugeDisplayMode.Basic)
      .valueMode(common.BarGaugeValueMode.Text)
      .namePlacement(common.BarGaugeNamePlacement.Left)
      .sizing(common.BarGaugeSizing.Manual)
      .maxVizHeight(40)
      .text(new common.VizTextDisplayOptionsBuilder().titleSize(14).valueSize(16))
  );
}

/** Lines over time. A stack has its first line at the bottom. */
export function graph(spec: Frame & { lines: Line[]; stacked?: boolean }): timeseries.PanelBuilder {
  const panel = framed(new timeseries.PanelBuilder(), spec)
    .spanNulls(false)
    .lineWidth(spec.stacked ? 1 : 2)
    .showPoints(common.VisibilityMode.Never)
    .colorScheme(new dashboard.FieldColorBuilder().mode(dashboard.FieldColorModeId.PaletteClassic))
    .tooltip(new common.VizTooltipOptionsBuilder().mode(common.TooltipDisplayMode.Multi))
    .legend(new common.VizLegendOptionsBuilder().showLegend(true).placement(common.LegendPlacement.Bottom));
  if (spec.unit !== "celsius") panel.min(0);
  if (spec.stacked) {
    panel.fillOpacity(70).stacking(new common.StackingConfigBuilder().mode(common.StackingMode.Normal));
  }
  if (spec.unit === "none") panel.decimals(0);
  spec.lines.forEach((line, index) => {
    panel.withTarget(target(line.query, index).legendFormat(line.legend).range());
    const style: dashboard.DynamicConfigValue[] = [];
    if (line.color) style.push({ id: "color", value: fixed(line.color).build() });
    if (line.dashed) style.push({ id: "custom.lineStyle", value: { fill: "dash", dash: [10, 10] } });
    if (style.length) panel.overrideByQuery(refId(index), style);
  });
  return panel;
}

/** A band for as long as each series is 1. */
export function timeline(spec: Frame & Series & { state: string }): statetimeline.PanelBuilder {
  return framed(new statetimeline.PanelBuilder(), { unit: "none", ...spec })
    .withTarget(target(spec.query).legendFormat(spec.legend).range())
    .mappings(words({ 1: spec.state }))
    .colorScheme(fixed("blue"))
    .spanNulls(false)
    .showValue(common.VisibilityMode.Never)
    .legend(new common.VizLegendOptionsBuilder().showLegend(false));
}

/**
 * A table, as of now. `labels` gives the labels to show and their headings. Columns are joined on the labels
 * that they all have, and rows keep the order of the first. A column with no title only brings labels.
 */
export function list(spec: Frame & { labels: Record<string, string>; columns: Column[] }): table.PanelBuilder {
  const panel = framed(new table.PanelBuilder(), { empty: "–", unit: "none", ...spec }).mappings([UNKNOWN]);
  panel.minWidth(100);
  // Grafana's schema has dropped the footer that the SDK sets.
  delete panel.build().options?.footer;
  const headings = { ...spec.labels };
  spec.columns.forEach((column, index) => {
    panel.withTarget(target(column.query, index).format(prometheus.PromQueryFormat.Table).instant());
    if (!column.title) return;
    // The data source leaves the letter out when only one query has an answer.
    if (index === 0) headings["Value"] = column.title;
    headings[`Value #${refId(index)}`] = column.title;
    panel.overrideByName(column.title, [{ id: "unit", value: column.unit ?? "bytes" }]);
  });
  // A label is text: without this, heap "0" or a model called "1e3" would be formatted as a number.
  panel.overrideByFieldType("string", [{ id: "unit", value: "string" }, { id: "mappings", value: [] }]);
  const names = Object.keys(headings);
  const indexByName = Object.fromEntries(names.map((name, index) => [name, index]));
  return panel
    .withTransformation({ id: "merge", options: {} })
    .withTransformation({ id: "filterFieldsByName", options: { include: { names } } })
    .withTransformation({ id: "organize", options: { indexByName, renameByName: headings } });
}
