// The flags by which Flux's controllers keep tenants apart.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { at, canonicalJson, isObject, stringAt } from '../../../../internal/json.ts';
import type { MigrateInput } from '../../unit.ts';

import { BOOTSTRAP, type FluxObjects, instanceIn } from './objects.ts';

export interface Lockdown {
  /** Where the controllers run. */
  namespace: string;
  defaultAccount: string | undefined;
  /** The account whose cloud identity decrypts, for a Kustomization that names none. */
  decryptionAccount: string | undefined;
  /** The Secret in `namespace` with the age keys for a Kustomization that names none. */
  ageSecret: string | undefined;
  refusesOtherNamespaces: boolean;
}

/** A checkout may lack the controllers, and have only what configures them. */
function configuredIn({ checkout }: MigrateInput, objects: FluxObjects, isForUnits: boolean): string {
  const file = checkout && join(checkout.root, checkout.subPath, BOOTSTRAP, 'kustomization.yaml');
  const patches = file && existsSync(file) ? readFileSync(file, 'utf8').replace(/^\s*#.*/gm, '') : '';
  const instances = objects.all().map(instanceIn).filter(isObject);
  const own = [patches, ...instances.map(({ kustomize = null }) => canonicalJson(kustomize))].join('\n');
  const profiles = instances.flatMap(({ cluster }) => {
    const [tenants, identities] = ['multitenant', 'multitenantWorkloadIdentity'].map(
      (field) => at(cluster, field) === true,
    );
    const account = (field: string) => stringAt(cluster, field) ?? 'default';
    return [
      tenants && '--no-cross-namespace-refs=true',
      (isForUnits ? tenants : identities) &&
        `--default-service-account=${account('tenantDefaultServiceAccount')}`,
      identities &&
        `--default-decryption-service-account=${account('tenantDefaultDecryptionServiceAccount')}`,
    ].filter(Boolean);
  });
  // The other controllers have a default account only with this feature gate.
  return [...profiles, isForUnits || own.includes('ObjectLevelWorkloadIdentity') ? own : ''].join('\n');
}

/** By the kind that it holds for. */
export function readLockdowns(input: MigrateInput, objects: FluxObjects): Map<string, Lockdown> {
  const lockdownOf = (name: string, isForUnits = true): Lockdown => {
    const controller = objects.all('Deployment').find((one) => one.name === name);
    const flags = controller
      ? canonicalJson(at(controller.actual, 'spec', 'template', 'spec', 'containers') ?? null)
      : configuredIn(input, objects, isForUnits);
    const valueOf = (flag: string) =>
      [...flags.matchAll(new RegExp(String.raw`--${flag}(?:=|",")([\w.-]+)`, 'g'))].at(-1)?.[1];
    return {
      namespace: controller?.namespace ?? BOOTSTRAP,
      defaultAccount: valueOf('default-service-account'),
      decryptionAccount: valueOf('default-decryption-service-account'),
      ageSecret: valueOf('sops-age-secret'),
      refusesOtherNamespaces: /--no-cross-namespace-refs(?!=false)/.test(flags),
    };
  };
  return new Map([
    ['Kustomization', lockdownOf('kustomize-controller')],
    ['HelmRelease', lockdownOf('helm-controller')],
    ['source', lockdownOf('source-controller', false)],
    ['ImageRepository', lockdownOf('image-reflector-controller', false)],
  ]);
}
