// Tells whether two revisions are the same change for a track, in a way that outlasts a restart.
import { canonicalJson, jsonEqual } from '../../../../internal/json.ts';
import { Catalog } from '../../../../internal/kube/discovery.ts';
import { memoized } from '../../../../internal/remember.ts';
import { indexOf } from '../../../../internal/render/delta.ts';
import { formatNotice } from '../../../../internal/render/notices.ts';
import type { Manifest } from '../../../../internal/render/types.ts';
import { digest } from '../../../../internal/text.ts';
import type { Declared } from '../declared/declare.ts';
import { SECRET } from '../identity.ts';
import type { Track } from '../model.ts';
import { accountOf, type Scope } from '../scope.ts';
import { defaultNamespaceOf } from '../spec/render-options.ts';
import type { SourceFields } from './provenance.ts';
import { hash } from 'node:crypto';

/** A fingerprint is `source/objects`. */
export const sourcePartOf = (fingerprint: string) => fingerprint.replace(/\/.*/, '');
export const objectsPartOf = (fingerprint: string) => fingerprint.replace(/.*\//, '');

/**
 * Either half is enough. A comment changes the source but not the objects. After a restart, the same source gives other
 * objects where a chart generates values that are not written yet.
 */
export function isSameChange(a: string | undefined, b: string | undefined): boolean {
  const theirs = b?.split('/') ?? [];
  return a?.split('/').some((half, index) => half === theirs[index]) ?? false;
}

/** With the values of Secrets, which no fingerprint may tell. */
export function declareTheSame(a: Declared, b: Declared): boolean {
  const textsOf = ({ rendering, objects }: Declared) =>
    [...rendering.manifests.map(({ json }) => json), ...objects.keys()].sort();
  return jsonEqual(textsOf(a), textsOf(b));
}

/** A digest as two 64-bit words. */
const wordsOf = (text: string) =>
  digest(text)
    .match(/.{16}/g)
    ?.map((half) => BigInt(`0x${half}`)) ?? [];

/** What its child says stands for a Secret. */
const wordsOfManifest = memoized(({ apiVersion, kind, json }: Manifest) =>
  apiVersion === 'v1' && kind === SECRET ? [] : wordsOf(json),
);

/** The same in any order of the objects. Words are sorted, and not texts, which would take ten times as long. */
function digestOfObjects({ rendering, objects, hooks }: Declared): string {
  const words = new BigUint64Array(2 * rendering.manifests.length);
  let length = 0;
  const add = (more: bigint[]) => {
    for (const word of more) words[length++] = word;
  };
  for (const manifest of rendering.manifests) add(wordsOfManifest(manifest));
  for (const { secret, spec } of [...objects.values(), ...hooks])
    if (secret !== undefined) add(wordsOf(spec.data + (spec.valuesRevision ?? '')));
  return hash('sha256', words.subarray(0, length).sort());
}

export function fingerprintOf(
  track: Track,
  declared: Declared,
  { inputs = [] }: SourceFields,
  { scope, catalog }: { scope: Scope; catalog: Catalog },
): string {
  const { rendering } = declared;
  const { ignoreFields, prune } = track.spec;
  const settings = canonicalJson({
    ignoreFields,
    prune,
    namespace: defaultNamespaceOf(track),
    account: accountOf(scope, track),
  });
  const { apis } = indexOf(rendering);
  const cluster = apis
    ? [
        catalog.kubeVersion,
        ...catalog.apiVersions.filter((api) => apis === 'all' || apis.includes(api)).sort(),
      ]
    : [];
  const faults = rendering.problems.map(formatNotice);
  const source = digest(
    canonicalJson([
      rendering.sourceId ?? faults,
      settings,
      cluster,
      inputs.filter(({ kind }) => kind === 'Secret'),
    ]),
  );

  return `${source}/${digest([settings, ...faults, digestOfObjects(declared)].join())}`;
}
