import { isObject, type Json, type JsonObject, objectAt } from '../../json.ts';
import { without } from '../manifests/objects.ts';
import { Fault } from '../notices.ts';

export const KUSTOMIZATION_NAMES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];

/**
 * - `resource`: a YAML file, or a folder with a kustomization.
 * - `plugin`: the same or inline YAML, holding the configuration of generators and transformers.
 * - `yaml`: a YAML file. `data`: any file. `secret`: a file of a Secret's values.
 */
export type Role = 'resource' | 'plugin' | 'yaml' | 'data' | 'secret';

export interface Reference {
  field: string;
  target: string;
  role: Role;
}

/** All of kustomize's built-in plugins but HelmChartInflationGenerator, which runs a program and downloads. */
const BUILT_IN = new RegExp(
  '^((ConfigMap|Secret|IAMPolicy)Generator|(Annotations|Hash|ImageTag|Label|Namespace|Patch|PatchJson6902|' +
    'PatchStrategicMerge|Prefix|PrefixSuffix|Replacement|ReplicaCount|SortOrder|Suffix|ValueAdd)Transformer)$',
);

/** Go matches field names whatever their case, and even takes ſ for s. */
export function fold(key: string): string {
  return key.normalize('NFKC').toLowerCase();
}

/** Every value that Go could read for a field, with lists spread. */
export function valuesOf(parents: Json | Json[], field: string): Json[] {
  return (Array.isArray(parents) ? parents : [parents])
    .flatMap((parent) => (isObject(parent) ? Object.entries(parent) : []))
    .filter(([key]) => fold(key) === fold(field))
    .flatMap(([, value]): Json[] => (Array.isArray(value) ? value : [value ?? null]))
    .filter((value) => value !== null);
}

function references(parent: Json, path: string, role: Role): Reference[] {
  const targets = path.split('.').reduce(valuesOf, [parent]);
  return targets.flatMap((target) => {
    if (typeof target === 'string') return target === '' ? [] : [{ field: path, target, role }];
    throw new Fault(`${path} must hold paths, as strings`);
  });
}

function generatorReferences(parent: Json, prefix: string, role: Role): Reference[] {
  const files = references(parent, `${prefix}files`, role);
  return [
    // An entry is `path` or `key=path`.
    ...files.map((file) => ({ ...file, target: file.target.slice(file.target.indexOf('=') + 1) })),
    ...references(parent, `${prefix}envs`, role),
    ...references(parent, `${prefix}env`, role),
  ];
}

/** Some fields take YAML or a path, and kustomize tries it as YAML first. */
export function isInline(target: string): boolean {
  return /[\n{]|:\s/.test(target) && !isUrl(target);
}

export function kustomizationReferences(kustomization: Json): Reference[] {
  if (valuesOf(kustomization, 'helmChartInflationGenerator').length > 0)
    throw new Fault('helmChartInflationGenerator is not supported; write helmCharts');
  const under = (role: Role, ...paths: string[]) =>
    paths.flatMap((path) => references(kustomization, path, role));
  return [
    ...under('resource', 'resources', 'bases', 'components'),
    ...under('plugin', 'generators', 'transformers', 'validators'),
    ...under('yaml', 'patches.path', 'patchesJson6902.path', 'replacements.path'),
    ...under('yaml', 'patchesStrategicMerge').filter(({ target }) => !isInline(target)),
    ...under('data', 'crds', 'configurations', 'openapi.path'),
    ...generatorReferences(kustomization, 'configMapGenerator.', 'data'),
    ...generatorReferences(kustomization, 'secretGenerator.', 'secret'),
  ];
}

export function pluginReferences(plugin: Json): Reference[] {
  const [kinds, versions] = [valuesOf(plugin, 'kind'), valuesOf(plugin, 'apiVersion')];
  const kind = kinds.length === 1 && typeof kinds[0] === 'string' ? kinds[0] : '';
  if (!BUILT_IN.test(kind) || versions.length !== 1 || versions[0] !== 'builtin') {
    throw new Fault(
      "plugins are not run; only kustomize's built-in generators and transformers are, Helm's aside",
    );
  }
  return [
    ...['path', 'replacements.path'].flatMap((path) => references(plugin, path, 'yaml')),
    ...references(plugin, 'paths', 'yaml').filter(({ target }) => !isInline(target)),
    ...references(plugin, 'targetFilePath', 'data'),
    ...generatorReferences(plugin, '', kind === 'SecretGenerator' ? 'secret' : 'data'),
  ];
}

/** The kustomization without these fields, however they are spelt. */
export function withoutFields(kustomization: JsonObject, ...fields: string[]): JsonObject {
  return without(
    kustomization,
    Object.keys(kustomization).filter((key) => fields.map(fold).includes(fold(key))),
  );
}

/** The kustomization with another target wherever it has this reference. */
export function withTarget(
  kustomization: JsonObject,
  { field, target }: Reference,
  path: string,
): JsonObject {
  function replaced(value: Json | undefined, [step, ...rest]: string[]): Json | undefined {
    if (Array.isArray(value))
      return value.map((item) => replaced(item, step === undefined ? [] : [step, ...rest]) ?? null);
    if (typeof value === 'string' && step === undefined)
      return value === target || value.endsWith(`=${target}`) ? value.slice(0, -target.length) + path : value;
    if (!isObject(value) || step === undefined) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, inner]) => [
        key,
        fold(key) === fold(step) ? replaced(inner, rest) : inner,
      ]),
    );
  }
  return objectAt(replaced(kustomization, field.split('.')));
}

/** kustomize fetches what looks like a URL even if the repository has a file of that name. */
export function isUrl(target: string): boolean {
  return /^\s*(git::|https?:|[a-z][a-z\d+.-]*:\/|github\.com[/:])/i.test(target);
}

/** `user@host:path`, which kustomize clones unless it can read a file of that name. */
export function isScpAddress(target: string): boolean {
  return /^[a-z][a-z\d-]*@.*[:/]/is.test(target);
}
