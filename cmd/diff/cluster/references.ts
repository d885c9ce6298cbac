// The ConfigMaps and Secrets that a track renders from, in a comparison with a cluster.
import { referenceKey, type Supplier, type Track } from '../../../controllers/engine/index.ts';
import { jsonEqual } from '../../../internal/json.ts';
import { SECRETS } from '../../../internal/kube/built-in.ts';
import { VAULT_ADDRESS } from '../../../internal/render/sops/credentials.ts';
import { WITHOUT_KEYS } from '../../../internal/render/sops/stand-ins.ts';
import type { Declarations } from '../tree/declarations.ts';
import type { Rights } from './rights.ts';

/** What the tree declares goes before what the cluster has, since it is about to replace that. */
export function declaredOrLive(declarations: Declarations, live: Supplier): Supplier['referenced'] {
  return async (reference) => {
    const declared = declarations.find(reference);
    if (!declared || declared.hasStandIns) return live.referenced(reference);
    const found = await live.referenced(reference).catch(() => undefined);
    return found && jsonEqual(found.data, declared.data) ? found : declared;
  };
}

/** A Secret that the user may not read gives a chart no values, and every variable a stand-in. */
export function withBlankSecrets(
  supplier: Supplier,
  { spec }: Track,
  rights: Rights,
  notes: Set<string>,
): Supplier {
  return {
    snapshot: (origin) => supplier.snapshot(origin),
    async referenced(reference) {
      if (reference.kind !== 'Secret' || (await rights.mayGet(SECRETS, reference)))
        return supplier.referenced(reference);
      const title = referenceKey(reference);
      const values = (spec.helm?.valuesFrom ?? [])
        .filter(({ kind, name }) => kind === 'Secret' && name === reference.name)
        .map(({ key = 'values.yaml', targetPath }) => [key, targetPath ? 'stand-in' : '{}'] as const);
      notes.add(`both sides are rendered without the values of the ${title}`);
      return { title, isSecret: true, version: '', data: { ...WITHOUT_KEYS, ...Object.fromEntries(values) } };
    },
  };
}

/** A working tree may be an unmerged change, whose encrypted files must not choose who gets the cluster's token. */
export function withOwnVault(referenced: Supplier['referenced']): Supplier['referenced'] {
  return async (reference) => {
    const found = await referenced(reference);
    return found && reference.field === 'spec.decryption'
      ? { ...found, data: { [VAULT_ADDRESS]: process.env.VAULT_ADDR ?? '', ...found.data } }
      : found;
  };
}
