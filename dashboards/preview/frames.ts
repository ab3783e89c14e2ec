// Stands in for Grafana's Prometheus data source, then applies a panel's transformations and field settings.
import * as data from "@grafana/data";
import type { Panel } from "@grafana/schema";
import { lastValueFrom } from "rxjs";

interface Answer {
  refId: string;
  format?: string;
  legendFormat?: string;
  start: number;
  end: number;
  result: { metric: data.Labels; value?: [number, string]; values?: [number, string][] }[];
}
export type Recorded = Omit<Panel, "targets" | "options"> & { targets: Answer[]; options: any };

const { time, number, string } = data.FieldType;
const same = (value: unknown) => value;

data.standardTransformersRegistry.setInit(() =>
  Object.values(data.standardTransformers)
    .filter(({ id }) => ["merge", "filterFieldsByName", "organize"].includes(id))
    .map((info) => ({ id: info.id, name: info.name, transformation: async () => info }) as any),
);

function settings(custom: string[]): data.FieldConfigOptionsRegistry {
  const standard = ["unit", "min", "decimals", "displayName", "noValue", "color", "mappings", "links"];
  const item = (id: string, path: string) => ({ id, name: id, path, isCustom: id !== path, process: same });
  const items = [...standard.map((id) => item(id, id)), ...custom.map((path) => item(`custom.${path}`, path))];
  return new data.FieldConfigOptionsRegistry(() => items.map((one) => ({ ...one, shouldApply: () => true }) as any));
}

function asTable({ refId, result, end }: Answer, alone: boolean): data.DataFrame {
  const labels = [...new Set(result.flatMap((series) => Object.keys(series.metric)))].sort();
  const fields = [
    { name: "Time", type: time, values: result.map(() => end * 1000) },
    ...labels.map((name) => ({ name, type: string, values: result.map((series) => series.metric[name] ?? "") })),
    { name: alone ? "Value" : `Value #${refId}`, type: number, values: result.map(({ value }) => Number(value![1])) },
  ];
  return data.createDataFrame({ refId, fields });
}

function asSeries({ refId, result, legendFormat, start, end }: Answer): data.DataFrame[] {
  return result.map(({ metric, value, values }) => {
    const points = new Map(values ?? [value!]);
    const times = values ? Array.from({ length: end - start + 1 }, (_, index) => start + index) : [end];
    const config = { displayNameFromDS: legendFormat?.replace(/{{(\w+)}}/g, (_, label) => metric[label] ?? "") };
    const numbers = times.map((at) => (points.has(at) ? Number(points.get(at)) : null));
    const fields = [
      { name: "Time", type: time, values: times.map((at) => at * 1000) },
      { name: "Value", type: number, labels: metric, config, values: numbers },
    ];
    return data.createDataFrame({ refId, fields });
  });
}

export const replaceVariables: data.InterpolateFunction = (text, scope) =>
  text.replace(/\${__field\.labels\.(\w+)}/g, (_, label) => scope?.__dataContext?.value.field?.labels?.[label] ?? "");

export async function framesOf(panel: Recorded, theme: data.GrafanaTheme2): Promise<data.DataFrame[]> {
  if (!panel.fieldConfig) return [];
  const answers = panel.targets.flatMap((answer) =>
    answer.format === "table" ? asTable(answer, panel.targets.length === 1) : asSeries(answer),
  );
  const frames = data.applyFieldOverrides({
    data: await lastValueFrom(data.transformDataFrame(panel.transformations ?? [], answers)),
    fieldConfig: { overrides: [], ...(panel.fieldConfig as Partial<data.FieldConfigSource>) } as data.FieldConfigSource,
    fieldConfigRegistry: settings([...Object.keys(panel.fieldConfig.defaults.custom ?? {}), "lineStyle"]),
    replaceVariables,
    theme,
  });
  data.cacheFieldDisplayNames(frames);
  return frames;
}
