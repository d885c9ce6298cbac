// Turns Flux's sources into the fields that say where a track's files are.
import { describe } from '../../../../controllers/engine/index.ts';
import type { JsonObject } from '../../../../internal/json.ts';
import { displayUrl } from '../../../../internal/sources/git/url.ts';
import { holdsLogin, subPathOf } from '../../manifests.ts';
import type { Notes } from '../../notes.ts';
import type { Context } from '../context.ts';
import { standInSource } from '../read/checkout.ts';
import type { FluxObject } from '../read/objects.ts';
import { readSpec, type Reference, sourceSpec, type SourceSpec, type View } from '../read/specs.ts';
import { behindArtifact } from './artifacts.ts';
import { type Credentials, credentialsOf } from './credentials.ts';
import { cosignOf } from './signers.ts';

const KINDS = ['GitRepository', 'OCIRepository', 'HelmRepository'];
/** A track tells these layers from others by itself. */
const USUAL_LAYER = /^application\/(vnd\.cncf\.(helm\.chart|flux)\.content\.v1\.)?tar\+gzip$/;

export interface Source {
  source: FluxObject;
  spec: SourceSpec;
  credentials: Credentials | undefined;
  verify: JsonObject | undefined;
}

export interface Folder {
  source: FluxObject;
  spec: JsonObject & { repository: string; reference: string; subPath: string | undefined };
  /** Rules as in .gitignore. */
  ignore: string | undefined;
}

export function findSource(
  context: Context,
  user: FluxObject,
  { kind, name, namespace = user.namespace }: Reference,
  notes: Notes,
): FluxObject | undefined {
  const wanted = { kind, name, namespace };
  if (namespace !== user.namespace && context.lockdowns.get(user.kind)?.refusesOtherNamespaces)
    notes.fault(
      `Flux refuses it the ${describe(wanted)}, which is in another namespace: check that it may use that source and its credentials`,
    );
  const found = context.objects.find(wanted) ?? standInSource(context, wanted);
  if (!found)
    notes.fault(
      `the ${describe(wanted)} was not found: ${context.live ? 'create it' : 'give --path a folder that leads to it, or run this without --path'}`,
    );
  return found;
}

function report(source: FluxObject, spec: SourceSpec, notes: Notes): void {
  const about = `${describe(source)}:`;
  const { url, include, sparseCheckout, ref, layerSelector, verify, insecure } = spec;
  if (!url)
    notes.fault(`${about} the files do not define it, and the checkout has no origin: pass --repository`);
  if (holdsLogin(url))
    notes.fault(
      `${about} spec.url holds credentials, which are left out: put them in a Secret, and name that in the track`,
    );
  if (include.length > 0)
    notes.fault(`${about} spec.include has no equivalent: use a submodule, or a remote base`);
  if (ref?.semverFilter)
    notes.fault(`${about} spec.ref.semverFilter has no equivalent: narrow the range, or name a tag`);
  if (layerSelector?.mediaType && !USUAL_LAYER.test(layerSelector.mediaType))
    notes.fault(
      `${about} spec.layerSelector has no equivalent, as a track reads all layers: check the result with gittrack render`,
    );
  if (verify?.mode?.startsWith('Tag'))
    notes.remark(
      `${about} spec.verify.mode is ${verify.mode}, but a track accepts a signature on either the tag or its commit`,
    );
  if (insecure && url.startsWith('oci:') && !/^oci:\/\/(localhost|127\.[\d.]+|\[::1\])[:/]/.test(url))
    notes.fault(`${about} spec.insecure has no equivalent: serve the registry over HTTPS`);
  if (sparseCheckout.length > 0)
    notes.remark(
      `${about} spec.sparseCheckout has no equivalent: exclude what the track's folder has beyond those paths`,
    );
  if (spec.proxySecretRef)
    notes.remark(`${about} spec.proxySecretRef has no equivalent: set HTTPS_PROXY on gittrack's controller`);
  if (spec.passCredentials)
    notes.remark(
      `${about} spec.passCredentials has no equivalent: charts on another host are fetched without the login`,
    );
  if (spec.suspend)
    notes.remark(`${about} it is suspended, and so is the track: remove suspend from the track to go on`);
}

export async function readSource(
  context: Context,
  source: FluxObject,
  notes: Notes,
  view: View = 'written',
): Promise<Source | undefined> {
  if (!KINDS.includes(source.kind)) {
    notes.fault(
      `a track cannot read the ${describe(source)}: move its files to Git or an OCI registry, and write the track with gittrack create`,
    );
    return undefined;
  }
  const spec = readSpec(sourceSpec, source, notes, view);
  if (!spec) return undefined;
  report(source, spec, notes);
  const keys = spec.verify?.secretRef;
  return {
    verify:
      source.kind === 'GitRepository'
        ? keys && { secretName: keys.name, secretNamespace: source.namespace }
        : cosignOf(spec.verify, source.namespace, `${describe(source)}: spec.verify`, notes),
    source,
    spec: { ...spec, url: displayUrl(spec.url) },
    credentials: await credentialsOf(context, source, spec, notes),
  };
}

/** In Flux's order of precedence, with its defaults. */
function referenceOf(
  kind: string,
  { commit, digest, name, semver, tag, branch }: SourceSpec['ref'] = {},
): string {
  const range = semver && `semver:${semver}`;
  return kind === 'OCIRepository'
    ? (digest ?? range ?? tag ?? 'latest')
    : (commit ?? name ?? range ?? (tag && `refs/tags/${tag}`) ?? branch ?? 'master');
}

export async function folderOf(
  context: Context,
  user: FluxObject,
  reference: Reference,
  path: string | undefined,
  notes: Notes,
  view: View = 'written',
): Promise<Folder | undefined> {
  const isArtifact = reference.kind === 'ExternalArtifact';
  const place = isArtifact
    ? behindArtifact(context.objects, reference.namespace ?? user.namespace, reference.name, subPathOf(path))
    : { reference, path };
  if (!place) {
    notes.fault(
      `the ExternalArtifact ${reference.name} is not a plain copy of one source's folders, or its ArtifactGenerator was not found: commit the files as they are to be read, and write the track with gittrack create`,
    );
    return undefined;
  }
  const source = findSource(context, user, place.reference, notes);
  const found = source && (await readSource(context, source, notes, view));
  if (!found) return undefined;
  const { spec, credentials } = found;
  return {
    source,
    ignore: spec.ignore,
    spec: {
      repository: spec.url,
      reference: referenceOf(source.kind, spec.ref),
      subPath: subPathOf(place.path) || undefined,
      interval: spec.interval,
      deployKey: credentials?.deployKey,
      cloudIdentity: credentials?.cloudIdentity,
      verify: found.verify,
      suspend: spec.suspend ? true : undefined,
    },
  };
}
