// Restates dashboards as literals of the types in @grafana/schema, which Grafana itself is built with.
import type { Dashboard } from "@grafana/grafana-foundation-sdk/dashboard";

const PANEL_TYPES = "../node_modules/@grafana/schema/dist/types/raw/composable";
const HEADER = `import type { Dashboard } from "@grafana/schema";
// JSON has an enum's value, not its name, and Grafana fills in the options that are left out.
type Json<T> = T extends string ? \`\${T}\` : T extends object ? { [K in keyof T]?: Json<T[K]> } : T;
`;

const literal = (value: unknown, type: string) => `(${JSON.stringify(value, null, 2)}) satisfies Json<${type}>;\n`;

export function asTypedLiterals(boards: Dashboard[]): string {
  let text = HEADER;
  for (const board of boards) {
    text += literal(board, "Dashboard");
    // The dashboard's type lets any options through. Each kind of panel has a type for its own.
    for (const panel of board.panels ?? []) {
      if (!("options" in panel)) continue;
      const types = `${PANEL_TYPES}/${panel.type.replace("-", "")}/panelcfg/x/types.gen`;
      text += literal(panel.options, `import("${types}").Options`);
    }
  }
  return text;
}
