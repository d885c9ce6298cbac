import { Budget } from './budget.ts';
import { ChartRuns } from './helm/chart-runs.ts';
import { secretsGivenIn, SecretValues } from './manifests/hidden.ts';
import type { StandIn } from './origins/stand-ins.ts';
import { Repository } from './tree/repository.ts';
import type { RenderOptions, Surroundings } from './types.ts';
import type { Variables } from './variables/substitute.ts';

/** What every stage of one render works with. */
export interface RenderContext {
  repository: Repository;
  budget: Budget;
  options: RenderOptions;
  surroundings: Surroundings;
  /** The values that came from a Secret or an encrypted file. No message may show them. */
  secrets: SecretValues;
  /** Those of them that another track has filled into this render's options, or into what it looks up. */
  passedOn: Set<string>;
  /** Unset, `${…}` is only text. */
  variables: Variables | undefined;
  charts: ChartRuns;
  /** What kustomize has printed, by its input. A run that repeats the render often gives it the same. */
  builds: Map<string, Buffer>;
  /** What this stage gives goes to kustomize next. So it is not checked yet, and its variables stay. */
  isDraft?: boolean;
  /** Set for a run that only shows what depends on a secret input. A stand-in need not fit a chart's schema. */
  standIns?: { standIn: StandIn; checksSchemas: boolean };
}

/** Before a run has read anything, it knows only the secrets that another track has passed on. */
export function secretsAtStart(options: RenderOptions): Pick<RenderContext, 'secrets' | 'passedOn'> {
  const passedOn = secretsGivenIn(options);
  return { secrets: new SecretValues(passedOn), passedOn };
}
