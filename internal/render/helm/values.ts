// Puts the layers of a release's values into the checkout.
import type { Json } from '../../json.ts';
import { decodeText } from '../manifests/documents.ts';
import { isEncrypted, ENCRYPTED } from '../manifests/objects.ts';
import { toYaml, parseDocuments } from '../manifests/yaml.ts';
import { Fault } from '../notices.ts';
import { Checkout, inFile } from '../tools/checkout.ts';
import { inside } from '../tree/repository.ts';
import type { RenderOptions } from '../types.ts';

export function valuesPath(index: number): string {
  return `values-${index}.yaml`;
}

/** Returns what each layer of values holds, the inline values last. */
export async function addValues(checkout: Checkout, { subPath, helm }: RenderOptions): Promise<Json[]> {
  const layers: Json[] = [];
  for (const name of helm.valuesFiles ?? []) {
    const path = inside(subPath, name);
    if (path === undefined) throw new Fault(`the values file ${name} is outside the repository`);
    await inFile(path, async () => {
      const item = await checkout.repository.locate(path);
      if (item?.type !== 'file') throw new Fault('this values file does not exist in the repository');
      layers.push(parseValues(await checkout.add(item, valuesPath(layers.length)), path));
    });
  }
  if (helm.values) {
    checkout.files.set(valuesPath(layers.length), Buffer.from(toYaml(helm.values)));
    layers.push(helm.values);
  }
  return layers;
}

export function parseValues(bytes: Uint8Array, file: string): Json[] {
  return [...parseDocuments(decodeText(bytes).text)].map((document) => {
    if (document instanceof Fault) throw new Fault(document.message, { ...document.place, file });
    if (isEncrypted(document.value)) throw new Fault(ENCRYPTED, { file });
    return document.value;
  });
}
