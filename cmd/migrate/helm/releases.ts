// Reads the releases that helm keeps in Secrets.
import { type Identity, identityOf, SECRET } from '../../../controllers/engine/index.ts';
import { groupBy } from '../../../internal/group-by.ts';
import { isObject, type JsonObject, parseJson, stringAt } from '../../../internal/json.ts';
import { SECRETS } from '../../../internal/kube/built-in.ts';
import { secretTextsOf } from '../../../internal/kube/data.ts';
import { type Meta, readMeta } from '../../../internal/kube/meta.ts';
import { inParallel } from '../../../internal/parallel.ts';
import { listItems } from '../../../internal/render/manifests/objects.ts';
import { readableDocuments } from '../../../internal/render/manifests/yaml.ts';
import { LiveObjects } from '../live.ts';
import type { Stop } from '../unit.ts';
import { gunzipSync } from 'node:zlib';
import * as z from 'zod';

const MOST_BYTES = 256 * 1024 * 1024;
/** helm finds its releases by `owner=helm`. A take-over puts this in its place. */
export const TAKEN_OVER = 'gittrack';

const stored = z.object({
  name: z.string(),
  version: z.number(),
  info: z.object({ status: z.string() }),
  chart: z.object({
    metadata: z.object({ name: z.string(), version: z.string() }),
    files: z.array(z.object({ name: z.string() })).nullish(),
  }),
  config: z.custom<JsonObject>(isObject).nullish(),
  manifest: z.string().default(''),
  hooks: z.array(z.object({ manifest: z.string() })).nullish(),
});

export interface HelmRelease {
  namespace: string;
  name: string;
  /** One for each revision, the newest first. */
  secrets: Meta[];
  /** The newest revision. Undefined where it cannot be read. */
  content: z.infer<typeof stored> | undefined;
}

function contentOf(secret: JsonObject | undefined): HelmRelease['content'] {
  try {
    const packed = Buffer.from(secretTextsOf(secret).release ?? '', 'base64');
    return stored.parse(parseJson(gunzipSync(packed, { maxOutputLength: MOST_BYTES }).toString()));
  } catch {
    return undefined;
  }
}

/** Those that a take-over has hidden from helm are among them. */
export async function listReleases(live: LiveObjects, namespace: string | undefined): Promise<HelmRelease[]> {
  const all = await live.list('', 'Secret', {
    namespace,
    labelSelector: `owner in (helm,${TAKEN_OVER}),name,version`,
    fieldSelector: 'type=helm.sh/release.v1',
    metadataOnly: true,
  });
  const groups = groupBy(all.map(readMeta), (meta) => `${meta.namespace ?? ''}/${meta.labels?.name ?? ''}`);
  const releases = await inParallel(groups, async (group) => {
    const secrets = group.toSorted((a, b) => Number(b.labels?.version) - Number(a.labels?.version));
    const { namespace = '', name, labels } = secrets[0] ?? group[0];
    const content = contentOf(await live.find(identityOf('v1', SECRET, namespace, name)));
    return { namespace, name: labels?.name ?? '', secrets, content };
  });
  return releases.filter(({ content }) => content?.info.status !== 'uninstalled');
}

export function objectsIn(text: string): JsonObject[] {
  return readableDocuments(text)
    .flatMap((value) => listItems(value) ?? [value])
    .filter(isObject);
}

export function identityIn(object: JsonObject, namespace: string, { catalog }: LiveObjects): Identity {
  const [apiVersion = '', kind = ''] = [stringAt(object, 'apiVersion'), stringAt(object, 'kind')];
  const meta = readMeta(object);
  return identityOf(
    apiVersion,
    kind,
    catalog.find(apiVersion, kind)?.namespaced === false ? undefined : meta.namespace || namespace,
    meta.name,
  );
}

/** `helm uninstall` deletes what the release's record lists. Once helm cannot find that record, it deletes nothing. */
export function hideFromHelm({ secrets }: HelmRelease): Stop[] {
  // With the newest left for last, an interruption cannot have helm take an old revision for the present one.
  return secrets.toReversed().map(({ namespace, name }) => ({
    type: SECRETS,
    identity: identityOf('v1', SECRET, namespace, name),
    patchFor: () => ({ metadata: { labels: { owner: TAKEN_OVER } } }),
    // The record is also how the track knows that it upgrades a release.
    isLast: true,
    effect: 'hidden from helm, so that helm uninstall deletes nothing',
  }));
}
