// What decides whether a render runs again.
import { canonicalJson, isObject, parseJson } from '../json.ts';
import { digest } from '../text.ts';
import type { RenderIndex, RenderOptions } from './types.ts';

const forJson = (_key: string, value: unknown) => (typeof value === 'bigint' ? `${value}n` : value);
const withoutSecrets = (key: string, value: unknown) =>
  isObject(value) && value.isSecret === true && 'title' in value
    ? { ...value, data: undefined }
    : forJson(key, value);

/**
 * @param apis What the charts test for. Any other API may come and go.
 * @param files Stands for what the render read of the tree.
 */
export function digestsOf(
  {
    helm: { kubeVersion, apiVersions = [], isUpgrade, revision, ...helm },
    hiddenValues,
    ...options
  }: RenderOptions,
  renderer: string | undefined,
  apis: RenderIndex['apis'],
  files: string,
): { fingerprint: string; sourceId: string } {
  const release = renderer === 'Helm' ? helm : apis && { namespace: helm.namespace };
  const textOf = (replacer: typeof forJson) =>
    files + canonicalJson(parseJson(JSON.stringify({ ...options, renderer, release }, replacer)));
  const served = apiVersions.filter((api) => apis === 'all' || apis?.includes(api)).sort();
  return {
    fingerprint: digest(textOf(forJson) + JSON.stringify([hiddenValues, apis && [kubeVersion, served]])),
    sourceId: digest(textOf(withoutSecrets)),
  };
}
