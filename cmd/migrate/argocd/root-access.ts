// The root track needs Argo CD's credentials for the repository, even where only an app of apps reads that.
import { readMeta } from '../../../internal/kube/meta.ts';
import { Notes } from '../notes.ts';
import type { Unit } from '../unit.ts';
import { jobFor } from './application/application.ts';
import type { Found } from './find/found.ts';
import { isTarget, type Surroundings } from './job.ts';
import { readApplication } from './schemas.ts';
import { gitSpec } from './source/source.ts';
import { loginsFor } from './application/track.ts';

function firstReader(surroundings: Surroundings, all: Found[]) {
  for (const { object, namespace } of all) {
    const app = readApplication(object, namespace, new Notes());
    const source = (app?.spec.sources ?? [app?.spec.source]).find(
      (one) => one && isTarget(surroundings, one.repoURL),
    );
    if (app && source) return { app, source };
  }
  return undefined;
}

/** Every unit gets them, since any may be the first to be taken over. */
export async function addRootAccess(surroundings: Surroundings, all: Found[], units: Unit[]): Promise<void> {
  const first = firstReader(surroundings, all);
  if (!first) return;
  const job = jobFor(surroundings, first.app);
  const source = gitSpec(job, first.source, 'spec.source');
  if (source.cloudIdentity) for (const unit of units) unit.source = source;
  const [secret] = await loginsFor(job, source, undefined);
  if (!secret) return;
  const { namespace = '', name } = readMeta(secret);
  for (const unit of units) {
    const { secrets = [] } = unit;
    if (secrets.some((one) => readMeta(one).name === name)) continue;
    Object.assign(unit, { source, secrets: [...secrets, secret] });
    if (!unit.parent)
      unit.notes.push(`--take-over copies the root track's credentials to the Secret ${namespace}/${name}`);
  }
}
