import { dump } from 'js-yaml';
import type { Files } from '../git-server.ts';

export function configMap(name: string, value = 'initial') {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data: { value: value.padEnd(500, '.') } };
}

export const WORKLOAD_RESOURCES = ['configmaps', 'serviceaccounts', 'services', 'deployments'];

export function nthObject(index: number, prefix: string) {
  const name = `${prefix}-${index}`;
  const [metadata, labels] = [{ name }, { app: name }];
  const template = {
    metadata: { labels },
    spec: { containers: [{ name: 'main', image: 'example.com/app:1' }] },
  };
  switch (index % 4) {
    case 0:
      return configMap(name);
    case 1:
      return { apiVersion: 'v1', kind: 'ServiceAccount', metadata };
    case 2:
      return {
        apiVersion: 'v1',
        kind: 'Service',
        metadata,
        spec: { selector: labels, ports: [{ port: 80 }] },
      };
    default:
      return {
        apiVersion: 'apps/v1',
        kind: 'Deployment',
        metadata,
        spec: { selector: { matchLabels: labels }, template },
      };
  }
}

/** One object to a file, all in one folder: in turn a ConfigMap, a ServiceAccount, a Service and a Deployment. */
export function workload(size: number, folder = 'app'): Files {
  const indexes = Array.from({ length: size }, (_, index) => index);
  return Object.fromEntries(
    indexes.map((index) => [`${folder}/${index}.yaml`, dump(nthObject(index, folder), { noRefs: true })]),
  );
}

/** A new value for the folder's first object, the ConfigMap `<folder>-0`. */
export function change(value: string, folder = 'app'): Files {
  return { [`${folder}/0.yaml`]: dump(configMap(`${folder}-0`, value)) };
}
