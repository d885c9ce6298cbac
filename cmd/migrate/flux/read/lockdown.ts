// The flags by which Flux's controllers keep tenants apart.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { at, canonicalJson, stringAt } from '../../../../internal/json.ts';
import type { MigrateInput } from '../../unit.ts';
import { BOOTSTRAP, type FluxObjects } from './objects.ts';

export interface Lockdown {
  /** Where the controllers run. */
  namespace: string;
  defaultAccount: string | undefined;
  refusesOtherNamespaces: boolean;
}

/** A checkout may lack the controllers, and have only what configures them. */
function configuredIn({ checkout }: MigrateInput, objects: FluxObjects): string {
  const file = checkout && join(checkout.root, checkout.subPath, BOOTSTRAP, 'kustomization.yaml');
  const patches = file && existsSync(file) ? readFileSync(file, 'utf8').replace(/^\s*#.*/gm, '') : '';
  const instances = objects.all().flatMap(({ kind, actual }) => {
    const instance = kind === 'FluxInstance' ? actual.spec : at(actual, 'spec', 'values', 'instance');
    if (at(instance, 'cluster', 'multitenant') !== true)
      return canonicalJson(at(instance, 'kustomize') ?? null);
    const account = stringAt(instance, 'cluster', 'tenantDefaultServiceAccount') ?? 'default';
    return `--no-cross-namespace-refs=true --default-service-account=${account}`;
  });
  return [patches, ...instances].join('\n');
}

/** By the kind of unit that it holds for. */
export function readLockdowns(input: MigrateInput, objects: FluxObjects): Map<string, Lockdown> {
  const lockdownOf = (name: string): Lockdown => {
    const controller = objects.all('Deployment').find((one) => one.name === name);
    const flags = controller
      ? canonicalJson(at(controller.actual, 'spec', 'template', 'spec', 'containers') ?? null)
      : configuredIn(input, objects);
    return {
      namespace: controller?.namespace ?? BOOTSTRAP,
      defaultAccount: [...flags.matchAll(/--default-service-account(?:=|",")([\w.-]+)/g)].at(-1)?.[1],
      refusesOtherNamespaces: /--no-cross-namespace-refs(?!=false)/.test(flags),
    };
  };
  return new Map([
    ['Kustomization', lockdownOf('kustomize-controller')],
    ['HelmRelease', lockdownOf('helm-controller')],
  ]);
}
