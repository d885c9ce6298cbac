// Tells whether two revisions are the same change for a track, in a way that outlasts a restart.
import { canonicalJson, jsonEqual } from '../../../../internal/json.ts';
import { Catalog } from '../../../../internal/kube/discovery.ts';
import { indexOf } from '../../../../internal/render/delta.ts';
import { formatNotice } from '../../../../internal/render/notices.ts';
import { digest } from '../../../../internal/text.ts';
import type { Declared } from '../declared/declare.ts';
import type { Track } from '../model.ts';
import { accountOf, type Scope } from '../scope.ts';
import { defaultNamespaceOf } from '../spec/render-options.ts';
import { digestOfObjects } from './objects-digest.ts';
import type { SourceFields } from './provenance.ts';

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

/** @param previous Only spares work: what it has in common with `declared` is not hashed again. */
export function fingerprintOf(
  track: Track,
  declared: Declared,
  { inputs = [] }: SourceFields,
  { scope, catalog }: { scope: Scope; catalog: Catalog },
  previous?: Declared,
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

  return `${source}/${digest([settings, ...faults, digestOfObjects(declared, previous)].join())}`;
}
