// Finds the signatures of a digest, in the two places where cosign puts them.
import * as z from 'zod';
import { tryParseJson } from '../../json.ts';
import { MIB } from '../../render/limits.ts';
import { DIGEST, type Layer, layer, type Registry } from '../download/registry.ts';
import { SourceError } from '../errors.ts';
import { fromBundle, fromLayer, SIGNATURE_PREDICATE, type Signature } from './formats.ts';

/** In each of the two places. */
const MOST_SIGNATURES = 100;
const MOST_PAGES = 10;
const BUNDLE = 'application/vnd.dev.sigstore.bundle';
/** Some registries and clients list a referrer by the type of its config. */
const EMPTY_CONFIG = 'application/vnd.oci.empty.v1+json';
/** What registries without the referrers API answer. */
const NO_SUCH_API = [400, 404, 405, 406];

const manifest = z.object({ layers: z.array(layer) });
const index = z.object({
  manifests: z
    .array(
      z.object({
        digest: z.string().regex(DIGEST),
        artifactType: z.string().optional(),
        annotations: z.record(z.string(), z.string()).nullish(),
      }),
    )
    .nullish(),
});

/** Each reads one signature, and gives undefined for what turns out to be something else. */
export type Candidate = () => Promise<Signature | undefined>;

const parsed = <T>(schema: z.ZodType<T>, body: Buffer | undefined) =>
  body && schema.safeParse(tryParseJson(body.toString())).data;

const tagOf = (digest: string) => digest.replace(':', '-');

async function layersOf(registry: Registry, reference: string, signal: AbortSignal): Promise<Layer[]> {
  return parsed(manifest, (await registry.find(`manifests/${reference}`, signal))?.body)?.layers ?? [];
}

const contentOf = async (registry: Registry, one: Layer, signal: AbortSignal) =>
  (await registry.blob(one, MIB, signal)).load();

/** cosign 2 adds a layer for each signature to the manifest of one tag. */
export async function underTag(
  registry: Registry,
  digest: string,
  signal: AbortSignal,
): Promise<Candidate[]> {
  const layers = await layersOf(registry, `${tagOf(digest)}.sig`, signal);
  return layers
    .slice(-MOST_SIGNATURES)
    .reverse()
    .map((one) => async () => fromLayer(await contentOf(registry, one, signal), one.annotations));
}

async function referrersOf(registry: Registry, digest: string, signal: AbortSignal) {
  const referrers: NonNullable<z.infer<typeof index>['manifests']> = [];
  for (let query: string | undefined = '', pages = 1; query !== undefined; pages++) {
    if (pages > MOST_PAGES) throw new SourceError(`${digest} has more than ${MOST_PAGES} pages of referrers`);
    const page = await registry.find(`referrers/${digest}${query}`, signal, NO_SUCH_API);
    referrers.push(...(parsed(index, page?.body)?.manifests ?? []));
    query = page?.next;
  }
  // A registry may have gained the API since the client had to keep the list under a tag.
  const listed = parsed(index, (await registry.find(`manifests/${tagOf(digest)}`, signal))?.body);
  return [...referrers, ...(listed?.manifests ?? [])];
}

/** cosign 3 pushes a bundle for each signature, and one for each attestation. */
export async function amongReferrers(
  registry: Registry,
  digest: string,
  signal: AbortSignal,
): Promise<Candidate[]> {
  const bundles = (await referrersOf(registry, digest, signal)).filter(
    ({ artifactType, annotations }) =>
      (!artifactType || artifactType === EMPTY_CONFIG || artifactType.startsWith(BUNDLE)) &&
      (annotations?.['dev.sigstore.bundle.predicateType'] ?? SIGNATURE_PREDICATE) === SIGNATURE_PREDICATE,
  );
  return [...new Set(bundles.map((one) => one.digest))]
    .slice(-MOST_SIGNATURES)
    .reverse()
    .map((referrer) => async () => {
      const [first] = await layersOf(registry, referrer, signal);
      return first?.mediaType.startsWith(BUNDLE)
        ? fromBundle(await contentOf(registry, first, signal))
        : undefined;
    });
}
