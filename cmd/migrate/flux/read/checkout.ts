// Relates Flux's sources to the checkout of --path.
import { stringAt } from '../../../../internal/json.ts';
import { isSameReference } from '../../../../internal/sources/git/references.ts';
import { repositoryKey } from '../../../../internal/sources/git/url.ts';
import type { Context } from '../context.ts';

import { BOOTSTRAP, type FluxObject, fluxObject, type Name } from './objects.ts';

export const BOOTSTRAP_SOURCE: Name = { kind: 'GitRepository', namespace: BOOTSTRAP, name: BOOTSTRAP };

/** `flux bootstrap` and the Flux Operator make a source that the files need not define. */
export function standInSource(
  { checkout, repository, reference }: Context,
  { kind, namespace, name }: Name,
): FluxObject | undefined {
  if (!checkout || kind !== 'GitRepository' || (namespace !== BOOTSTRAP && name !== BOOTSTRAP))
    return undefined;
  const url = repository ?? '';
  const secretRef = /^(https?:|$)/.test(url) ? undefined : { name };
  return fluxObject({
    kind,
    metadata: { namespace, name },
    spec: { url, ref: { name: reference }, secretRef },
  });
}

/** The checkout may be a fork of the bootstrap source, or on another branch. */
export function isInCheckout(
  { objects, repository, reference }: Context,
  source: FluxObject,
  spec: { repository: string; reference: string },
): boolean {
  if (source.isCheckout) return true;
  if (source.kind !== 'GitRepository') return false;
  const bootstrap = objects.find(BOOTSTRAP_SOURCE)?.actual;
  const is = (url = '', branch = '') =>
    repositoryKey(url) === repositoryKey(spec.repository) && isSameReference(branch, spec.reference);
  return (
    source.actual === bootstrap ||
    is(repository, reference) ||
    is(
      stringAt(bootstrap, 'spec', 'url'),
      stringAt(bootstrap, 'spec', 'ref', 'branch') ?? stringAt(bootstrap, 'spec', 'ref', 'name'),
    )
  );
}
