// The flags by which Flux's controllers keep tenants apart.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { at, canonicalJson, stringAt } from '../../../../internal/json.ts';
import type { Context } from '../context.ts';
import { BOOTSTRAP } from './objects.ts';

export interface Lockdown {
  /** Where the controllers run. */
  namespace: string;
  defaultAccount: string | undefined;
  refusesOtherNamespaces: boolean;
}

/** A checkout may lack the controllers, and have only what configures them. */
function configuredIn({ checkout, objects }: Context): string {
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

export function lockdownOf(context: Context, kind: string): Lockdown {
  const name = kind === 'Kustomization' ? 'kustomize-controller' : 'helm-controller';
  const controller = context.objects.all('Deployment').find((one) => one.name === name);
  const flags = controller
    ? canonicalJson(at(controller.actual, 'spec', 'template', 'spec', 'containers') ?? null)
    : configuredIn(context);
  return {
    namespace: controller?.namespace ?? BOOTSTRAP,
    defaultAccount: [...flags.matchAll(/--default-service-account(?:=|",")([\w.-]+)/g)].at(-1)?.[1],
    refusesOtherNamespaces: /--no-cross-namespace-refs(?!=false)/.test(flags),
  };
}
