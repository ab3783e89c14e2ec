// Every machine, with links to each one's own dashboard.
import { anyOf, board } from "./board.js";
import { igpuMemory } from "./igpu-memory.js";
import { graph, list, words } from "./panels.js";
import { DEVICE, LIMIT_WORDS, MACHINE, REGION, Scope, withLabel } from "./queries.js";

const machines = new Scope('job=~"$job", instance=~"$instance"');
const gpus = machines.and('device=~"$device"');

const info = gpus.known("gpumem_device_info", `${DEVICE}, name`);
const each = gpus.known("gpumem_device_info", DEVICE);
const headroom = `${gpus.loadable()} * on (${DEVICE}) group_left (name) ${info}`;
const ofItsMachine = (query: string) => `${each} * on (${MACHINE}) group_left () (${query})`;
const gpuShare =
  `${machines.and('part="gpu"').figure("gpumem_host_ledger_bytes", MACHINE)}` +
  ` / ${machines.figure("gpumem_host_memory_size_bytes", MACHINE)}`;

// `up` also covers other exporters, so only targets that have been this one count.
const down =
  `max by (${MACHINE}) (${machines.series("up")} == 0)` +
  ` and on (${MACHINE}) last_over_time(${machines.series("gpumem_build_info")}[1d])`;
const noGpu = machines
  .and('metric="gpumem_device_used_bytes", device=""')
  .known("gpumem_unknown", `${MACHINE}, reason`);

const url =
  `/d/${igpuMemory.uid}?\${datasource:queryparam}&\${__url_time_range}` +
  "&var-job=${__data.fields.Job:percentencode}&var-instance=${__data.fields.Machine:percentencode}";
const linkToMachine = [{ id: "links", value: [{ title: "Open this machine", url }] }];

export const fleet = board({
  uid: "gpumem-fleet",
  title: "GPU memory fleet",
  description: "Every machine and GPU, least headroom first.",
  variables: [
    anyOf("job", "Job", "gpumem_build_info"),
    anyOf("instance", "Machine", 'gpumem_build_info{job=~"$job"}'),
    anyOf("device", "GPU", machines.series("gpumem_device_info")),
  ],
  rows: [
    {
      panels: [
        list({
          title: "GPUs, least headroom first",
          description:
            "Headroom and use are GTT on an integrated GPU and VRAM on a discrete card. The last two columns " +
            "are the whole machine's. GPUs whose headroom is unknown come last, with the reason.",
          width: 24,
          height: 11,
          labels: {
            instance: "Machine",
            job: "Job",
            device: "GPU",
            name: "Name",
            region: "Region",
            reason: "Why unknown",
          },
          columns: [
            { title: "Headroom", query: `sort(${headroom})` },
            { title: "Bound by", query: `max by (${DEVICE}) (${gpus.binding()}) and ${each}`, unit: "none" },
            {
              title: "In use",
              query: `max by (${DEVICE}) (${gpus.inUse()} and on (${REGION}) ${gpus.loadable()}) or ${each} * NaN`,
            },
            { title: "RAM held by GPUs", query: ofItsMachine(gpuShare), unit: "percentunit" },
            {
              title: "RAM available",
              query: ofItsMachine(machines.figure("gpumem_host_memory_available_bytes", MACHINE)),
            },
          ],
        })
          .overrideByName("Machine", linkToMachine)
          .overrideByName("Bound by", [{ id: "mappings", value: words(LIMIT_WORDS) }]),
        graph({
          title: "Headroom over time",
          description: "GTT left on each integrated GPU and free VRAM on each discrete card. A gap is an unknown.",
          width: 16,
          lines: [{ query: `${gpus.loadable()} >= 0`, legend: "{{instance}} {{device}}" }],
        }),
        list({
          title: "Machines with no GPU to show",
          description: "Exporters that answered in the last day and are down now, and those that list no GPU.",
          width: 8,
          labels: { instance: "Machine", job: "Job", reason: "Reason" },
          columns: [{ title: "", query: `${withLabel(down, "reason", "exporter down")} or ${noGpu}` }],
        }).overrideByName("Machine", linkToMachine),
      ],
    },
  ],
});
