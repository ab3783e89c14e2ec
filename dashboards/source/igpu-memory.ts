// One machine. To add a row, write a `Row` and name it in the list at the end.
import { anyOf, board, oneOf, type Row } from "./board.js";
import { bars, figures, graph, list, timeline } from "./panels.js";
import { copyLabel, DEVICE, LIMIT_WORDS, MACHINE, REGION, Scope, withLabel } from "./queries.js";

const machine = new Scope('job="$job", instance="$instance"');
const gpus = machine.and('device=~"$device"');
const gtt = gpus.and('region="gtt"');
const own = gpus.and('region=~"carveout|vram"');

const LIMIT = `${DEVICE}, limit`;
const WORKLOAD = `${MACHINE}, workload`;
const MODEL = `${MACHINE}, server, model`;
const TENANT = `${MACHINE}, tenant`;
const HEAP = `${DEVICE}, icd, heap, local, source`;

const ofKind = (kind: string) => gpus.and(`kind="${kind}"`).series("gpumem_device_info");
const heapSizes = gpus.figure("gpumem_vulkan_heap_size_bytes", HEAP);
const part = (name: string, legend: string, color: string) => ({
  query: machine.and(`part="${name}"`).known("gpumem_host_ledger_bytes", MACHINE),
  legend,
  color,
});

function holders(): string {
  const by = `${WORKLOAD}, region`;
  const held = `sum by (${by}) (${gpus.series("gpumem_workload_used_bytes")})`;
  const rest = `sum by (${MACHINE}, region) (${gpus.series("gpumem_device_unattributed_bytes")})`;
  const unseen = `max by (${MACHINE}, reason) (${gpus.unknown("gpumem_device_attributed_bytes")})`;
  const largest = `topk(9, (${held} or ${withLabel(rest, "workload", "held by nobody")}) > 0)`;
  return `sort_desc(${largest} or ${withLabel(copyLabel(unseen, "reason", "region"), "workload", "unseen holders")})`;
}

const firstScreen: Row = {
  panels: [
    figures({
      title: "How much more can I load?",
      description:
        "On an integrated GPU, the GTT left under the limit that binds, and the free carve-out. On a discrete " +
        "card, free VRAM. The GTT of several GPUs is the same RAM, so do not add it up.",
      width: 7,
      height: 6,
      query:
        `${gpus.loadable()} or ${gpus.headroom("carveout")}` +
        ` or (${gpus.headroom("gtt")} and on (${DEVICE}) ${ofKind("unknown")})`,
      legend: "{{region}} {{device}} {{reason}}",
    }),
    figures({
      title: "Which limit binds?",
      description:
        "GTT size follows the TTM limit at driver load, unless amdgpu.gttsize is set. TTM limit: boot with a " +
        "higher ttm.pages_limit. Host RAM: free some, or shrink the carve-out. A tie goes to the first of these.",
      width: 7,
      height: 6,
      unit: "none",
      query: gpus.binding(),
      legend: "{{device}} {{reason}}",
      words: LIMIT_WORDS,
    }),
    bars({
      title: "GTT left under each limit",
      description: "The shortest bar binds. Discrete cards are left out, since their models go to VRAM.",
      width: 10,
      height: 6,
      empty: "No integrated GPU reported",
      query:
        `sort(${gpus.figure("gpumem_device_limit_headroom_bytes", LIMIT)}` +
        ` unless on (${DEVICE}) ${ofKind("discrete")})`,
      legend: "{{limit}} {{device}}",
      color: "green",
    }),
    graph({
      title: "Where has the RAM gone?",
      description:
        "The parts add up to MemTotal, which leaves out the carve-out. GPU is the GTT of all devices, and the " +
        "pool is freed GPU pages that the kernel gives back under pressure.",
      width: 14,
      height: 12,
      stacked: true,
      lines: [
        part("gpu", "GPU", "orange"),
        part("gpu_pool", "GPU pool", "yellow"),
        part("anon", "Programs", "blue"),
        part("shmem", "Shared memory", "purple"),
        part("other", "Other or unknown", "#8e8e9a"),
        part("available", "Available", "green"),
      ],
    }),
    bars({
      title: "Who holds the GPU memory?",
      description:
        "The nine largest holdings on the chosen GPUs. Held by nobody is the kernel's own buffers, or a leak if " +
        "it keeps growing. Unseen holders appears, with the reason, when the list may be incomplete.",
      width: 10,
      height: 12,
      empty: "No holder reported",
      query: holders(),
      legend: "{{workload}} ({{region}})",
      color: "orange",
    }),
  ],
};

const regions: Row = {
  title: "GPU memory over time",
  panels: [
    graph({
      title: "GTT against each limit",
      description:
        "Host RAM that the GPU holds. A dashed line is the use at which that limit is reached, so the one for " +
        "host RAM falls as programs grow. With no counter in the driver, as on Intel, use is what clients hold.",
      width: 12,
      lines: [
        { query: gtt.inUse(), legend: "in use {{device}}" },
        {
          query:
            `${gpus.known("gpumem_device_limit_headroom_bytes", LIMIT)}` +
            ` + on (${DEVICE}) group_left () ${gtt.inUse()}`,
          legend: "{{limit}} {{device}}",
          dashed: true,
        },
      ],
    }),
    graph({
      title: "Carve-out and VRAM against their size",
      description: "Memory that is not host RAM. A full carve-out is normal: further buffers go to GTT.",
      width: 12,
      empty: "None reported",
      lines: [
        { query: own.inUse(), legend: "{{region}} in use {{device}}" },
        { query: own.known("gpumem_device_size_bytes", REGION), legend: "{{region}} size {{device}}", dashed: true },
      ],
    }),
  ],
};

const workloads: Row = {
  title: "Workloads",
  panels: [
    list({
      title: "Real footprint beside the cgroup's charge",
      description:
        "The footprint is the charge plus the GTT that no cgroup is charged for, so it can pass the limit. " +
        "A dash means no limit, or a process that shares its cgroup with a session.",
      width: 12,
      labels: { workload: "Workload" },
      columns: [
        { title: "Footprint", query: `sort_desc(${machine.figure("gpumem_workload_footprint_bytes", WORKLOAD)})` },
        { title: "Cgroup charge", query: machine.figure("gpumem_workload_cgroup_bytes", WORKLOAD) },
        { title: "Cgroup limit", query: machine.figure("gpumem_workload_cgroup_limit_bytes", WORKLOAD) },
      ],
    }),
    graph({
      title: "Footprint over time",
      description: "Host RAM that each workload really costs. Its cgroup's limit, if any, is dashed.",
      width: 12,
      empty: "None reported",
      lines: [
        { query: machine.known("gpumem_workload_footprint_bytes", WORKLOAD), legend: "{{workload}}" },
        {
          query: machine.known("gpumem_workload_cgroup_limit_bytes", WORKLOAD),
          legend: "{{workload}} limit",
          dashed: true,
        },
      ],
    }),
  ],
};

const tenants: Row = {
  title: "Tenants",
  panels: [
    graph({
      title: "Use against quota",
      description:
        "GPU memory that each tenant's workloads hold, over all devices and regions. Its quota, which nothing " +
        "enforces, is dashed. Use has a gap while some processes cannot be seen.",
      width: 24,
      empty: "No tenant configured",
      lines: [
        { query: machine.known("gpumem_tenant_used_bytes", TENANT), legend: "{{tenant}}" },
        { query: machine.known("gpumem_tenant_quota_bytes", TENANT), legend: "{{tenant}} quota", dashed: true },
      ],
    }),
  ],
};

const models: Row = {
  title: "Models",
  panels: [
    list({
      title: "Claim beside measurement",
      description:
        "What the server claims for each loaded model, and what the kernel measures for its process. " +
        "RAM is the host RAM that unloading gives back.",
      width: 14,
      labels: { server: "Server", model: "Model" },
      columns: [
        { title: "GPU, claimed", query: `sort_desc(${machine.figure("gpumem_model_claimed_gpu_bytes", MODEL)})` },
        { title: "GPU, measured", query: machine.figure("gpumem_model_used_bytes", MODEL, "sum") },
        { title: "RAM, claimed", query: machine.figure("gpumem_model_claimed_host_bytes", MODEL) },
        { title: "RAM, measured", query: machine.figure("gpumem_model_host_bytes", MODEL) },
      ],
    }),
    timeline({
      title: "Loads",
      description: "When each model was loaded. Many short bands mean that it is evicted and loaded again.",
      width: 10,
      empty: "None reported",
      query: machine.known("gpumem_model_info", MODEL),
      legend: "{{model}} ({{server}})",
      state: "loaded",
    }),
  ],
};

const compute: Row = {
  title: "Vulkan and ROCm",
  panels: [
    list({
      title: "Vulkan heaps and budgets",
      description:
        "The budget is what a new process is told that it may take. It ignores host RAM, so it can promise " +
        "more than the machine has. On an APU neither heap is the carve-out or GTT.",
      width: 14,
      labels: { device: "GPU", icd: "Driver", heap: "Heap", local: "Device-local", source: "Source" },
      columns: [
        { title: "Size", query: `sort_desc(${heapSizes})` },
        { title: "Budget", query: `${gpus.figure("gpumem_vulkan_heap_budget_bytes", HEAP)} or ${heapSizes} * NaN` },
      ],
    }),
    graph({
      title: "Compute queues against slots",
      description: "ROCm processes share a few hardware slots. Queues past that number take turns.",
      width: 10,
      unit: "none",
      empty: "None reported",
      lines: [
        { query: gpus.known("gpumem_device_queues", DEVICE), legend: "queues {{device}}" },
        { query: gpus.known("gpumem_device_compute_processes", DEVICE), legend: "processes {{device}}" },
        { query: gpus.known("gpumem_device_queue_slots", DEVICE), legend: "slots {{device}}", dashed: true },
      ],
    }),
  ],
};

function throttling(): string {
  const by = `${DEVICE}, cause`;
  const growing = `rate(${gpus.series("gpumem_device_throttle_ticks_total")}[$__rate_interval]) > bool 0`;
  return `${gpus.known("gpumem_device_throttled", by)} or max by (${by}) (${growing})`;
}

const sensors: Row = {
  title: "Sensors",
  panels: [
    graph({
      title: "Busy",
      description: "Share of the time that an AMD GPU is busy. A card that sleeps, or is left to, has a gap.",
      width: 8,
      unit: "percentunit",
      empty: "None reported",
      lines: [{ query: gpus.known("gpumem_device_busy_ratio", DEVICE), legend: "{{device}}" }],
    }),
    graph({
      title: "Power",
      description: "On an APU this is the whole package, so a busy CPU leaves less of the limit for the GPU.",
      width: 8,
      unit: "watt",
      empty: "None reported",
      lines: [{ query: gpus.known("gpumem_device_power_watts", DEVICE), legend: "{{device}}" }],
    }),
    graph({
      title: "Temperature",
      description: "On an APU, edge is the graphics core.",
      width: 8,
      unit: "celsius",
      empty: "None reported",
      lines: [
        {
          query: gpus.known("gpumem_device_temperature_celsius", `${DEVICE}, sensor`),
          legend: "{{sensor}} {{device}}",
        },
      ],
    }),
    graph({
      title: "Clocks",
      description: "Reading a prompt mostly follows the graphics clock, and generating the memory and fabric clocks.",
      width: 12,
      unit: "hertz",
      empty: "None reported",
      lines: [{ query: gpus.known("gpumem_device_clock_hertz", `${DEVICE}, clock`), legend: "{{clock}} {{device}}" }],
    }),
    graph({
      title: "Throttling",
      description: "A band for each limit that slows an APU. docs/sensors.md explains the causes.",
      width: 12,
      unit: "none",
      stacked: true,
      empty: "None reported",
      lines: [{ query: throttling(), legend: "{{cause}} {{device}}" }],
    }),
  ],
};

function worstFirst(): string {
  const ranked = ["critical", "warning", "info"].map(
    (level, index) => `${machine.and(`level="${level}"`).series("gpumem_finding")} * ${index + 1}`,
  );
  return `sort(${ranked.join(" or ")})`;
}

const findings: Row = {
  title: "Findings",
  panels: [
    list({
      title: "What doctor finds",
      description: "Worst first. The exporter's page and `gpumem_exporter doctor` give each one's evidence and remedy.",
      width: 24,
      height: 6,
      labels: { level: "Level", check: "Check", device: "GPU", subject: "Subject" },
      columns: [{ title: "", query: worstFirst() }],
    }),
  ],
};

const unknowns: Row = {
  title: "Unknowns",
  panels: [
    list({
      title: "What is unknown, and why",
      description: "Figures that should exist on this machine and cannot be had. docs/reasons.md has the remedies.",
      width: 24,
      labels: {
        metric: "Metric",
        reason: "Reason",
        device: "GPU",
        region: "Region",
        workload: "Workload",
        server: "Server",
        model: "Model",
        part: "Part",
        limit: "Limit",
      },
      columns: [{ title: "", query: machine.series("gpumem_unknown") }],
    }),
  ],
};

export const igpuMemory = board({
  uid: "gpumem-igpu-memory",
  title: "iGPU memory",
  description: "How much more one machine's GPUs can load, which limit binds, and who holds the memory.",
  variables: [
    oneOf("job", "Job", "gpumem_build_info"),
    oneOf("instance", "Machine", 'gpumem_build_info{job="$job"}'),
    anyOf("device", "GPU", machine.series("gpumem_device_info")),
  ],
  rows: [firstScreen, findings, regions, workloads, tenants, models, compute, sensors, unknowns],
});
