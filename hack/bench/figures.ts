export function quantile(samples: number[], fraction: number): number {
  const sorted = samples.toSorted((a, b) => a - b);
  const position = (sorted.length - 1) * fraction;
  const [below = NaN, above = NaN] = [sorted[Math.floor(position)], sorted[Math.ceil(position)]];
  return below + (above - below) * (position % 1);
}

export const median = (samples: number[]) => quantile(samples, 0.5);

export const rounded = (value: number) => String(Number(value.toPrecision(value < 1000 ? 3 : 5)));

/** Samples by name, in the order of their first appearance. */
export class Figures {
  readonly #series = new Map<string, { unit: string; samples: number[] }>();

  add(name: string, unit: string, ...samples: number[]): void {
    const series = this.#series.get(name) ?? { unit, samples: [] };
    series.samples.push(...samples);
    this.#series.set(name, series);
  }

  /** Undefined where there is no such figure. */
  get(name: string): { median: number; unit: string } | undefined {
    const series = this.#series.get(name);
    return series && { median: median(series.samples), unit: series.unit };
  }

  /** A line for each: the median, and the least and greatest of the samples. */
  lines(): string[] {
    return [...this.#series].map(([name, { unit, samples }]) => {
      const spread = `(${rounded(Math.min(...samples))} to ${rounded(Math.max(...samples))}, n=${samples.length})`;
      const value = `${rounded(median(samples)).padStart(7)} ${unit.padEnd(3)}`;
      return `  ${name.padEnd(60)}${value} ${samples.length > 1 ? spread : ''}`.trimEnd();
    });
  }
}

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now();
  await work();
  return performance.now() - began;
}
