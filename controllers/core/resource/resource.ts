import { healthOf, type Health } from '../../../internal/health/health.ts';
import { at, canonicalJson, numberAt, objectAt, stringAt, type JsonObject } from '../../../internal/json.ts';
import { isEmpty, valuesIn } from '../../../internal/kube/field-set.ts';
import { readMeta, type Meta } from '../../../internal/kube/meta.ts';
import { digest } from '../../../internal/text.ts';
import { groupKind, identityOf, idOf, SECRET, type Identity } from '../model/identity.ts';
import { marksOn } from '../prune/protection.ts';
import { handEdits, isOursAlone, ourFields } from './ownership.ts';

/** What is cached of a live resource: enough to tell, with no request, whether anything of ours changed. */
export interface Resource {
  meta: Meta;
  id: string;
  /** Of our fields and their values, and of what people added by hand. A status update leaves it alone. */
  fingerprint: string;
  editedByHand: boolean;
  /** Once an autoscaler has set them they are no longer ours, and so not in the fingerprint. */
  replicas: number | undefined;
  /** Of a Secret's values, which stay out of the fingerprint because that is stored in the child. */
  valuesDigest: string | undefined;
  /** Whether a label or annotation protects it from deletion, and whether we alone put that there. */
  pruneMark: 'ours' | 'theirs' | undefined;
  health: Health;
  /** How a Job ended, which its deletion does not change. */
  result: Health | undefined;
}

export const isJob = (identity: Identity | undefined) =>
  identity?.group === 'batch' && identity.kind === 'Job';

export function secretDigest(data: JsonObject): string {
  return digest(canonicalJson(data));
}

function pruneMarkOf(object: JsonObject): Resource['pruneMark'] {
  const marks = marksOn(object);
  if (marks.length === 0) return undefined;
  return marks.every((mark) => isOursAlone(object, mark.path)) ? 'ours' : 'theirs';
}

function resultOf(job: JsonObject): Health | undefined {
  const health = healthOf({
    ...job,
    metadata: { ...objectAt(job, 'metadata'), deletionTimestamp: undefined },
  });
  return health.state === 'Progressing' ? undefined : health;
}

export function readResource(object: JsonObject): Resource {
  const meta = readMeta(object);
  const identity = identityOf(
    stringAt(object, 'apiVersion') ?? '',
    stringAt(object, 'kind') ?? '',
    meta.namespace,
    meta.name,
  );
  const ours = ourFields(object);
  const isSecret = groupKind(identity) === SECRET;
  const ownedValues = Object.entries(isSecret ? objectAt(object, 'data') : {}).filter(([key]) =>
    at(ours, 'f:data', `f:${key}`),
  );
  const owned = valuesIn(ours, isSecret ? { ...object, data: undefined } : object);
  const edits = handEdits(object);
  return {
    meta,
    id: idOf(identity),
    fingerprint: digest(canonicalJson([owned, edits])),
    editedByHand: !isEmpty(edits),
    replicas: numberAt(object, 'spec', 'replicas'),
    valuesDigest: isSecret ? secretDigest(Object.fromEntries(ownedValues)) : undefined,
    pruneMark: pruneMarkOf(object),
    health: healthOf(object),
    result: isJob(identity) ? resultOf(object) : undefined,
  };
}
