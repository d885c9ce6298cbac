import { readdir, readFile } from 'node:fs/promises';
import { loadAll } from 'js-yaml';
import { isObject, listAt, stringAt } from '../../internal/json.ts';
import { eventually } from '../eventually.ts';
import type { Client } from './client.ts';

const FOLDER = new URL('../../config/crds/', import.meta.url);

/** @param flags They tell kubectl which CRDs. Its wait fails at once on one that has no conditions yet. */
export function untilEstablished(
  plane: { kubectl(args: string[]): Promise<string> },
  flags: string[],
): Promise<string> {
  return eventually(() => plane.kubectl(['wait', '--for=condition=Established', ...flags]));
}

/** Applies config/crds, and waits until the server serves each kind. */
export async function installCrds(client: Client): Promise<void> {
  const files = (await readdir(FOLDER)).filter((file) => file.endsWith('.yaml'));
  const texts = await Promise.all(files.map((file) => readFile(new URL(file, FOLDER), 'utf8')));
  const crds = texts
    .flatMap((text) => loadAll(text))
    .filter(isObject)
    .filter(({ kind }) => kind === 'CustomResourceDefinition');
  await Promise.all(
    crds.map(async (crd) => {
      await client.apply(crd);
      const version = stringAt(listAt(crd, 'spec', 'versions')[0], 'name') ?? '';
      const apiVersion = `${stringAt(crd, 'spec', 'group') ?? ''}/${version}`;
      await eventually(() => client.list({ apiVersion, kind: stringAt(crd, 'spec', 'names', 'kind') }));
    }),
  );
}
