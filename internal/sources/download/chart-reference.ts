import { SourceError } from '../errors.ts';
import { DIGEST } from './registry.ts';

export interface ChartReference {
  name: string;
  range: string;
  /** What the archive must be. A person has checked it, so it counts in place of an index's. */
  digest: string | undefined;
}

/** A chart's reference is `name:range`, or `name:version@sha256:…`. */
export function parseChartReference(reference: string): ChartReference {
  const [, name, range = '', digest] =
    /^(\w[\w.-]*(?:\/\w[\w.-]*)*):([^@]*)(?:@(.*))?$/s.exec(reference.trim()) ?? [];
  if (!name)
    throw new SourceError("the chart's name may hold only letters, digits, dots, dashes and underscores");
  if (digest !== undefined && !DIGEST.test(digest))
    throw new SourceError("after the @ in the chart's version, write sha256: and 64 digits in lower case");
  return { name, range: range.trim(), digest };
}
