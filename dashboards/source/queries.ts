// PromQL that both dashboards use. An unknown is NaN, which the panels show as the word "unknown".

export const MACHINE = "job, instance";
export const DEVICE = `${MACHINE}, device`;
export const REGION = `${DEVICE}, region`;

/** In the order that settles a tie. `vram` stands for a discrete card's own size. */
const LIMITS = { gtt_size: "GTT size", ttm_limit: "TTM limit", host_ram: "Host RAM", vram: "VRAM size" };
export const LIMIT_WORDS = Object.fromEntries(Object.values(LIMITS).map((text, index) => [index + 1, text]));

export function withLabel(query: string, label: string, value: string): string {
  return `label_replace(${query}, "${label}", "${value}", "", "")`;
}

export function copyLabel(query: string, from: string, to: string): string {
  return `label_replace(${query}, "${to}", "$1", "${from}", "(.+)")`;
}

/** Queries on the series that `matchers` select. */
export class Scope {
  constructor(private readonly matchers: string) {}

  and(matchers: string): Scope {
    return new Scope(`${this.matchers}, ${matchers}`);
  }

  series(metric: string): string {
    return `${metric}{${this.matchers}}`;
  }

  unknown(metric: string): string {
    return `${this.and(`metric="${metric}"`).series("gpumem_unknown")} * NaN`;
  }

  /** The series, with only the labels in `by`. For graphs, where an unknown is a gap. */
  known(metric: string, by: string): string {
    return `max by (${by}) (${this.series(metric)})`;
  }

  /** The series or its unknown. Put `reason` in `by` to keep it. A sum with an unknown part is unknown. */
  figure(metric: string, by: string, combine: "max" | "sum" = "max"): string {
    return `${combine} by (${by}) (${this.series(metric)} or ${this.unknown(metric)})`;
  }

  /** The driver's counter or, where it has none (Intel, ARM), what its clients hold. */
  inUse(): string {
    const used = "gpumem_device_used_bytes";
    const noCounter = this.and('reason="unsupported"').unknown(used);
    const held = this.series("gpumem_device_attributed_bytes");
    return `max by (${REGION}) (${this.series(used)} or (${held} and on (${REGION}) ${noCounter}))`;
  }

  headroom(region: string): string {
    return this.and(`region="${region}"`).figure("gpumem_device_headroom_bytes", `${REGION}, reason`);
  }

  /** For each GPU, the headroom of the region that a model goes to. A GPU with no driver has no region. */
  loadable(): string {
    const unread = this.and('region=""').unknown("gpumem_device_used_bytes");
    const choices = [this.headroom("vram"), this.headroom("gtt"), `max by (${DEVICE}, reason) (${unread})`];
    return `(${choices.join(` or on (${DEVICE}) `)})`;
  }

  /** For each GPU, the limit that binds: its name in `limit`, and its place in LIMITS as the value. */
  binding(): string {
    const least = this.and('region="gtt"').known("gpumem_device_headroom_bytes", DEVICE);
    const equalToLeast = (limit: string) => {
      const left = this.and(`limit="${limit}"`).known("gpumem_device_limit_headroom_bytes", `${DEVICE}, limit`);
      return `(${left} == on (${DEVICE}) group_left () ${least})`;
    };
    // Multiplying keeps NaN, so a card whose VRAM is unknown does not fall through to its GTT.
    const vram = copyLabel(this.headroom("vram"), "region", "limit");
    const places = Object.keys(LIMITS).map(
      (limit, index) => `${limit === "vram" ? vram : equalToLeast(limit)} * 0 + ${index + 1}`,
    );
    const choices = [...places.slice(-1), ...places.slice(0, -1), `${this.loadable()} * NaN`];
    return `max by (${DEVICE}, limit, reason) (${choices.join(` or on (${DEVICE}) `)})`;
  }
}
