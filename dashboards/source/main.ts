// Writes grafana/*.json. With --check it compares them instead, and writes build/schema.ts for tsc to judge.
import { readFileSync, writeFileSync } from "node:fs";
import { fleet } from "./fleet.js";
import { igpuMemory } from "./igpu-memory.js";
import { asTypedLiterals } from "./schema.js";

const boards = { "grafana/igpu-memory.json": igpuMemory, "grafana/fleet.json": fleet };
const checking = process.argv.includes("--check");

for (const [file, board] of Object.entries(boards)) {
  const text = JSON.stringify(board, null, 2) + "\n";
  if (!checking) {
    writeFileSync(file, text);
  } else if (readFileSync(file, "utf8") !== text) {
    console.error(`dashboards/${file} differs from its source. Run 'make dashboards'.`);
    process.exitCode = 1;
  }
}
if (checking) writeFileSync("build/schema.ts", asTypedLiterals(Object.values(boards)));
